"""`proofmatrix clean`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import get_args

from orchestrator.errors import BrokenError, ExitCode, faults_of_the_machine
from orchestrator.runtimes import leases, open_runtime
from orchestrator.support.cache import Section, cache_root, kept_in
from orchestrator.support.files import remove_tree


@faults_of_the_machine("the cleaning")
def main(arguments: Namespace) -> ExitCode:
    verb = "would remove" if arguments.dry_run else "removed"
    count = 0
    for thing in _clean(images=not arguments.keep_images, dry_run=arguments.dry_run):
        count += 1
        print(f"{verb} {thing}", flush=True)
    if not count:
        print("nothing to remove")
    return ExitCode.OK


def _clean(*, images: bool, dry_run: bool) -> Iterator[str]:
    if not dry_run and (swept := leases.sweep()):
        yield f"{swept} containers or processes of killed runs"
    if live := leases.live_runs():
        print(f"note: images and caches stay while a run uses them ({live} now)", file=sys.stderr)
    try:
        yield from open_runtime("docker").clean(images=images and not live, dry_run=dry_run)
    except BrokenError as error:
        print(f"note: images and containers stay, since {error.cause}", file=sys.stderr)
    # Asked again: images take long to remove, and a run may have begun meanwhile.
    if not live and not leases.live_runs():
        yield from _clean_cache(dry_run=dry_run)


def _clean_cache(*, dry_run: bool) -> Iterator[str]:
    # Not the leases: one that is still there waits for its engine to come back.
    for section in get_args(Section):
        if section != "runs" and (ours := kept_in(section)):
            for path in () if dry_run else ours:
                if path.is_dir():
                    remove_tree(path)
                else:
                    path.unlink(missing_ok=True)
            yield f"{len(ours)} from the cache {cache_root() / section}"
