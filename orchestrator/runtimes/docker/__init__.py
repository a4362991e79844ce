"""Cells in containers, through the docker SDK."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager

from orchestrator.model import Image, Tool
from orchestrator.progress import Progress
from orchestrator.runtimes.base import Job, Sandbox
from orchestrator.runtimes.docker.containers import cell_container
from orchestrator.runtimes.docker.engine import Engine
from orchestrator.runtimes.docker.images import Images


class DockerRuntime:
    name = "docker"
    in_container = True

    def __init__(self) -> None:
        self.environ: Mapping[str, str] = os.environ
        self._engine = Engine()
        self._images = Images(self._engine)

    def build_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        with self._engine.errors():
            return self._images.tool(tool, platform, progress)

    def build_image(self, image: Image, progress: Progress) -> str:
        with self._engine.errors():
            return self._images.image(image, progress)

    def sandbox(self, job: Job) -> AbstractContextManager[Sandbox]:
        return cell_container(self._engine, job)

    def facts(self) -> Mapping[str, str]:
        return {"runtime_version": self._engine.version} if self._engine.version else {}

    def abort(self) -> None:
        self._engine.running.abort()
