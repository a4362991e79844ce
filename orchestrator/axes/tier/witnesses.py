"""Refuse, at load, witnesses that no run on a chip could satisfy."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.axes.tier.engines import bochs
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.isa.x86.chips import Chip
from orchestrator.axes.tier.isa.x86.mnemonics import is_mnemonic, sets_of
from orchestrator.axes.tier.wording import listed
from orchestrator.errors import SettingError
from orchestrator.model import Witness

#: For each kind of kernel: the sets that are made for it, best first, and those that it falls back on.
_KERNELS = {
    "int8": ("AMX_INT8 AVX512_VNNI_INT8 AVX512_VNNI AVX_VNNI_INT8 AVX_VNNI", "AVX512BW AVX2 SSSE3"),
    "int16": ("AVX512_VNNI_INT16 AVX_VNNI_INT16", "AVX512_VNNI AVX_VNNI AVX512BW AVX2 SSE2"),
    "fp16": ("AMX_FP16 AVX512_FP16 AVX_NE_CONVERT F16C", "AVX512F"),
    "bf16": ("AMX_BF16 AVX10_2_BF16 AVX512_BF16", "AVX_NE_CONVERT AVX512F FMA"),
}
_GENERAL_SETS = "AMX_TILE AVX512F AVX2 AVX SSE42 SSE4 SSSE3 SSE3 SSE2"


def check(chip: Chip, witnesses: Sequence[Witness]) -> None:
    forbidden = {witness.name for witness in witnesses if not witness.is_positive}
    for witness in witnesses:
        if witness.is_positive:
            _check_executable(chip, witness.name)
            _check_not_forbidden(chip, witness, forbidden)


def _check_executable(chip: Chip, name: str) -> None:
    sets = sets_of(name)
    if chip.sets.isdisjoint(sets):
        hint = "; ".join(filter(None, [f"{_chips_with(sets)} can", _instead(chip, sets)]))
        raise SettingError("witness", f"{chip.flag} cannot execute {name}", hint, item=name)


def _check_not_forbidden(chip: Chip, witness: Witness, forbidden: set[str]) -> None:
    sets = sets_of(witness.name) & chip.sets
    if witness.name in forbidden:
        against = [witness.name]
    elif sets <= forbidden and not any(map(is_mnemonic, sets)):
        against = sorted(sets)
    else:
        return
    zeros = listed([f"{name} == 0" for name in against])
    cause = f"on {chip.flag}, {witness} cannot hold together with {zeros}"
    raise SettingError("witness", cause, "remove one of them", item=witness.name)


def _chips_with(sets: frozenset[str]) -> str:
    """Where some of them can be run with no licence, those are the ones worth naming."""
    able = chips.having(*sets)
    return listed([flag for flag in able if flag in bochs.served_flags()] or able, most=4)


def _instead(chip: Chip, wanted: frozenset[str]) -> str:
    def best(sets: str) -> list[str]:
        return [isa_set for isa_set in sets.split() if isa_set in chip.sets][:2]

    if not any(map(chips.is_vector, wanted)):
        return ""
    for kind, (made_for_it, fallbacks) in _KERNELS.items():
        if not wanted.isdisjoint(made_for_it.split()) and (had := best(made_for_it) or best(fallbacks)[:1]):
            return f"on {chip.flag}, {kind} kernels use {listed(had, 'or')}"
    had = best(_GENERAL_SETS)
    return f"on {chip.flag}, vector code uses {listed(had, 'or')}" if had else ""
