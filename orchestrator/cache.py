"""The folder that outlasts runs, and the locks under which runs share what is in it."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from orchestrator.progress import Progress


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("PROOFMATRIX_CACHE") or platformdirs.user_cache_dir("proofmatrix")
    folder = Path(root, *parts).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def content_key(*parts: object) -> str:
    """A short name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@contextmanager
def only_maker(key: str, what: str, progress: Progress) -> Iterator[None]:
    """Hold the right to make the thing with this key, against other threads and other runs."""
    lock = FileLock(cache_folder("locks") / f"{key}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        with progress.doing(f"waiting for another run to finish {what}"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
