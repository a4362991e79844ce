"""Tell a checkout whose ignored inputs were deleted from a fresh clone, which never had them.

A record is the same in any clone, so it cannot say this. A run leaves a mark beside the record instead, whose
name holds the checkout's path.
"""

from __future__ import annotations

from pathlib import Path

from orchestrator.results.store import Store
from orchestrator.support.cache import content_key


def note_present(store: Store, root: Path, ignored_digest: str) -> None:
    with store.replacing(_mark(root, ignored_digest)):
        pass


def were_present(store: Store, root: Path, ignored_digest: str) -> bool:
    return (store.folder / _mark(root, ignored_digest)).exists()


def _mark(root: Path, ignored_digest: str) -> str:
    return f".ignored-inputs/{content_key(str(root.resolve()), ignored_digest)}"
