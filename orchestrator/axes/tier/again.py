"""Keep what a later judgement of the same counts needs: the names in the files that ran, and the scans."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace

import msgspec

from orchestrator.axes.tier.coverage.files import Scanned
from orchestrator.axes.tier.coverage.keys import MUST_COVER
from orchestrator.axes.tier.emulators.launches import kept_folder
from orchestrator.axes.tier.scan.kernels import Contents
from orchestrator.model import Outcome
from orchestrator.support import blobs

#: This file of the evidence folder says where they are. They may be large, so they lie in the cache.
_INDEX = "cached.json"


class _Index(msgspec.Struct):
    kept: dict[str, str]
    scans: dict[str, str]
    seen: list[str]


def keep(outcome: Outcome) -> None:
    scanned = outcome.inspected.get(MUST_COVER, Scanned({}))
    if not isinstance(scanned, Scanned) or scanned.error:
        return
    index = _Index({}, {}, sorted(scanned.seen))
    # Without them, the cell only has to run again.
    with suppress(OSError):
        for path in kept_folder(outcome.evidence).glob("*"):
            index.kept[path.name] = blobs.put(path.read_bytes())
        for label, contents in scanned.files.items():
            index.scans[label] = blobs.put(json.dumps(msgspec.to_builtins(contents)).encode())
        (outcome.evidence / _INDEX).write_text(json.dumps(msgspec.to_builtins(index)))


def restored(outcome: Outcome) -> Outcome | None:
    """Put back what `keep` took. Return None if any of it is gone, as it is on another machine."""
    folder = kept_folder(outcome.evidence)
    try:
        index = msgspec.convert(json.loads((outcome.evidence / _INDEX).read_bytes()), _Index)
        scans = {}
        for label, digest in index.scans.items():
            scans[label] = msgspec.convert(json.loads(blobs.get(digest)), Contents)
        kept = {name: blobs.get(digest) for name, digest in index.kept.items() if "/" not in name}
        folder.mkdir(exist_ok=True)
        for name, data in kept.items():
            (folder / name).write_bytes(data)
    except (OSError, ValueError):
        return None
    return replace(outcome, inspected={MUST_COVER: Scanned(scans, seen=frozenset(index.seen))})
