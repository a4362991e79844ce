"""Make chips with something taken away, such as `skx+no-avx512bw` or `spr+os-no-amx`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from orchestrator.axes.tier.isa.protocol import Chip
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.errors import UsageError, suggest
from orchestrator.support.tools import read_table

#: The registers that an operating system can leave out of XCR0, each with the set that first needs them.
_SET_BY_STATE = {"os-no-avx": "AVX", "os-no-avx512": "AVX512F", "os-no-amx": "AMX_TILE"}


class _Feature(NamedTuple):
    #: Its name in /proc/cpuinfo. It is empty for a set that has no bit of its own in CPUID.
    linux_name: str
    needs: frozenset[str]


def with_modifiers(chip: Chip, words: Sequence[str]) -> Chip:
    removed = dict(sorted(_parse(word, chip) for word in words))
    sets = chip.sets - _with_dependents(removed.values())
    vector_sets = chip.vector_sets & sets
    return replace(
        chip,
        flag="+".join([chip.flag, *removed]),
        name=f"{chip.name} {' and '.join(_describe(word, name) for word, name in removed.items())}",
        sets=sets,
        vector_sets=vector_sets,
        own_sets=chip.own_sets & sets or _nearest_whole_chip(vector_sets).own_sets,
    )


def _parse(word: str, chip: Chip) -> tuple[str, str]:
    """Return a modifier's canonical spelling, and the set that it takes away."""
    spelling, isa_set = _spellings().get(_letters(word), ("", ""))
    if not spelling:
        known = (spelling for spelling, isa_set in _spellings().values() if isa_set in chip.sets)
        otherwise = f"write +no-SET, such as +no-avx2, or one of +{', +'.join(_SET_BY_STATE)}"
        raise UsageError(f"{chip} does not take +{word}", suggest(word, known, otherwise))
    if isa_set not in chip.sets:
        raise UsageError(f"{chip} has no {isa_set} to take away", f"remove +{word}")
    return spelling, isa_set


def _describe(word: str, isa_set: str) -> str:
    return (
        f"with {isa_set} in CPUID but turned off in XCR0" if word in _SET_BY_STATE else f"without {isa_set}"
    )


def _with_dependents(sets: Iterable[str]) -> set[str]:
    gone = set(sets)
    while more := {name for name, feature in _features().items() if feature.needs & gone} - gone:
        gone |= more
    return gone


def _nearest_whole_chip(vector_sets: frozenset[str]) -> Chip:
    fitting = (chip for chip in chips.by_flag().values() if chip.vector_sets <= vector_sets)
    return max(fitting, key=lambda chip: len(chip.vector_sets))


@cache
def _spellings() -> Mapping[str, tuple[str, str]]:
    """Map the letters of each accepted modifier to its canonical spelling and its set."""
    found = {_letters(word): (word, isa_set) for word, isa_set in _SET_BY_STATE.items()}
    for isa_set, feature in _features().items():
        for name in (feature.linux_name, isa_set) if feature.linux_name else ():
            found[_letters(f"no-{name}")] = (f"no-{isa_set.lower()}", isa_set)
    return found


@cache
def _features() -> Mapping[str, _Feature]:
    """Read the table by which the emulator takes sets away, so that the two cannot disagree."""
    return {
        row["set"]: _Feature(row["flag"].strip("-"), frozenset(row["needs"].split()))
        for row in read_table("translator/chip/features.tsv")
        if row["set"] != "-"
    }


def _letters(word: str) -> str:
    return re.sub(r"[-_.]", "", word.lower())
