"""Read what the layer counted."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from pathlib import Path

FOLDER = "wave"
WITNESSES = ("dispatches", "subgroup_ops", "cooperative_matrix")
#: Dispatches with subgroup or matrix operations: what a cell needs by default.
EITHER = "subgroup_or_matrix"
_COUNT = re.compile(r"[0-9]{1,20}")

#: The device's identity and the size, which is 0 where the driver was free to choose -> the counts.
Tally = dict[tuple[str, int], Counter[str]]


class DamagedTally(Exception):
    pass


def read(evidence: Path) -> Tally:
    tally: Tally = defaultdict(Counter)
    for path in sorted(evidence.glob(f"{FOLDER}/*")):
        lines = path.read_text(errors="replace").replace("\0", " ").split("\n") if path.is_file() else []
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            identity, *fields = map(str.strip, line.split("\t"))
            if len(fields) != len(WITNESSES) + 2 or not all(map(_COUNT.fullmatch, fields)):
                raise DamagedTally(f"{FOLDER}/{path.name}:{number} is not a device and five numbers")
            size, *counts = map(int, fields)
            if counts[0]:
                tally[identity, size].update(dict(zip((*WITNESSES, EITHER), counts, strict=True)))
    return dict(tally)
