"""The fewest chips that have some ISA sets between them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import combinations

from orchestrator.axes.tier.isa import Chip
from orchestrator.axes.tier.isa.x86 import chips


def fewest_chips(sets: Iterable[str], served: Collection[str]) -> list[str]:
    """Chips of `served` for all that they can reach, then others for the rest.

    One chip of the future has nearly every set, but a cell on it is of no use to someone who cannot run it.
    """
    wanted = frozenset(sets)
    table = chips.by_flag()
    free = _fewest(wanted, [chip for flag, chip in table.items() if flag in served])
    others = _fewest(wanted.difference(*(chip.sets for chip in free)), list(table.values()))
    return [flag for flag, chip in table.items() if chip in free or chip in others]


def _age(chip: Chip) -> tuple[int, int]:
    """The table has no dates; an older chip has fewer sets."""
    return len(chip.vector_sets), len(chip.sets)


def _fewest(wanted: frozenset[str], candidates: list[Chip]) -> tuple[Chip, ...]:
    oldest: dict[frozenset[str], Chip] = {}
    for chip in sorted(candidates, key=_age):
        oldest.setdefault(wanted & chip.sets, chip)
    reachable = frozenset[str]().union(*oldest)
    for size in range(len(oldest) + 1):
        enough = [
            tuple(oldest[part] for part in parts)
            for parts in combinations(oldest, size)
            if frozenset[str]().union(*parts) == reachable
        ]
        if enough:
            break
    return min(enough, key=lambda group: sorted(map(_age, group), reverse=True))
