"""Provide the images of tools. Each is tagged by its sources, so a registry can hold it for a whole team."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from orchestrator.errors import BrokenError
from orchestrator.model import Tool
from orchestrator.runtimes import archive, network
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.docker.maker import Maker, activity, tag_for
from orchestrator.runtimes.docker.platforms import with_base_ids
from orchestrator.support.progress import Progress
from orchestrator.support.tools import tool_sources

#: This variable names a registry prefix, such as `registry.example.com/team/proofmatrix`.
REGISTRY_VARIABLE = "PROOFMATRIX_TOOLS"
#: This matches a FROM line that names an image. An image has a tag, and the name of a stage has no colon.
_BASE = re.compile(r"^FROM (\S+:\S+)", re.MULTILINE)


def registry_prefix() -> str:
    return os.environ.get(REGISTRY_VARIABLE, "").strip().rstrip("/")


class ToolImages:
    def __init__(self, maker: Maker) -> None:
        self._maker = maker
        self._tags: dict[tuple[Tool, str | None], str] = {}

    def tag(self, tool: Tool, platform: str | None) -> str:
        # The tag is cached, since computing it reads the whole build context, and a supplied kit is large.
        if (tool, platform) not in self._tags:
            parts = [_digest(tool), tool.build_args, self._maker.architecture(platform)]
            self._tags[tool, platform] = tag_for(f"tool-{tool.name}", parts)
        return self._tags[tool, platform]

    def get(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        """Return the id of the tool's image. If it is not on this machine, pull it, or else compile it."""
        make = partial(self._make, tool, platform, progress)
        return self._maker.once(self.tag(tool, platform), f"building the {tool.name} tool", make, progress)

    def push(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        """Put the tool into the registry, and return its name there."""
        image, shared = self.get(tool, platform, progress), self._shared_name(tool, platform)
        self._maker.name(image, shared)
        try:
            with activity(f"pushing {shared}", progress) as output:
                self._maker.push(shared, output)
        finally:
            self._maker.engine.api.remove_image(shared)
        return shared

    def _make(self, tool: Tool, platform: str | None, progress: Progress) -> None:
        # A tool that the user supplied is never in a registry, since its licence may forbid sharing it.
        if registry_prefix() and not tool.supplied:
            try:
                return self._pull(tool, platform, progress)
            except BrokenError as error:
                progress.note(f"{error.cause}; the tool is compiled here instead, which takes minutes")
        return self._compile(tool, platform, progress)

    def _pull(self, tool: Tool, platform: str | None, progress: Progress) -> None:
        shared = self._shared_name(tool, platform)
        with activity(f"pulling the {tool.name} tool from {registry_prefix()}", progress) as output:
            self._maker.pull(shared, platform, output)
        # The image keeps only our own tag, under which `clean` finds it.
        self._maker.name(shared, self.tag(tool, platform))
        self._maker.engine.api.remove_image(shared)

    def _compile(self, tool: Tool, platform: str | None, progress: Progress) -> None:
        dockerfile = tool_sources(tool.name)["Dockerfile"].read_text(encoding="utf-8")
        bases = {name: self._maker.base(name, platform, progress) for name in _BASE.findall(dockerfile)}
        # The certificates are for downloads in the build stages. They affect neither the tag nor the final
        # image.
        context = [*_context(tool), archive.file("ca-bundle.pem", network.certificates())]
        if self._maker.foreign(platform):
            context = list(with_base_ids(context, bases))
        args = {**network.proxy_variables(), **dict(tool.build_args)}
        with activity(f"building the {tool.name} tool", progress) as output:
            self._maker.build(context, args, platform, self.tag(tool, platform), output)

    def _shared_name(self, tool: Tool, platform: str | None) -> str:
        return f"{registry_prefix()}/{self.tag(tool, platform).partition('/')[2]}"


def _digest(tool: Tool) -> str:
    digest = hashlib.sha256()
    for info, content in _context(tool):
        digest.update(repr((info.name, info.size, info.linkname, info.mode & 0o100)).encode())
        for chunk in content:
            digest.update(chunk)
    return digest.hexdigest()


def _context(tool: Tool) -> Iterator[Member]:
    for name, path in tool_sources(tool.name).items():
        for info, content in archive.walk(path, name):
            if "__pycache__" not in PurePosixPath(info.name).parts:
                # An installer or a umask may change the modes of these files, which must not change the tag.
                info.mode = 0o755
                yield info, content
    if tool.supplied:
        for info, content in archive.walk(tool.supplied.resolve(), "supplied"):
            # Cells do not run as the user who owns the file.
            info.mode = 0o755 if info.mode & 0o100 else 0o644
            yield info, content
