"""List what can be taken away from an x86 chip, as in `skx+no-avx512bw` or `spr+os-no-amx`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from orchestrator.axes.tier.isa.modifiers import Modifier, Modifiers
from orchestrator.axes.tier.isa.protocol import Chip
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.support.tools import read_table

#: The registers that an operating system can leave out of XCR0, each with the set that first needs them.
_SET_BY_STATE = {"os-no-avx": "AVX", "os-no-avx512": "AVX512F", "os-no-amx": "AMX_TILE"}


def with_modifiers(chip: Chip, words: Sequence[str]) -> Chip:
    return _modifiers().apply(chip, words)


@cache
def _modifiers() -> Modifiers:
    """Read the table by which the emulator takes sets away, so that the two cannot disagree."""
    known = [
        Modifier(spelling=word, meaning=f"with {name} in CPUID but turned off in XCR0", isa_set=name)
        for word, name in _SET_BY_STATE.items()
    ]
    needs = {}
    for row in read_table("translator/chip/features.tsv"):
        name, flag = row["set"], row["flag"].strip("-")
        needs[name] = frozenset(row["needs"].split())
        # A set with no flag in /proc/cpuinfo has no bit of its own in CPUID.
        if name != "-" and flag:
            spelling = f"no-{name.lower()}"
            known.append(
                Modifier(spelling=spelling, meaning=f"without {name}", isa_set=name, alias=f"no-{flag}")
            )
    needs.pop("-", None)
    advice = f"write +no-SET, such as +no-avx2, or one of +{', +'.join(_SET_BY_STATE)}"
    return Modifiers(known=known, needs=needs, whole_chips=list(chips.by_flag().values()), advice=advice)
