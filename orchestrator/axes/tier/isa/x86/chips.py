"""Describe the chips that a tier can name, and the ISA sets that each has."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from orchestrator.axes.tier.isa.protocol import Chip

ARCHITECTURE = "amd64"
_WIDTH_SUFFIX = re.compile(r"_(128N?|256|512|SCALAR|KOP[BWDQ]?)$")
_VECTOR_SET = re.compile(r"(AVX|AMX).*|SSE\d*|SSE4A|SSSE3|FMA|F16C|V?AES|V?PCLMULQDQ|GFNI|SHA(512)?|SM[34]")


def is_vector(isa_set: str) -> bool:
    return _VECTOR_SET.fullmatch(isa_set) is not None


def without_width(isa_set: str) -> str:
    """Drop the vector width from a set's name: the witness for `AVX512_VNNI_512` is `AVX512_VNNI`."""
    return _WIDTH_SUFFIX.sub("", isa_set)


@cache
def by_flag() -> Mapping[str, Chip]:
    """Return every chip by its flag. Within a product line, older chips come first."""
    table = tomllib.loads(Path(__file__).with_name("chips.toml").read_text(encoding="utf-8"))
    chips: dict[str, Chip] = {}
    for flag, row in table.items():
        parent = chips.get(row.get("parent", ""))
        added = frozenset(row["adds"].split())
        sets = added.union(parent.sets if parent else ()).difference(row.get("drops", "").split())
        chips[flag] = Chip(
            flag=flag,
            name=row["name"],
            architecture=ARCHITECTURE,
            sets=sets,
            vector_sets=frozenset(filter(is_vector, sets)),
            own_sets=frozenset(filter(is_vector, added))
            or sets.intersection(parent.own_sets if parent else ()),
        )
    return chips


@cache
def isa_sets() -> frozenset[str]:
    """Return every ISA set that at least one chip has."""
    return frozenset().union(*(chip.sets for chip in by_flag().values()))


def having(*sets: str) -> list[str]:
    """Return the flags of the chips that have any of these sets."""
    return [flag for flag, chip in by_flag().items() if not chip.sets.isdisjoint(sets)]
