"""`clean`: remove the images, containers and cached files that no live run needs."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import get_args

from orchestrator.errors import BrokenError
from orchestrator.runtimes import leases, open_runtime
from orchestrator.support.cache import Section, cache_root, kept_in
from orchestrator.support.files import remove_tree


def clean(*, images: bool, dry_run: bool) -> Iterator[str]:
    """Yield a few words on each thing that is removed."""
    if not dry_run and (swept := leases.sweep()):
        yield f"{swept} containers or processes of killed runs"
    if live := leases.live_runs():
        print(f"note: images and caches stay while a run uses them ({live} now)", file=sys.stderr)
    try:
        yield from open_runtime("docker").clean(images=images and not live, dry_run=dry_run)
    except BrokenError as error:
        print(f"note: images and containers stay, since {error.cause}", file=sys.stderr)
    # We ask again, because images take long to remove, and a run may have begun meanwhile.
    if not live and not leases.live_runs():
        yield from _clean_cache(dry_run=dry_run)


def _clean_cache(*, dry_run: bool) -> Iterator[str]:
    # The leases are kept: one that is still there waits for its container engine to come back.
    for section in get_args(Section):
        if section != "runs" and (ours := kept_in(section)):
            for path in () if dry_run else ours:
                if path.is_dir():
                    remove_tree(path)
                else:
                    path.unlink(missing_ok=True)
            yield f"{len(ours)} from the cache {cache_root() / section}"
