"""Refuse witnesses that no run on a chip could satisfy, as soon as the matrix is loaded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from orchestrator.axes.tier import emulators, isa
from orchestrator.axes.tier.isa import Chip
from orchestrator.errors import SettingError
from orchestrator.model import Witness
from orchestrator.support.text import listed


def check(chip: Chip, witnesses: Sequence[Witness]) -> None:
    for witness in witnesses:
        if witness.is_positive:
            _check_executable(chip, witness.name)
            forbidden = [
                each for each in witnesses if not each.is_positive and each.scope in ("", witness.scope)
            ]
            _check_not_forbidden(chip, witness, {each.name: each for each in forbidden})


def _check_executable(chip: Chip, name: str) -> None:
    architecture = isa.architecture_of(chip)
    if name not in architecture.witness_names:
        owners = [other.title for other in isa.architectures().values() if name in other.witness_names]
        hint = f'{name} belongs to {listed(owners)}; give each chip its own witness under when."tier=CHIP"'
    elif chip.sets.isdisjoint(sets := architecture.sets_of(name)):
        able = architecture.having(*sets)
        # Where some of them can be run with no licence, those are the ones worth naming.
        named = listed([flag for flag in able if flag in emulators.free_flags()] or able, most=4)
        hint = "; ".join(filter(None, [f"{named} can", architecture.alternatives(chip, sets)]))
    else:
        return
    raise SettingError("witness", f"{chip.flag} cannot execute {name}", hint, item=name)


def _check_not_forbidden(chip: Chip, witness: Witness, forbidden: Mapping[str, Witness]) -> None:
    architecture = isa.architecture_of(chip)
    sets = architecture.sets_of(witness.name) & chip.sets
    if witness.name in forbidden:
        against = [witness.name]
    elif sets <= forbidden.keys() and not any(map(architecture.is_mnemonic, sets)):
        against = sorted(sets)
    else:
        return
    zeros = listed([str(forbidden[name]) for name in against])
    cause = f"on {chip.flag}, {witness} cannot hold together with {zeros}"
    raise SettingError("witness", cause, "remove one of them", item=witness.name)
