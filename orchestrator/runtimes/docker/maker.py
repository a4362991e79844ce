"""Make an image by pulling it or by building a Dockerfile, unless the container engine already has it."""

from __future__ import annotations

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from docker.errors import APIError, NotFound

from orchestrator.errors import BrokenError
from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.docker import credentials
from orchestrator.runtimes.docker.engine import LABEL, Engine
from orchestrator.runtimes.docker.platforms import copy_one_platform
from orchestrator.runtimes.docker.tidying import STAGE
from orchestrator.runtimes.secrets import Secrets
from orchestrator.support.cache import content_key, only_maker
from orchestrator.support.progress import Listener, Progress

_SECONDS_BETWEEN_NOTES = 30
_BUILD_STEP = re.compile(rb"^STEP (\d+)/(\d+) ?: ", re.IGNORECASE | re.MULTILINE)
_BUILDER_REMARK = re.compile(rb" *-+> |Remov(?:ing|ed) intermediate container ")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class ImageMissing(Exception):
    """The image does not exist, and the caller asked only to find it, not to make it."""


def tag_for(kind: str, parts: list[Any]) -> str:
    """Return the tag of the image that is made from `parts`. It is the same on every machine."""
    return f"proofmatrix/{kind}:{content_key(kind, parts)}"


class Maker:
    def __init__(self, engine: Engine, *, may_make: bool = True) -> None:
        self.engine, self._may_make = engine, may_make

    def once(self, tag: str, title: str, make: Callable[[], None], progress: Progress) -> str:
        """Return the id of the image with this tag. `make` is called only if no run has made it yet."""
        if not (found := self.inspect(tag)):
            self._require_may_make()
            with only_maker(tag.partition(":")[2], title, progress):
                if not self.inspect(tag):
                    make()
            found = self._describe(tag)
        return str(found["Id"])

    def base(self, name: str, platform: str | None, progress: Progress) -> str:
        """Return the id of an image from a registry. It is pulled only if the container engine lacks it.

        For a platform that is not the container engine's own, the id names that platform alone.
        """
        if not (foreign := self.foreign(platform)):
            return self._pulled(name, platform, progress)
        # Where the container engine also has its own platform of the image, it describes only that one.
        if (found := self.inspect(name)) and (copy := self.inspect(tag_for("base", [found["Id"], foreign]))):
            return str(copy["Id"])
        pulled = self._pulled(name, foreign, progress)
        tag = tag_for("base", [pulled, foreign])
        make = partial(copy_one_platform, self.engine, pulled, foreign, tag)
        return self.once(tag, f"preparing {name} for {foreign}", make, progress)

    def _pulled(self, name: str, platform: str | None, progress: Progress) -> str:
        found = self.inspect(name)
        if not found or (platform and found["Architecture"] != self.architecture(platform)):
            self._require_may_make()
            with activity(f"pulling {name}", progress) as output:
                self.pull(name, platform, output)
            found = self._describe(name)
        return str(found["Id"])

    def inspect(self, name: str) -> dict[str, Any] | None:
        try:
            return self._describe(name)
        except NotFound:
            return None

    def name(self, image: str, new_name: str) -> None:
        repository, _, tag = new_name.rpartition(":")
        self.engine.api.tag(image, repository, tag)

    def architecture(self, platform: str | None) -> str:
        self.engine.api.ping()
        return platform.split("/")[1] if platform else self.engine.architecture

    def foreign(self, platform: str | None) -> str | None:
        """Return the platform if it is not the container engine's own."""
        return platform if platform and self.architecture(platform) != self.engine.architecture else None

    def pull(self, name: str, platform: str | None, output: Listener) -> None:
        hint = (
            "check the name in `image`, and run `docker login` if the registry needs it; "
            "if no registry can be reached, bring the image in with `docker load`"
        )
        self._transfer(partial(self.engine.api.pull, name, platform=platform), name, output, hint)

    def push(self, name: str, output: Listener) -> None:
        hint = "check that the registry answers, and that `docker login` gives you the right to push to it"
        self._transfer(partial(self.engine.api.push, name), name, output, hint)

    def build(
        self,
        context: Iterable[Member],
        args: Mapping[str, str],
        platform: str | None,
        tag: str,
        output: Listener,
        hint: str = "read its output; check the network and the free disk space",
        *,
        label_stages: bool = True,
    ) -> None:
        """Build the context's Dockerfile. Its bases must be present, since the build gets no credentials."""
        events = self.engine.api.build(
            fileobj=archive.pack(_with_labels(member, label_stages) for member in context),  # type: ignore[arg-type]
            custom_context=True,
            tag=tag,
            buildargs=dict(args),
            network_mode="host" if self.engine.open_network == "host" else None,
            platform=platform,
            rm=True,
            forcerm=True,
            decode=True,
        )
        self._follow(events, output, hint)

    def _transfer(self, call: Callable[..., Any], name: str, output: Listener, hint: str) -> None:
        login, trouble = credentials.for_image(name)
        hint = f"{trouble}; {hint}" if trouble else hint
        try:
            self._follow(call(stream=True, decode=True, auth_config=login), output, hint)
        except APIError as error:
            raise BrokenError(str(error.explanation or error), hint) from error

    def _follow(self, events: Iterable[dict[str, Any]], output: Listener, hint: str) -> None:
        for event in events:
            self.engine.running.check()
            # Newer versions of Docker give only `errorDetail`, and older ones may give only `error`.
            if "errorDetail" in event or "error" in event:
                message = (
                    event.get("errorDetail", {}).get("message") or event.get("error") or "it gave no reason"
                )
                raise BrokenError(" ".join(Secrets({}).masked_text(message).split())[-300:], hint)
            output(event.get("stream", f"{event['status']}\n" if "status" in event else "").encode())

    def _require_may_make(self) -> None:
        if not self._may_make:
            raise ImageMissing

    def _describe(self, name: str) -> dict[str, Any]:
        return dict(self.engine.api.inspect_image(name))  # type: ignore[no-untyped-call]


@contextmanager
def activity(title: str, progress: Progress) -> Iterator[Listener]:
    """Show the progress of slow work on an image.

    If the work fails, the error names it and carries the end of its output.
    """
    recent: deque[bytes] = deque(maxlen=2000)
    step, has_ended = "", threading.Event()
    # No `pass_env` reaches an image, but the proxies do.
    secrets = Secrets({})

    def report_progress() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_NOTES):
            progress.still_doing(f"{title}{step}", _last_line(b"".join(list(recent)[-20:])))

    with progress.doing(title) as listener:

        def output(unmasked: bytes) -> None:
            nonlocal step
            chunk = secrets.stream(unmasked)
            if found := _BUILD_STEP.search(chunk):
                step = f", step {int(found[1])} of {int(found[2])}"
            recent.append(chunk)
            listener(chunk)

        threading.Thread(target=report_progress, daemon=True).start()
        try:
            yield output
        except BrokenError as error:
            failure = BrokenError(f"{title} failed: {secrets.masked_text(error.cause)}", error.hint)
            failure.output = b"".join(recent) + secrets.rest()
            raise failure from error
        finally:
            has_ended.set()


def _last_line(output: bytes) -> bytes:
    """Return the last line that the current step's own command printed, without the builder's remarks."""
    for line in reversed(_COLOUR.sub(b"", output).splitlines()):
        if _BUILD_STEP.match(line):
            break
        if line.strip() and not _BUILDER_REMARK.match(line):
            return line
    return b""


def _with_labels(member: Member, label_stages: bool) -> Member:
    """Add labels to a Dockerfile's stages, so that `clean` can find them.

    The container engine keeps each stage as an unnamed image, which is far larger than the tool. The labels
    go into the Dockerfile because Podman would put those of a build request on every stage.
    """
    info, content = member
    if info.name != "Dockerfile":
        return member
    label = f"\nLABEL {LABEL}={STAGE}".encode() if label_stages else b""
    stages = re.sub(rb"(?m)^FROM .* AS .*$", lambda line: line[0] + label, b"".join(content))
    return archive.file(info.name, stages + f"\nLABEL {LABEL}=image\n".encode())
