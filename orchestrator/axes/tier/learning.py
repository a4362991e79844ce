"""Witnesses for a chip, from what it was seen to run."""

from __future__ import annotations

from collections.abc import Iterable

from orchestrator.axes.abilities import Lesson
from orchestrator.axes.tier import explain
from orchestrator.axes.tier.engines import libc
from orchestrator.axes.tier.histogram import from_counts
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.isa.x86.mnemonics import is_mnemonic
from orchestrator.axes.tier.wording import listed
from orchestrator.model import Evidence, Witness

_MOST = 3


def learn(chip: Chip, evidence: Evidence, suite_chips: Iterable[Chip]) -> Lesson:
    lower = [other for other in suite_chips if _is_lower(other, chip)]
    # The lowest chip has none to be set apart from, so it must show what its own generation brought.
    own = chip.vector_sets.difference(*(other.sets for other in lower)) if lower else chip.own_sets
    own -= (
        architecture_of(chip).ordinary_sets
        | architecture_of(chip).preparing_sets
        | (libc.OWN_SETS if libc.FACT in evidence.facts else frozenset())
    )
    ran = explain.distinctive_sets(chip, from_counts(evidence.counts, architecture_of(chip)))
    # A set that shares its name with a mnemonic cannot be asked for.
    chosen = [isa_set for isa_set in ran if isa_set in own and not is_mnemonic(isa_set)]
    if chosen:
        return Lesson(witnesses=tuple(map(Witness, chosen[:_MOST])))
    beside = f" that {listed([other.flag for other in lower], 'or')} cannot" if lower else ""
    why = f" ({libc.VARIABLE} was not ours, so what glibc can run does not count)"
    return Lesson(
        note=f"{chip.flag} ran nothing of its own{beside}{why if libc.FACT in evidence.facts else ''}"
    )


def _is_lower(other: Chip, chip: Chip) -> bool:
    # A set that Intel dropped again, such as VP2INTERSECT, does not lift a chip above later ones.
    lasting = chips.by_flag()["future"].vector_sets
    theirs, ours = other.vector_sets & lasting, chip.vector_sets & lasting
    order = list(chips.by_flag())
    return theirs < ours or (theirs == ours and order.index(other.flag) < order.index(chip.flag))
