"""Find and end the processes of host cells. Finding those that left their process group needs Linux.

Each process of a sandbox carries a mark: a huge, unique value of RLIMIT_LOCKS, which Linux inherits but has
not enforced since 2.4. A daemon can leave its session and clear its variables, and it still has the mark.
"""

from __future__ import annotations

import os
import resource
import signal
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_RLIMIT_LOCKS = 10
_SANDBOXES_PER_OWNER = 1 << 24
_MOST_ROUNDS = 20


def marks_of(owner: str) -> range:
    """Return the marks that the runtime with this hexadecimal name gives to its sandboxes."""
    first = 1 << 62 | int(owner[:9], 16) * _SANDBOXES_PER_OWNER
    return range(first, first + _SANDBOXES_PER_OWNER)


def put_mark(pid: int, mark: int) -> None:
    if hasattr(resource, "prlimit"):
        with suppress(OSError, ValueError):
            resource.prlimit(pid, _RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def kill_marked(marks: Collection[int]) -> int:
    """End each process that has one of the marks, with its descendants. Return how many there were."""
    ended: set[int] = set()
    # A process may fork while we look.
    for _ in range(_MOST_ROUNDS):
        if not (found := _marked_trees(marks) - ended):
            break
        _send(signal.SIGSTOP, found)
        ended |= found
    # All are stopped first, or a shell could outlive its child, and go on to its next command.
    _send(signal.SIGKILL, ended)
    return len(ended)


def _send(number: signal.Signals, pids: Collection[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def oom_kills() -> int:
    """Return how many processes the kernel has killed for memory since it booted."""
    with suppress(OSError), Path("/proc/vmstat").open("rb") as stream:
        return int(stream.read().partition(b"\noom_kill ")[2].partition(b"\n")[0] or 0)
    return 0


def _marked_trees(marks: Collection[int]) -> set[int]:
    if not hasattr(resource, "prlimit") or not Path("/proc").is_dir():
        return set()
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
    if not (found := {pid for pid in pids if _mark_of(pid) in marks}):
        return found
    # The cells of a run inside a cell have marks of their own. They are known by their parent or session.
    kin = {pid: _parent_and_session(pid) for pid in pids}
    while more := {pid for pid, relatives in kin.items() if found & relatives} - found:
        found |= more
    return found


def _mark_of(pid: int) -> int:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except OSError:
        return 0


def _parent_and_session(pid: int) -> set[int]:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return set()
    return {int(fields[1]), int(fields[3])} if fields else set()
