"""Build the tools that some cells need ahead of time, and share them, for `proofmatrix tools`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import BrokenError, UsageError
from orchestrator.model import Cell
from orchestrator.running.images import planned_images, shareable_tools
from orchestrator.runtimes.docker import DockerRuntime
from orchestrator.runtimes.docker.tools import REGISTRY_VARIABLE, registry_prefix
from orchestrator.support.progress import Progress


class SharedTools:
    """Each action yields a line for every tool that it has dealt with."""

    def __init__(self, cells: Sequence[Cell], progress: Progress) -> None:
        self._runtime, self._progress = DockerRuntime(), progress
        self._tools = shareable_tools(planned_images(cells, self._runtime))

    def build(self) -> Iterator[str]:
        return (f"{tag} is ready" for tag in self._built_tags())

    def push(self) -> Iterator[str]:
        if not registry_prefix():
            hint = f"set {REGISTRY_VARIABLE} to a prefix such as registry.example.com/team/proofmatrix"
            raise UsageError("there is no registry to push the tools to", hint)
        for tool, platform in self._tools:
            yield f"pushed {self._runtime.push_tool(tool, platform, self._progress)}"

    def save(self, folder: Path) -> Iterator[str]:
        saved = self._runtime.saved_images(folder, self._progress)
        return (f"saved {saved.save(tag)}" for tag in self._built_tags())

    def _built_tags(self) -> Iterator[str]:
        for tool, platform in self._tools:
            self._runtime.build_tool(tool, platform, self._progress)
            yield self._runtime.tool_tag(tool, platform)


def load(folder: Path, progress: Progress) -> Iterator[str]:
    saved = DockerRuntime().saved_images(folder, progress)
    if not saved.files():
        raise UsageError(
            f"{folder} holds no saved tools", "name the folder that `proofmatrix tools save` wrote"
        )
    for path in saved.files():
        if not saved.load(path):
            raise BrokenError(
                f"the container engine refused {path}", "the file may be incomplete; save or copy it again"
            )
        yield f"loaded {path}"
