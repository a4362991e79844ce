"""Images kept as files between the runs of a CI whose machines start bare.

Only what is slow to make is kept: the tools, and the `apt` and `setup` layers. A tool that the user
supplied may not be ours to pass on, so it is left out, and so is every image that has a tool added.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from docker.errors import DockerException

from orchestrator import __version__
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Image, Tool
from orchestrator.running.planning import plan_cell
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.docker.engine import Engine
from orchestrator.support.cache import content_key
from orchestrator.support.progress import Progress
from orchestrator.support.tools import tools_folder


class ImageCache:
    def __init__(self, cells: Sequence[Cell], progress: Progress) -> None:
        self._runtime, self._engine, self._progress = open_runtime("docker"), Engine(), progress
        self._bases = dict(self._usable(cells))
        self._tools = {
            (tool, image.platform): None for image in self._bases for tool in image.tools if not tool.supplied
        }
        self._layers = {layer: base for image, base in self._bases.items() for layer in _layers(image)}

    def keys(self) -> dict[str, str]:
        """`key` names all that is kept. Its start, `tools`, finds a cache that has at least the tools."""
        if not self._tools and not self._layers:
            return {}
        with self._engine.errors():
            architecture = self._engine.api.version()["Arch"]
        tools = sorted(
            content_key(_sources(tool), tool.build_args, platform) for tool, platform in self._tools
        )
        layers = sorted(content_key(base, sorted(i.apt), i.setup) for i, base in self._layers.items())
        start = f"proofmatrix-{content_key(__version__, architecture, tools)}-"
        return {"tools": start, "key": start + content_key(layers)}

    def fill(self, folder: Path) -> None:
        """Load what `folder` holds, build the rest, and leave it holding just what these cells need."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            kept = {path for path in sorted(folder.glob("proofmatrix-*.tar")) if self._load(path)}
            wanted = {folder / f"{tag.replace('/', '-').replace(':', '-')}.tar": tag for tag in self._build()}
            for path in kept - wanted.keys():
                path.unlink()
            for path in sorted(wanted.keys() - kept):
                self._save(wanted[path], path)
        except OSError as error:
            raise BrokenError(f"cannot keep images in {folder}: {error}", "check the free space") from error

    def _usable(self, cells: Sequence[Cell]) -> Iterator[tuple[Image, str]]:
        """Each image that this machine can run, with the id of its base."""
        images: dict[Image, None] = {}
        for cell in cells:
            with suppress(UnavailableError):
                images[plan_cell(cell, self._runtime).image] = None
        for image in images:
            with suppress(UnavailableError):
                base = Image(base=image.base, platform=image.platform)
                yield image, self._runtime.build_image(base, self._progress)

    def _build(self) -> list[str]:
        made = [self._runtime.build_tool(tool, platform, self._progress) for tool, platform in self._tools]
        made += [self._runtime.build_image(layer, self._progress) for layer in self._layers]
        with self._engine.errors():
            found = [self._engine.api.inspect_image(image) for image in made]  # type: ignore[no-untyped-call]
        return [tag for image in found for tag in image["RepoTags"] if tag.startswith("proofmatrix/")]

    def _load(self, path: Path) -> bool:
        """A file that the engine refuses is dropped, and its image built anew."""
        with self._progress.doing(f"loading {path.stem}"), self._engine.errors(), path.open("rb") as file:
            with suppress(DockerException):
                events = list(self._engine.api.load_image(file))  # type: ignore[no-untyped-call]
                if not any("error" in event for event in events):
                    return True
            path.unlink()
        return False

    def _save(self, tag: str, path: Path) -> None:
        with self._progress.doing(f"saving {tag}"), self._engine.errors(), path.open("wb") as file:
            file.writelines(self._engine.api.get_image(tag))


def _layers(image: Image) -> Iterator[Image]:
    if image.apt:
        yield replace(image, setup=None, tools=())
    if image.setup:
        yield replace(image, tools=())


def _sources(tool: Tool) -> list[tuple[str, str]]:
    top = tools_folder()
    files = (path for path in (top / tool.name).rglob("*") if path.is_file())
    named = sorted((path.relative_to(top).as_posix(), path) for path in files)
    return [(n, hashlib.sha256(path.read_bytes()).hexdigest()) for n, path in named if "__pycache__" not in n]
