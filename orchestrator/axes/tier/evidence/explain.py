"""Say which vector code a chip ran."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.axes.tier.emulators.histogram import Histogram
from orchestrator.axes.tier.isa import Chip
from orchestrator.support.text import listed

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
    """Return lines that list the chip's most telling vector sets and instructions among those counted."""
    sets = distinctive_sets(chip, seen)[:_SETS_SHOWN]
    if not sets:
        return "the code under test ran no vector instruction at all"
    mnemonics: dict[str, int] = {}
    for isa_set in sets:
        # A mnemonic that ran more often than the set did mostly ran in its scalar form.
        fitting = (row for row in seen.mnemonics.most_common() if row[1] <= seen.sets[isa_set])
        members = [row for row in fitting if seen.architecture.shows(row[0], isa_set)]
        mnemonics.update([row for row in members if row[0] not in mnemonics][:_MNEMONICS_PER_SET])
    lines = [f"the code under test ran {_with_counts({name: seen.sets[name] for name in sets})}"]
    if mnemonics:
        lines.append(f"its instructions included {_with_counts(mnemonics)}")
    if chip.own_sets.isdisjoint(sets):
        own_sets = listed(sorted(chip.own_sets - seen.architecture.preparing_sets), "or", most=6)
        lines.append(f"it ran none of the sets that {chip.flag} adds to older chips: {own_sets}")
    return "\n".join(lines)


def _with_counts(counts: Mapping[str, int]) -> str:
    """Return text such as `AVX2 (64 times) and FMA (once)`."""
    return listed([f"{name} ({'once' if n == 1 else f'{n} times'})" for name, n in counts.items()])
