"""Give each mutant of `try` a copy of the current folder, since a sabotaged program may write anything."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from orchestrator.errors import UsageError
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.host import HostRuntime
from orchestrator.support.cache import cache_root
from orchestrator.support.files import remove_tree

_MOST_GIB = 2


class InCopies(HostRuntime):
    """Uses a copy again after repairing it, since making one of a large folder takes far longer."""

    def __init__(self, original: Path, scratch: Path) -> None:
        super().__init__()
        self._original, self._scratch = original, scratch
        self._idle: list[Path] = []
        self._lock = threading.Lock()

    @contextmanager
    def sandbox(self, job: Job) -> Iterator[Any]:
        with self._lock:
            copy = self._idle.pop() if self._idle else Path(tempfile.mkdtemp(dir=self._scratch))
        _repair(copy, self._original)
        with ExitStack() as stack:
            stack.callback(self._idle.append, copy)
            with self._lock:
                self._in_place = copy
                sandbox = stack.enter_context(super().sandbox(job))
            yield sandbox

    def signature(self) -> object:
        """Return something that changes when a file of the original folder does."""
        states, waiting = {}, [self._original]
        while waiting:
            for entry in _to_copy(waiting.pop()).values():
                states[entry.path] = _state(entry)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
        return states


def require_small(folder: Path) -> None:
    size, waiting = 0, [folder]
    while waiting:
        for entry in _to_copy(waiting.pop()).values():
            size += entry.stat(follow_symlinks=False).st_size
            if entry.is_dir(follow_symlinks=False):
                waiting.append(Path(entry))
        if size > _MOST_GIB << 30:
            cause = f"--mutate copies the current folder, and {folder} holds more than {_MOST_GIB} GiB"
            hint = "run it in a smaller folder, and give absolute paths for what the command only reads"
            raise UsageError(cause, hint)


def _to_copy(folder: Path) -> dict[str, os.DirEntry[str]]:
    entries = {}
    # What we cannot read, the command cannot read either.
    with suppress(PermissionError):
        for entry in os.scandir(folder):
            if entry.is_dir(follow_symlinks=False):
                if entry.name != ".git" and Path(entry) != cache_root():
                    entries[entry.name] = entry
            elif entry.is_symlink() or entry.is_file():
                entries[entry.name] = entry
    return entries


def _repair(copy: Path, original: Path) -> None:
    wanted, intact = _to_copy(original), set()
    for entry in os.scandir(copy):
        if entry.name in wanted and _state(entry) == _state(wanted[entry.name]):
            intact.add(entry.name)
        elif entry.is_dir(follow_symlinks=False):
            remove_tree(Path(entry))
        else:
            Path(entry).unlink()
    for name, entry in wanted.items():
        if entry.is_dir(follow_symlinks=False):
            (copy / name).mkdir(exist_ok=True)
            _repair(copy / name, Path(entry))
        elif name not in intact:
            with suppress(PermissionError, FileNotFoundError):
                shutil.copy2(entry, copy / name, follow_symlinks=False)


def _state(entry: os.DirEntry[str]) -> tuple[int, ...]:
    """Return what a copy shares with its original until something writes to it."""
    if entry.is_dir(follow_symlinks=False):
        return ()
    status = entry.stat(follow_symlinks=False)
    return status.st_mode, status.st_size, status.st_mtime_ns
