"""Detect what a user's base image lacks. A shell that cannot start tells us nothing about the suite."""

from __future__ import annotations

import re
import tarfile

from orchestrator.errors import BrokenError
from orchestrator.runtimes import archive

_HINT = (
    "name an `image` with a shell that this container engine can run, such as debian:trixie-slim or busybox"
)
# The pattern matches the messages of runc and crun.
_ABSENT = re.compile(r"exec: \W+/bin/sh\W+ stat |executable file `/bin/sh` not found")
_NOT_STARTED = re.compile(
    rb"(?:exec /bin/sh|standard_init_linux\.go:\d+: exec user process caused|"
    rb'(?:\{"msg":")?exec container process [^`\n]*`/bin/sh`): ([\w ]+)'
)
_MEANINGS = {
    "no such file or directory": "its loader is missing",
    "exec format error": "it is not a program for this processor",
}


def absent_shell(explanation: str) -> BrokenError | None:
    """Return an error if the container engine refused to start a container because it has no shell."""
    return BrokenError("the base image has no /bin/sh", _HINT) if _ABSENT.search(explanation) else None


def refuse_broken_shell(first_output: bytes) -> None:
    """Raise an error if a container failed because its shell could not start.

    The container engine reports this fault as if it were the container's own output and exit status.
    """
    if found := _NOT_STARTED.match(first_output):
        reason = found[1].decode().lower()
        raise BrokenError(f"the base image's /bin/sh cannot start: {_MEANINGS.get(reason, reason)}", _HINT)


def temporary_folder() -> archive.Member:
    """Return an archive member that creates /tmp. We set TMPDIR to it, and a small base image has none."""
    info = archive.header("tmp", tarfile.DIRTYPE, 0o1777)
    info.uid = info.gid = 0
    return info, ()
