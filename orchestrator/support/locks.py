"""Provide file locks between threads and between runs. The kernel frees a lock when its holder dies."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

Waiting = Callable[[], AbstractContextManager[object]]

#: A pool sets this in its workers, so that a worker that has to wait gives up its place meanwhile.
step_aside: ContextVar[Waiting] = ContextVar("step_aside", default=nullcontext)


@contextmanager
def locked(path: Path, waiting: Waiting = nullcontext, *, shared: bool = False) -> Iterator[None]:
    """Hold the lock for the length of the block. Many may hold a `shared` lock at once.

    If someone else has it, the wait happens inside the context that `waiting` returns.
    """
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with _opened(path) as descriptor:
        if not _take(descriptor, kind):
            with step_aside.get()(), waiting():
                fcntl.flock(descriptor, kind)
        yield


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    with _opened(path) as descriptor:
        yield _take(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
