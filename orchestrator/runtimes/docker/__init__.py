"""Run cells in containers, through the docker SDK."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from orchestrator.model import Image, Tool
from orchestrator.runtimes.base import Job, Sandbox
from orchestrator.runtimes.collect import save
from orchestrator.runtimes.docker import tidying
from orchestrator.runtimes.docker.containers import cell_container, container
from orchestrator.runtimes.docker.engine import Engine
from orchestrator.runtimes.docker.images import Images
from orchestrator.runtimes.docker.maker import Maker
from orchestrator.runtimes.docker.saved import SavedImages
from orchestrator.support.progress import Progress


class DockerRuntime:
    name = "docker"
    in_container = True

    def __init__(self) -> None:
        self.environ: Mapping[str, str] = os.environ
        self._engine = Engine()
        self._images = Images(Maker(self._engine))
        self.owner = self._engine.owner

    def build_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        with self._engine.errors():
            return self._images.tools.get(tool, platform, progress)

    def tool_tag(self, tool: Tool, platform: str | None) -> str:
        with self._engine.errors():
            return self._images.tools.tag(tool, platform)

    def push_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        with self._engine.errors():
            return self._images.tools.push(tool, platform, progress)

    def copy_tool_out(self, tool: Tool, platform: str | None, progress: Progress, folder: Path) -> None:
        """Write the tool's files into a folder of this machine."""
        image, inside = self.build_tool(tool, platform, progress), tool.folder.lstrip("/")
        with container(self._engine, image, network=False, host_config={}) as made:
            save(made.get(inside), inside, folder)

    def saved_images(self, folder: Path, progress: Progress) -> SavedImages:
        return SavedImages(self._engine, folder, progress)

    def our_tags(self, image_id: str) -> list[str]:
        with self._engine.errors():
            tags = self._engine.api.inspect_image(image_id)["RepoTags"]  # type: ignore[no-untyped-call]
        return [tag for tag in tags if tag.startswith("proofmatrix/")]

    @property
    def architecture(self) -> str:
        with self._engine.errors():
            return str(self._engine.api.version()["Arch"])

    def build_image(self, image: Image, progress: Progress) -> str:
        with self._engine.errors():
            return self._images.image(image, progress)

    def sandbox(self, job: Job) -> AbstractContextManager[Sandbox]:
        return cell_container(self._engine, job)

    def facts(self) -> Mapping[str, str]:
        # The runtime is called `docker` for any container engine with Docker's API, so the version says when
        # it is Podman.
        maker = "Podman " if "Podman" in self._engine.name else ""
        return {"runtime_version": maker + self._engine.version} if self._engine.version else {}

    def programs(self) -> Mapping[str, str]:
        return {}

    def abort(self) -> None:
        self._engine.running.abort()

    def find_image(self, image: Image) -> str | None:
        with self._engine.errors():
            return self._images.find(image)

    def remove_leftovers(self, owner: str) -> int:
        if owner == self.owner and not self._engine.is_connected:
            return 0
        with self._engine.errors():
            return tidying.remove_containers_of(self._engine, owner)

    def clean(self, *, images: bool, dry_run: bool) -> Iterator[str]:
        with self._engine.errors():
            yield from tidying.remove_abandoned_containers(self._engine, dry_run=dry_run)
            if images:
                yield from tidying.remove_images(self._engine, dry_run=dry_run)

    def check(self) -> Mapping[str, str]:
        with self._engine.errors():
            about = self._engine.api.version()
            found = {"engine": f"{self._engine.name} {about['Version']}, {about['Os']}/{about['Arch']}"}
            if folder := self._engine.data_folder:
                found["engine's disk"] = f"{shutil.disk_usage(folder).free / 1e9:.1f} GB free in {folder}"
        return found
