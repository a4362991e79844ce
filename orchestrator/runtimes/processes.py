"""End the processes of host cells. Finding those that left their group needs /proc."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

#: Set in each sandbox, and so inherited by what it starts.
MARK = "MATRIX_SANDBOX"
_MOST_ROUNDS = 20


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def kill_marked(prefix: str) -> int:
    """End each process whose mark starts so, with its descendants. How many there were."""
    ended: set[int] = set()
    # One may fork while we look.
    for _ in range(_MOST_ROUNDS):
        if not (found := _marked_trees(f"\0{MARK}={prefix}".encode()) - ended):
            break
        for pid in found:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        ended |= found
    return len(ended)


def oom_kills() -> int:
    """How many processes the kernel has killed for memory since it booted."""
    with suppress(OSError), Path("/proc/vmstat").open("rb") as stream:
        return int(stream.read().partition(b"\noom_kill ")[2].partition(b"\n")[0] or 0)
    return 0


def _marked_trees(mark: bytes) -> set[int]:
    found = {pid for pid, environ in _read_all("environ") if mark in b"\0" + environ}
    if not found:
        return found
    # One that cleared its variables is still known by its parent or its session.
    kin = {pid: _parent_and_session(stat) for pid, stat in _read_all("stat")}
    while more := {pid for pid, relatives in kin.items() if found & relatives} - found:
        found |= more
    return found


def _parent_and_session(stat: bytes) -> set[int]:
    fields = stat.rpartition(b")")[2].split()
    return {int(fields[1]), int(fields[3])} if fields else set()


def _read_all(name: str) -> Iterator[tuple[int, bytes]]:
    for path in Path("/proc").glob(f"[0-9]*/{name}"):
        with suppress(OSError):
            yield int(path.parent.name), path.read_bytes()
