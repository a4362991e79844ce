"""Keep data in the cache under its own digest, so that the cells of one build share it."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from orchestrator.support.cache import cache_folder, kept_in
from orchestrator.support.files import replace_file

#: Each run first drops what was used longest ago, until this many bytes are left.
_MOST_BYTES = 512 << 20


def put(data: bytes) -> str:
    folder, digest = cache_folder("blobs"), hashlib.sha256(data).hexdigest()
    _make_room_once(folder)
    try:
        os.utime(folder / digest)
    except FileNotFoundError:
        replace_file(folder / digest, data)
    return digest


def get(digest: str) -> bytes:
    """Return what `put` kept. Raises `OSError` if it is gone or damaged."""
    path = cache_folder("blobs") / Path(digest).name
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != digest:
        path.unlink()
        raise OSError(f"{path} is damaged")
    return data


@cache
def _make_room_once(folder: Path) -> None:
    # Another run may be dropping the same files.
    with suppress(OSError):
        total = 0
        for path in sorted(kept_in("blobs"), key=os.path.getmtime, reverse=True):
            total += path.stat().st_size
            if total > _MOST_BYTES:
                path.unlink()
