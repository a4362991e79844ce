"""Rank an architecture's ISA sets, and find the chip that suits a kernel. Both follow from its chips."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.isa import Architecture, Chip, architecture_of

_ON_NO_CHIP = 1000


@cache
def rank(architecture: Architecture, isa_set: str) -> tuple[int, bool, int]:
    """Return how high a set stands. The table has no dates, but an older chip has fewer vector sets.

    Of the sets that came with one chip, the one that fewer chips have stands higher.
    """
    if isa_set in architecture.ordinary_sets:
        return 0, False, 0
    sizes = [len(chip.vector_sets) for chip in architecture.chips().values() if isa_set in chip.sets]
    return min(sizes, default=_ON_NO_CHIP), isa_set not in architecture.preparing_sets, -len(sizes)


def best_chip(architecture: Architecture, sets: Iterable[str]) -> str:
    """Return the chip on which a dispatcher would pick a kernel, given its sets with the highest first.

    That is the oldest chip that has them, since a later one may have a better kernel. It is empty where no
    chip has the highest set.
    """
    wanted = tuple(sets)
    return _oldest_with(architecture, frozenset(wanted)) or _oldest_with(architecture, frozenset(wanted[:1]))


@cache
def _oldest_with(architecture: Architecture, sets: frozenset[str]) -> str:
    able = [chip for chip in architecture.chips().values() if sets <= chip.sets]
    return min(able, key=preference).flag if able else ""


def preference(chip: Chip) -> tuple[bool, int, bool]:
    """Return a sort key that puts chips which need no licensed emulator first, and then the older ones.

    Of chips with the same sets, the one that `init` proposes wins, since a matrix most likely has that one.
    """
    is_proposed = chip.flag in architecture_of(chip).source_signs
    return chip.flag not in emulators.free_flags(), len(chip.vector_sets), not is_proposed
