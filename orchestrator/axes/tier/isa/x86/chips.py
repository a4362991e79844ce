"""The chips that a tier can name, and the ISA sets of each."""

from __future__ import annotations

import difflib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from orchestrator.errors import UsageError

_WIDTH_SUFFIX = re.compile(r"_(128N?|256|512|SCALAR|KOP[BWDQ]?)$")
_VECTOR_SET = re.compile(r"(AVX|AMX).*|SSE\d*|SSSE3|FMA|F16C|V?AES|V?PCLMULQDQ|GFNI|SHA(512)?|SM[34]")


@dataclass(frozen=True, kw_only=True, slots=True)
class Chip:
    flag: str
    name: str
    sets: frozenset[str]
    #: The vector sets that it has over the nearest ancestor with fewer.
    own_sets: frozenset[str]

    @property
    def vector_sets(self) -> frozenset[str]:
        return frozenset(filter(is_vector, self.sets))


def is_vector(isa_set: str) -> bool:
    return _VECTOR_SET.fullmatch(isa_set) is not None


def without_width(isa_set: str) -> str:
    """`AVX512_VNNI_512` is witnessed as `AVX512_VNNI`."""
    return _WIDTH_SUFFIX.sub("", isa_set)


@cache
def by_flag() -> Mapping[str, Chip]:
    """Every chip, older ones first within a line."""
    table = tomllib.loads(Path(__file__).with_name("chips.toml").read_text(encoding="utf-8"))
    chips: dict[str, Chip] = {}
    nothing = Chip(flag="", name="", sets=frozenset(), own_sets=frozenset())
    for flag, row in table.items():
        parent = chips[row["parent"]] if "parent" in row else nothing
        added = frozenset(row["adds"].split())
        sets = (parent.sets | added).difference(row.get("drops", "").split())
        own_sets = frozenset(filter(is_vector, added)) or parent.own_sets & sets
        chips[flag] = Chip(flag=flag, name=row["name"], sets=sets, own_sets=own_sets)
    return chips


@cache
def isa_sets() -> frozenset[str]:
    """Every set that some chip has."""
    return frozenset().union(*(chip.sets for chip in by_flag().values()))


def having(*sets: str) -> list[str]:
    """The flags of the chips that have any of these sets."""
    return [flag for flag, chip in by_flag().items() if not chip.sets.isdisjoint(sets)]


def parse_flag(value: str) -> str:
    flag = value.strip().removeprefix("-").lower()
    if flag not in by_flag():
        raise UsageError(f"unknown chip {value!r}", _hint_for(value))
    return flag


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _hint_for(value: str) -> str:
    wanted = _letters(value)
    for isa_set in sorted(isa_sets()):
        if _letters(isa_set) == wanted:
            return f"a tier is a chip, and {isa_set} is a witness; {having(isa_set)[0]} is a chip that has it"
    spellings = {_letters(word): chip for chip in by_flag().values() for word in (chip.flag, chip.name)}
    # What a compiler's -march calls Skylake Server is nearer to Skylake, which has no AVX-512.
    spellings["skylakeavx512"] = spellings["skylakex"] = by_flag()["skx"]
    if nearest := difflib.get_close_matches(wanted, spellings, n=1):
        chip = spellings[nearest[0]]
        return f"did you mean {chip.flag} ({chip.name})?"
    return f"choose from {', '.join(by_flag())}"
