"""Track which runs are alive, so that a run can clean up after a killed one without harming a live one.

A run holds the lock of `runs/<owner>.lease` in the cache for as long as it lives.
"""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.runtimes import RUNTIMES, open_runtime
from orchestrator.runtimes.base import Runtime
from orchestrator.support.cache import cache_folder
from orchestrator.support.files import remove_tree
from orchestrator.support.locks import locked, locked_if_free

_SUFFIX = ".lease"
# After this time, a dead run's files are removed even if its machine or container engine never came back.
_GIVE_UP_SECONDS = 7 * 24 * 3600


@contextmanager
def lease(runtime: Runtime) -> Iterator[Path]:
    """Mark a run as alive, and yield a scratch folder that lasts as long as the run."""
    scratch = cache_folder("runs") / runtime.owner
    draft, path = scratch.with_suffix(".draft"), scratch.with_suffix(_SUFFIX)
    # The file is locked before it gets its name, so that no other run ever sees it unlocked.
    with locked(draft):
        draft.write_text(json.dumps(_place(runtime.name)), encoding="utf-8")
        draft.replace(path)
        try:
            scratch.mkdir()
            yield scratch
        finally:
            remove_tree(scratch)
            # If the container engine is gone, the lease stays, and tells the next run what to remove.
            with suppress(BrokenError):
                runtime.remove_leftovers(runtime.owner)
                path.unlink()


def temporary_prefix(owner: str) -> str:
    """Return how the names of a run's temporary folders begin, so that they are found after its death."""
    return f"proofmatrix-{owner}-"


def sweep() -> int:
    """Remove the leftovers of dead runs. Return how many containers and processes there were."""
    removed = 0
    for path in _leases():
        with suppress(OSError, BrokenError), locked_if_free(path) as is_dead:
            if is_dead:
                removed += _remove_dead_run(path)
    return removed


def live_runs() -> int:
    def is_live(path: Path) -> bool:
        with locked_if_free(path) as is_dead:
            return not is_dead

    return sum(map(is_live, _leases()))


def _leases() -> list[Path]:
    return list(cache_folder("runs").glob(f"*{_SUFFIX}"))


def _place(runtime: str) -> list[str]:
    return [runtime, os.uname().nodename, os.environ.get("DOCKER_HOST", "") if runtime == "docker" else ""]


def _remove_dead_run(path: Path) -> int:
    """Remove what a dead run left, and return the number of its containers and processes.

    This acts only on the machine where it ran, since machines may share a cache without sharing its locks.
    """
    noted = path.read_text(encoding="utf-8")
    runtime = next((name for name in RUNTIMES if noted == json.dumps(_place(name))), None)
    # An empty lease means that its run ended as we looked, and that taking the lock made the file again.
    if not runtime and noted and time.time() - path.stat().st_mtime < _GIVE_UP_SECONDS:
        return 0
    remove_tree(path.with_suffix(""))
    for folder in Path(tempfile.gettempdir()).glob(f"{temporary_prefix(path.stem)}*"):
        remove_tree(folder)
    removed = open_runtime(runtime).remove_leftovers(path.stem) if runtime else 0
    path.unlink()
    return removed
