"""Remove the images, containers and cached files that no active run needs, for `proofmatrix clean`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import get_args

from orchestrator.errors import BrokenError
from orchestrator.runtimes import leases, open_runtime
from orchestrator.support.cache import Section, cache_root, kept_in
from orchestrator.support.files import remove_tree


def clean(*, images: bool, dry_run: bool) -> Iterator[str]:
    """Remove what can be removed, and yield a short description of each thing."""
    if not dry_run and (swept := leases.sweep()):
        yield f"{swept} containers or processes that killed runs left behind"
    if live := leases.live_runs():
        print(
            f"note: images and caches are kept while a run uses them (active runs: {live})", file=sys.stderr
        )
    try:
        yield from open_runtime("docker").clean(images=images and not live, dry_run=dry_run)
    except BrokenError as error:
        print(f"note: images and containers were not removed, because {error.cause}", file=sys.stderr)
    # We ask again, because images take long to remove, and a run may have begun meanwhile.
    if not live and not leases.live_runs():
        yield from _clean_cache(dry_run=dry_run)


def _clean_cache(*, dry_run: bool) -> Iterator[str]:
    # The "runs" section is kept. A lease that is still there names containers that can be removed only once
    # their container engine is back.
    for section in get_args(Section):
        if section != "runs" and (ours := kept_in(section)):
            for path in () if dry_run else ours:
                if path.is_dir():
                    remove_tree(path)
                else:
                    path.unlink(missing_ok=True)
            yield (
                f"{len(ours)} {'entry' if len(ours) == 1 else 'entries'} from the cache "
                f"{cache_root() / section}"
            )
