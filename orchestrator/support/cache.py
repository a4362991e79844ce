"""Manage the cache folder, which outlasts runs, and the locks under which runs share its contents."""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from orchestrator.support.locks import locked
from orchestrator.support.progress import Progress

Section = Literal[
    "blobs",
    "builds",
    "keep",
    "keep-private",
    "kits",
    "locks",
    "private",
    "projects",
    "runs",
    "scans",
    "tools",
]
_NAMED_BY_CONTENT = re.compile(r"(?:[0-9a-f]{24}|[0-9a-f]{64})(?:\.\w+)?")


def cache_root() -> Path:
    if named := os.environ.get("PROOFMATRIX_CACHE"):
        return Path(named).absolute()
    import platformdirs

    return platformdirs.user_cache_path("proofmatrix")


def cache_folder(section: Section, *parts: str) -> Path:
    folder = cache_root().joinpath(section, *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def kept_in(section: Section) -> list[Path]:
    """List our entries in a section of the cache.

    Only entries that are named by a hash are ours. `PROOFMATRIX_CACHE` may name a folder in which the user
    keeps `projects` or `builds` of their own.
    """
    folder = cache_root() / section
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in found if _NAMED_BY_CONTENT.fullmatch(path.name))


def content_key(*parts: object) -> str:
    """Return a short hash of the given JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def lock_file(key: str) -> Path:
    return cache_folder("locks") / f"{key}.lock"


def only_maker(key: str, what: str, progress: Progress) -> AbstractContextManager[None]:
    """Take the lock for making the thing with this key, so that no other thread or run makes it too."""
    return locked(lock_file(key), lambda: progress.doing(f"waiting for another run to finish {what}"))
