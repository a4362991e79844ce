"""Drop the kept builds that no cell would use again."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from orchestrator.runtimes.build_path import BuildPath
from orchestrator.support.cache import cache_folder, content_key, kept_in, lock_file
from orchestrator.support.files import remove_tree, replace_file
from orchestrator.support.locks import locked, locked_if_free

# This limit clears the builds of projects that have gone, and of runs that were killed.
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600


def prune_builds(project: str, used: Mapping[str, str | None], planned: Collection[str]) -> None:
    """Remove a project's kept builds that no cell needs.

    `used` maps each cell to the key of the build that it has just used. `planned` holds the ids of all cells.
    """
    key = content_key("project", project)
    ledger = cache_folder("projects") / f"{key}.json"
    if not ledger.exists() and not any(used.values()):
        return
    with locked(lock_file(key)):
        earlier = _read(ledger)
        now = {cell: build for cell, build in {**earlier, **used}.items() if build and cell in planned}
        replace_file(ledger, json.dumps(now))
    superseded = set(earlier.values()) - set(now.values())
    for folder in kept_in("builds"):
        if folder.name in superseded or _is_long_unused(folder):
            with (
                locked_if_free(lock_file(folder.name)) as is_free,
                BuildPath(folder.name).unused() as is_unused,
            ):
                if is_free and is_unused:
                    remove_tree(folder)
    for kept_folders in filter(_is_long_unused, kept_in("keep") + kept_in("keep-private")):
        kept_folders.unlink(missing_ok=True)


def _is_long_unused(folder: Path) -> bool:
    return folder.exists() and time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS


def _read(ledger: Path) -> dict[str, str]:
    try:
        return dict(json.loads(ledger.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}
