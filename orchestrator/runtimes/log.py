"""Write a command's output to disk, keeping only its beginning and its end if it is long."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.runtimes.secrets import Secrets
from orchestrator.support.progress import Listener

LOG = "log.txt"
BUILD_LOG = "build.txt"
HEAD_BYTES = 16 << 20
TAIL_BYTES = 4 << 20


@contextmanager
def logging_to(
    path: Path, listener: Listener, passed_env: Mapping[str, str] | None = None
) -> Iterator[Listener]:
    """Append output to `path`.

    The beginning is written as it arrives, so that it can be watched and survives a crash.
    """
    seen = 0
    tail = bytearray()
    secrets = Secrets(passed_env or {})

    def write(output: bytes) -> None:
        nonlocal seen
        room = max(0, HEAD_BYTES - seen)
        seen += len(output)
        if room:
            stream.write(output[:room])
            stream.flush()
        tail.extend(output[room:])
        del tail[:-TAIL_BYTES]
        listener(output)

    with path.open("ab") as stream:
        try:
            yield lambda output: write(secrets.stream(output))
        finally:
            write(secrets.rest())
            if (dropped := seen - HEAD_BYTES - len(tail)) > 0:
                stream.write(f"\n[proofmatrix: {dropped:,} bytes of output left out]\n".encode())
            stream.write(tail)


def tail_of(path: Path, lines: int = 40) -> str:
    try:
        with path.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - 200 * lines))
            text = stream.read().decode(errors="backslashreplace")
    except FileNotFoundError:
        return ""
    return "\n".join(text.replace("\r\n", "\n").rstrip().split("\n")[-lines:])
