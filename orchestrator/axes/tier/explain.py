"""The reasons that a tier cell gives for not being green."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.launches import IllegalInstruction
from orchestrator.axes.tier.wording import counted, listed
from orchestrator.model import Witness

#: The first two are the baseline. Libraries configure and release tiles without computing on them.
PROVE_NOTHING = frozenset({"SSE", "SSE2", "AMX_TILE"})
_SETS_SHOWN = 4
_MNEMONICS_PER_SET = 3


def distinctive_sets(chip: Chip, seen: Histogram) -> list[str]:
    """The chip's vector sets that ran: its own first, and then those that the fewest chips have."""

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
        members = [
            row for row in seen.mnemonics.most_common() if isa_set in seen.architecture.sets_of(row[0])
        ]
        mnemonics.update([row for row in members if row[0] not in mnemonics][:_MNEMONICS_PER_SET])
    text = f"{chip.flag} ran {counted((isa_set, seen.sets[isa_set]) for isa_set in sets)}"
    if mnemonics:
        text += f" ({counted(mnemonics.items())})"
    if chip.own_sets.isdisjoint(sets):
        text += f", and none of what sets it apart: {listed(sorted(chip.own_sets), 'or', most=6)}"
    return text


def no_witness(suite: str, chip: Chip, stated: Sequence[Witness], seen: Histogram) -> str:
    lead = "`== 0` alone proves nothing" if stated else "no witness is stated"
    reason = f"{lead}; {what_ran(chip, seen)}"
    # A set that shares its name with a mnemonic cannot be asked for.
    architecture = seen.architecture
    forbidden = (
        architecture.ordinary_sets | architecture.preparing_sets | {witness.name for witness in stated}
    )
    sets = [
        name
        for name in distinctive_sets(chip, seen)
        if not architecture.is_mnemonic(name) and name not in forbidden
    ]
    # A lower chip's set would let the cell pass without the path that it is named after.
    if chip.own_sets.isdisjoint(sets):
        return f"{reason}; if that is as meant, state witness = []"
    key = suite if re.fullmatch(r"[A-Za-z0-9_-]+", suite) else json.dumps(suite)
    line = f"witness = {json.dumps([sets[0], *map(str, stated)])}"
    table = f'[suite.{key}.when."tier={chip.flag}"]'
    hint = f"if {sets[0]} is the path under test, `proofmatrix learn`, or add under {table}: {line}"
    return f"{reason}\nhint: {hint}"


def unmet(chip: Chip, witnesses: Sequence[Witness], seen: Histogram) -> str:
    sought = "; ".join(f"sought {witness}, saw {seen.count(witness.name)}" for witness in witnesses)
    return f"{sought}; {what_ran(chip, seen)}"


def illegal(chip: Chip, instructions: Sequence[IllegalInstruction]) -> str:
    first_of_each: dict[str, IllegalInstruction] = {}
    for instruction in instructions:
        first_of_each.setdefault(instruction.mnemonic, instruction)
    first, *others = first_of_each.values()
    place = f"{first.address} in {first.image}" if first.image else first.address
    name = f" {first.mnemonic}" if first.mnemonic else ""
    reason = f"illegal instruction{name} at {place}: {_why_illegal(chip, first.mnemonic)}"
    if others:
        reason += f"; also {listed([other.mnemonic or other.address for other in others], most=5)}"
    return reason


def _why_illegal(chip: Chip, mnemonic: str) -> str:
    architecture = architecture_of(chip)
    if mnemonic in architecture.traps:
        return f"the program's own trap (an assertion or unreachable code), not something that {chip} lacks"
    if not architecture.is_mnemonic(mnemonic):
        return f"{chip} cannot execute it"
    sets = architecture.sets_of(mnemonic)
    if lacking := listed(sorted(sets - chip.sets), "or"):
        form = "it" if chip.sets.isdisjoint(sets) else "this form"
        return f"{form} needs {lacking}, which {chip} lacks"
    return f"{chip} has {listed(sorted(sets))}, but {architecture.why_refused(chip, mnemonic)}"
