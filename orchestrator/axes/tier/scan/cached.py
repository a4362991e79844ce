"""Remember what a file holds, since every cell of a suite asks about the same build."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

import msgspec

from orchestrator.axes.tier.scan.kernels import Contents
from orchestrator.model import Ask
from orchestrator.support.cache import cache_folder, content_key, lock_file
from orchestrator.support.files import digest_of, replace_file
from orchestrator.support.locks import locked

#: The cache keeps the scans of this many files, and drops those that were used longest ago.
_MOST_KEPT = 2000


def cached_contents(path: Path, label: str, debug: Path | None, ask: Ask) -> Contents:
    """Return the contents of a file with their source lines. Raises `UsageError` where it cannot be read."""
    key = content_key("scan", _version(), label, digest_of(path), debug and digest_of(debug))
    stored = cache_folder("scans") / f"{key}.json"
    # The cells of one suite end at about the same time, and only the first should do the work.
    with locked(lock_file(key)):
        with suppress(OSError, ValueError):
            contents = _parsed(stored.read_bytes())
            stored.touch()
            return contents
        contents, may_change = _scan(path, label, debug, ask)
        if not may_change:
            replace_file(stored, json.dumps(msgspec.to_builtins(contents)))
    _drop_the_oldest(stored.parent)
    return contents


def _scan(path: Path, label: str, debug: Path | None, ask: Ask) -> tuple[Contents, bool]:
    """Return the contents, and whether an image with other libraries may tell more."""
    # Imported here, since a decoder is slow to load.
    from orchestrator.axes.tier.scan.contents import contents_of
    from orchestrator.axes.tier.scan.stripped import how_to_name, is_static_and_stripped
    from orchestrator.axes.tier.scan.toolchain import without_toolchain

    debug_data = debug.read_bytes() if debug else b""
    contents = contents_of(path, label, ask_for=lambda _: ask, debug=debug_data, with_lines=True)
    if debug or all(kernel.function.symbols for kernel in contents.kernels):
        return contents, False
    is_static = bool(contents.identity) and is_static_and_stripped(path)
    if is_static:
        scan = partial(cached_contents, label="library.a", debug=None, ask=ask)
        contents = without_toolchain(contents, path, ask, scan)
    contents = replace(contents, problem=contents.problem or how_to_name(contents, path, label, ask))
    return contents, is_static and not contents.is_all_own


@lru_cache(maxsize=8)
def _parsed(stored: bytes) -> Contents:
    """Keep the last few, since parsing a large library's scan takes longer than many a cell."""
    return msgspec.convert(json.loads(stored), Contents)


@cache
def _version() -> str:
    """Return the digests of this axis's code and tables, so that any change to them makes a new scan."""
    files = (path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".toml"))
    return content_key(sorted(map(digest_of, files)))


@cache
def _drop_the_oldest(folder: Path) -> None:
    """Prune the cache, once in each process."""
    # Another run may be dropping the same files.
    with suppress(OSError):
        for path in sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-_MOST_KEPT]:
            path.unlink()
