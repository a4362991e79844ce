"""Identify a submodule by its commit and its local changes.

That way, a clone that has not checked it out computes the same digest.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.inputs.files import identify, walk
from orchestrator.inputs.git import SUBMODULE_MODE, Checkout


@dataclass(frozen=True)
class Submodule:
    """The state of one submodule. Its paths are relative to the project's root."""

    #: This has the form `MODE COMMIT`.
    identity: str
    #: This maps each present file to its `MODE HASH`, including the files of nested submodules.
    files: dict[str, str]
    #: This maps each changed path to what is there instead of what the commit holds. The path of a nested
    #: submodule ends in `/`.
    changes: dict[str, str]
    #: This submodule, or those nested in it, that are not checked out.
    absent: tuple[str, ...]


def read_submodule(root: Path, path: str, recorded: str) -> Submodule:
    """Read a submodule's state. If it is not checked out, the commit `recorded` stands for it."""
    folder = root / path
    checkout = Checkout.open(folder) if os.path.lexists(folder / ".git") else None
    if checkout is None:
        # The folder is usually empty. Any file that does lie there belongs to no commit.
        found = {name: identify(folder / name) for name in walk(folder, lambda _: True)}
        files = _below(path, found)
        return Submodule(f"{SUBMODULE_MODE} {recorded}", files, dict(files), () if files else (path,))

    head = checkout.head()
    committed = _below(path, checkout.tree(head)) if head else {}
    doubted = [name for name, known in checkout.files.items() if known is None]
    files = _below(path, checkout.files | checkout.identify(doubted))
    changes = {name: now for name, now in files.items() if committed.pop(name, None) != now}
    absent: tuple[str, ...] = ()
    for name, commit in _below(path, checkout.submodules).items():
        nested = read_submodule(root, name, commit)
        absent += nested.absent
        files |= nested.files
        changes |= nested.changes
        if committed.pop(name, None) != nested.identity:
            changes[f"{name}/"] = nested.identity
    changes |= {
        f"{name}/" if was.startswith(SUBMODULE_MODE) else name: "deleted" for name, was in committed.items()
    }
    return Submodule(f"{SUBMODULE_MODE} {head}", files, changes, absent)


def _below(folder: str, entries: Mapping[str, str | None]) -> dict[str, str]:
    return {f"{folder}/{name}": value for name, value in entries.items() if value is not None}
