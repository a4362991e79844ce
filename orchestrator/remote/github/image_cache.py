"""Keep images as files between the runs of a CI whose machines start with no images.

Only what is slow to make is kept: the tools, a base from a Dockerfile, and the `apt` and `setup` layers.
A tool that the user supplied may not be ours to pass on, so it is left out, and so is every image that has
a tool added. Pull requests from forks can read the cache, so a base that may be private and the `setup` layer
are kept only if the user asks for that.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator import __version__
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.inputs.project import Project
from orchestrator.model import Cell, Image
from orchestrator.running.images import planned_images, shareable_tools
from orchestrator.runtimes.docker import DockerRuntime
from orchestrator.runtimes.script import shell_command
from orchestrator.support.cache import content_key
from orchestrator.support.progress import Progress
from orchestrator.support.text import listed

#: Anyone can pull these official images of Docker Hub. That another image needs no login proves nothing,
#: since it may come from a private network, or from an earlier step of the job.
_PUBLIC = {
    *("almalinux", "alpine", "amazonlinux", "archlinux", "buildpack-deps", "busybox", "debian"),
    *("eclipse-temurin", "fedora", "gcc", "golang", "node", "python", "rockylinux", "rust", "ubuntu"),
}


class ImageCache:
    def __init__(
        self,
        cells: Sequence[Cell],
        progress: Progress,
        project: Project,
        private: Collection[str] = (),
        *,
        only_tools: bool = False,
    ) -> None:
        """`private` is the value of `cache_private`."""
        self._runtime, self._progress = DockerRuntime(), progress
        images = planned_images(cells, self._runtime, project)
        # Finding out whether an image is usable pulls its base, which the tools do not need.
        bases = {} if only_tools else dict(self._usable(images))
        self._tools = shareable_tools(images if only_tools else bases)
        self._layers: dict[Image, str] = {}
        self._withheld: set[str] = set()
        for image, base in bases.items():
            for layer in _layers(image):
                if unasked := _private_parts(layer).difference(private):
                    self._withheld |= unasked
                else:
                    self._layers[layer] = base

    def keys(self) -> dict[str, str]:
        """Return the step's outputs: the cache's `key`, and its prefix `tools`, which covers the tools."""
        if self._withheld:
            self._progress.note(
                "some images are built anew in each run, because forks could read them in the cache; "
                f"if they hold nothing private, add {listed(sorted(map(repr, self._withheld)))} "
                "to cache_private under [github]"
            )
        if not self._tools and not self._layers:
            return {}
        tools = sorted(self._runtime.tool_tag(tool, platform) for tool, platform in self._tools)
        layers = sorted(_key_of(image, base) for image, base in self._layers.items())
        start = f"proofmatrix-{content_key(__version__, self._runtime.architecture, tools)}-"
        return {"tools": start, "key": start + content_key(layers)}

    def fill(self, folder: Path) -> None:
        """Load what `folder` holds, build the rest, and leave it holding just what these cells need."""
        saved = self._runtime.saved_images(folder, self._progress)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # A file that the container engine refuses is saved again, and one that is not wanted is removed.
            loaded = set(filter(saved.load, saved.files()))
            wanted = {saved.file_of(tag): tag for tag in self._build()}
            for path in set(saved.files()) - wanted.keys():
                path.unlink()
            for path in sorted(wanted.keys() - loaded):
                saved.save(wanted[path])
        except OSError as error:
            raise BrokenError(
                f"cannot keep images in {folder}: {error}", "check the free disk space"
            ) from error

    def _usable(self, images: Sequence[Image]) -> Iterator[tuple[Image, str]]:
        """Yield each image that this machine can run, with a text that changes with its base."""
        for image in images:
            with suppress(UnavailableError):
                yield image, self._identity_of_base(image)

    def _identity_of_base(self, image: Image) -> str:
        """Return a text that changes with the base. It builds no Dockerfile, as the cache may hold that."""
        names = image.dockerfile.parents if image.dockerfile else (image.base,)
        ids = [
            self._runtime.build_image(Image(base=n, platform=image.platform), self._progress) for n in names
        ]
        return content_key(image.dockerfile.digest, ids) if image.dockerfile else ids[0]

    def _build(self) -> list[str]:
        made = [self._runtime.build_tool(tool, platform, self._progress) for tool, platform in self._tools]
        made += [self._runtime.build_image(layer, self._progress) for layer in self._layers]
        return [tag for image in made for tag in self._runtime.our_tags(image)]


def _private_parts(image: Image) -> set[str]:
    """Return the entries of `cache_private` that a saved copy of the image needs. It includes its base."""
    parts = set()
    repository = image.base.removeprefix("docker.io/").removeprefix("library/").partition("@")[0]
    if image.dockerfile or "/" in repository or repository.partition(":")[0] not in _PUBLIC:
        parts.add("base")
    if image.setup:
        parts.add("setup")
    return parts


def _key_of(image: Image, base: str) -> str:
    setup = image.setup and shell_command(image.setup)
    return content_key(base, sorted(image.apt), setup, *(layer.command for layer in image.layers))


def _layers(image: Image) -> Iterator[Image]:
    if image.dockerfile:
        yield replace(image, layers=(), apt=(), setup=None, tools=())
    for count in range(1, len(image.layers) + 1):
        yield replace(image, layers=image.layers[:count], apt=(), setup=None, tools=())
    if image.apt:
        yield replace(image, setup=None, tools=())
    if image.setup:
        yield replace(image, tools=())
