"""The vector instructions of one file, by ISA set."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.axes.tier.isa.x86.code import vector_instructions
from orchestrator.axes.tier.scan.elf import Region, regions_of
from orchestrator.axes.tier.scan.files import members_of


@dataclass(kw_only=True)
class Contents:
    path: Path
    #: ISA set -> function -> instructions. Code with no name is under "".
    sets: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: Places in known code where the decoder gave up.
    undecoded: int = 0


def contents_of(path: Path) -> Contents:
    contents = Contents(path=path)
    for member in members_of(path):
        for region in regions_of(member):
            found = vector_instructions(region)
            contents.undecoded += found.undecoded
            starts = sorted({*region.functions, *region.names})
            for (isa_set, at), count in found.counts.items():
                contents.sets[isa_set][_name_at(region, starts, at)] += count
    return contents


def _name_at(region: Region, starts: list[int], at: int) -> str:
    """In a stripped file the nearest name before a place is seldom its own, so the name must span it."""
    if not (index := bisect_right(starts, at)):
        return ""
    start = starts[index - 1]
    return region.names.get(start, "") if at < start + max(region.functions.get(start, 0), 1) else ""
