"""What a user's base may lack. A container that could not start its shell says nothing of the suite."""

from __future__ import annotations

import re
import tarfile

from orchestrator.errors import BrokenError
from orchestrator.runtimes import archive

_HINT = "name an `image` with a shell that runs on this engine, such as debian:trixie-slim; busybox's will do"
# As runc and crun word it.
_ABSENT = re.compile(r"exec: \W+/bin/sh\W+ stat |executable file `/bin/sh` not found")
_NOT_STARTED = re.compile(
    rb"(?:exec /bin/sh|standard_init_linux\.go:\d+: exec user process caused|"
    rb'(?:\{"msg":")?exec container process [^`\n]*`/bin/sh`): ([\w ]+)'
)
_MEANINGS = {
    "no such file or directory": "its loader is missing",
    "exec format error": "it is no program for this processor",
}


def absent_shell(explanation: str) -> BrokenError | None:
    """From the engine's refusal to start a container."""
    return BrokenError("the base image has no /bin/sh", _HINT) if _ABSENT.search(explanation) else None


def refuse_broken_shell(first_output: bytes) -> None:
    """After a failure. The engine reports this one as if it were the container's own output and status."""
    if found := _NOT_STARTED.match(first_output):
        said = found[1].decode().lower()
        raise BrokenError(f"the base image's /bin/sh cannot start: {_MEANINGS.get(said, said)}", _HINT)


def temporary_folder() -> archive.Member:
    """We name /tmp as TMPDIR, and a small base has none."""
    info = archive.header("tmp", tarfile.DIRTYPE, 0o1777)
    info.uid = info.gid = 0
    return info, ()
