"""Images, tagged by what goes into them and made once: the base, then `apt`, `setup` and the tools."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from docker.errors import APIError, NotFound

from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Image, Tool
from orchestrator.runtimes import archive, network, script
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import CONTROL
from orchestrator.runtimes.docker.containers import container
from orchestrator.runtimes.docker.engine import LABEL, Engine
from orchestrator.runtimes.docker.tidying import STAGE
from orchestrator.support.cache import content_key, only_maker
from orchestrator.support.progress import Listener, Progress
from orchestrator.support.tools import tool_sources

_LAYER_SECONDS = 6 * 3600
_APT = """export DEBIAN_FRONTEND=noninteractive
command -v apt-get >/dev/null || {{ echo "this base has no apt-get: install the packages in setup"; exit 1; }}
apt-get update -o Acquire::Retries=3
apt-get install -y --no-install-recommends -o Acquire::Retries=3 \\
  -o Dpkg::Options::=--force-unsafe-io {packages}
apt-get clean
"""


class _Absent(Exception):
    """An image would have to be made."""


class Images:
    def __init__(self, engine: Engine, *, may_make: bool = True) -> None:
        self._engine, self._may_make = engine, may_make
        self._tools: dict[tuple[Tool, str | None], str] = {}

    def has(self, image: Image) -> bool:
        try:
            Images(self._engine, may_make=False).image(image, Progress())
        except _Absent:
            return False
        return True

    def image(self, image: Image, progress: Progress) -> str:
        made = self._base(image.base, image.platform, progress)
        if image.apt:
            command = _APT.format(packages=shlex.join(sorted(image.apt)))
            title = f"installing {' '.join(image.apt)}"
            made = self._once("apt", [made, command], title, partial(self._layer, made, command), progress)
        if image.setup:
            title = f"running setup on {image.base}"
            made = self._once(
                "setup", [made, image.setup], title, partial(self._layer, made, image.setup), progress
            )
        for tool in image.tools:
            source = self.tool(tool, image.platform, progress)
            dockerfile = f"FROM {made}\nCOPY --from={source} {tool.folder} {tool.folder}\n"
            build = partial(
                self._build, [archive.file("Dockerfile", dockerfile.encode())], {}, image.platform
            )
            made = self._once("cell", [dockerfile], f"adding {tool.name} to {image.base}", build, progress)
        return made

    def tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        # Remembered, since finding the tag reads the whole context, and a supplied kit is large.
        if (tool, platform) not in self._tools:
            self._tools[tool, platform] = self._tool(tool, platform, progress)
        return self._tools[tool, platform]

    def _tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        digest = hashlib.sha256()
        for info, content in _context(tool):
            digest.update(repr((info.name, info.size, info.linkname, info.mode & 0o100)).encode())
            for chunk in content:
                digest.update(chunk)

        def build(tag: str, output: Listener) -> None:
            # For downloads in the tool's build stages. It is no part of the tag, nor of the last stage.
            context = [*_context(tool), archive.file("ca-bundle.pem", network.certificates())]
            self._build(
                context, {**network.proxy_variables(), **dict(tool.build_args)}, platform, tag, output
            )

        parts = [digest.hexdigest(), tool.build_args, self._architecture(platform)]
        return self._once(f"tool-{tool.name}", parts, f"building the {tool.name} tool", build, progress)

    def _once(
        self,
        kind: str,
        parts: list[Any],
        title: str,
        make: Callable[[str, Listener], None],
        progress: Progress,
    ) -> str:
        key = content_key(kind, parts)
        tag = f"proofmatrix/{kind}:{key}"
        if not (found := self._inspect(tag)):
            self._require_leave_to_make()
            with only_maker(key, title, progress):
                if not self._inspect(tag):
                    _make(partial(make, tag), title, progress)
            found = self._describe(tag)
        return str(found["Id"])

    def _require_leave_to_make(self) -> None:
        if not self._may_make:
            raise _Absent

    def _describe(self, name: str) -> dict[str, Any]:
        return dict(self._engine.api.inspect_image(name))  # type: ignore[no-untyped-call]

    def _inspect(self, name: str) -> dict[str, Any] | None:
        try:
            return self._describe(name)
        except NotFound:
            return None

    def _architecture(self, platform: str | None) -> str:
        self._engine.api.ping()
        return platform.split("/")[1] if platform else self._engine.architecture

    def _base(self, name: str, platform: str | None, progress: Progress) -> str:
        found = self._inspect(name)
        if not found or (platform and found["Architecture"] != self._architecture(platform)):
            self._require_leave_to_make()
            _make(partial(self._pull, name, platform), f"pulling {name}", progress)
            found = self._describe(name)
        if platform and self._architecture(platform) != self._engine.architecture:
            self._require_emulation(found["Id"], platform)
        return str(found["Id"])

    def _pull(self, name: str, platform: str | None, output: Listener) -> None:
        hint = "check the name in `image`, and `docker login`; with no registry at hand, `docker load` it"
        try:
            self._follow(
                self._engine.api.pull(name, platform=platform, stream=True, decode=True), output, hint
            )
        except APIError as error:
            raise BrokenError(str(error.explanation or error), hint) from error

    def _require_emulation(self, image: str, platform: str) -> None:
        try:
            with container(self._engine, image, network=False, host_config={}) as probe:
                probe.put(script.control_files([":"], "", network=False))
                works = probe.run(lambda output: None, 60) == 0
        except BrokenError:
            works = False
        if not works:
            hint = f"use a {platform} machine, or give the engine an emulator for it (binfmt)"
            raise UnavailableError(f"this engine cannot run {platform} images", hint)

    def _layer(self, parent: str, command: str, tag: str, output: Listener) -> None:
        """Run and commit, since a Dockerfile has no way to lend a command certificates and not keep them."""
        api = self._engine.api
        lines = [script.shell_command(command), "status=$?", f"rm -rf /{CONTROL}", 'exit "$status"']
        with container(self._engine, parent, network=True, host_config={}, user="0:0") as made:
            made.put(script.control_files(lines, "", network=True))
            status = made.run(output, _LAYER_SECONDS)
            if status != 0:
                cause = "it timed out" if status is None else f"it exited with status {status}"
                raise BrokenError(cause, "read its output; check `apt` and `setup`, and the network")
            repository, _, key = tag.partition(":")
            api.commit(made.id, repository, key, changes=f'LABEL {LABEL}=image\nCMD ["/bin/sh"]')

    def _build(
        self, context: list[Member], args: Mapping[str, str], platform: str | None, tag: str, output: Listener
    ) -> None:
        events = self._engine.api.build(
            fileobj=archive.pack(map(_with_labels, context)),  # type: ignore[arg-type]
            custom_context=True,
            tag=tag,
            buildargs=dict(args),
            network_mode="host" if self._engine.open_network == "host" else None,
            platform=platform,
            rm=True,
            forcerm=True,
            decode=True,
        )
        self._follow(events, output, "read its output; check the network and the free disk space")

    def _follow(self, events: Iterable[dict[str, Any]], output: Listener, hint: str) -> None:
        for event in events:
            self._engine.running.check()
            if "error" in event:
                raise BrokenError(" ".join(event["error"].split())[-300:], hint)
            output(event.get("stream", f"{event['status']}\n" if "status" in event else "").encode())


def _make(make: Callable[[Listener], None], title: str, progress: Progress) -> None:
    last: deque[bytes] = deque(maxlen=2000)
    with progress.doing(title) as listener:

        def output(chunk: bytes) -> None:
            last.append(chunk)
            listener(chunk)

        try:
            make(output)
        except BrokenError as error:
            failure = BrokenError(f"{title} failed: {error.cause}", error.hint)
            failure.output = b"".join(last)
            raise failure from error


def _with_labels(member: Member) -> Member:
    """For `clean`. The engine keeps the stages too, nameless and far larger than the tool.

    In the Dockerfile, since Podman puts the labels of a build request on every stage, over the stage's own.
    """
    info, content = member
    if info.name != "Dockerfile":
        return member
    label = f"\nLABEL {LABEL}={STAGE}".encode()
    stages = re.sub(rb"(?m)^FROM .* AS .*$", lambda line: line[0] + label, b"".join(content))
    return archive.file(info.name, stages + f"\nLABEL {LABEL}=image\n".encode())


def _context(tool: Tool) -> Iterator[Member]:
    for name, path in tool_sources(tool.name).items():
        for info, content in archive.walk(path, name):
            if "__pycache__" not in PurePosixPath(info.name).parts:
                # An installer may drop run bits and a umask may drop read bits: neither may change a tool.
                info.mode = 0o755
                yield info, content
    if tool.supplied:
        for info, content in archive.walk(tool.supplied.resolve(), "supplied"):
            # Cells run as another user than the one who owns it.
            info.mode = 0o755 if info.mode & 0o100 else 0o644
            yield info, content
