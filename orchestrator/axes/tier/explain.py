"""Say which vector code a chip ran."""

from __future__ import annotations

from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.isa import Chip
from orchestrator.axes.tier.wording import counted, listed

_SETS_SHOWN = 4
_MNEMONICS_PER_SET = 3


def distinctive_sets(chip: Chip, seen: Histogram) -> list[str]:
    """Return the chip's vector sets that ran: its own first, then those that the fewest chips have."""

    def rank(isa_set: str) -> tuple[bool, int, bool, int, str]:
        # Moving tiles proves less than computing with them.
        only_moves = isa_set in seen.architecture.preparing_sets
        rarity = len(seen.architecture.having(isa_set))
        return isa_set not in chip.own_sets, rarity, only_moves, -seen.sets[isa_set], isa_set

    return sorted((isa_set for isa_set in chip.vector_sets if seen.sets[isa_set]), key=rank)


def what_ran(chip: Chip, seen: Histogram) -> str:
    sets = distinctive_sets(chip, seen)[:_SETS_SHOWN]
    if not sets:
        return f"{chip.flag} ran no vector instruction"
    mnemonics: dict[str, int] = {}
    for isa_set in sets:
        members = [row for row in seen.mnemonics.most_common() if seen.architecture.shows(row[0], isa_set)]
        mnemonics.update([row for row in members if row[0] not in mnemonics][:_MNEMONICS_PER_SET])
    text = f"{chip.flag} ran {counted((isa_set, seen.sets[isa_set]) for isa_set in sets)}"
    if mnemonics:
        text += f" ({counted(mnemonics.items())})"
    if chip.own_sets.isdisjoint(sets):
        own_sets = listed(sorted(chip.own_sets), "or", most=6)
        text += f", but none of the sets that distinguish this chip: {own_sets}"
    return text
