"""Group the kernels that a generator or a template made, so that a large library takes few lines."""

from __future__ import annotations

import re
from collections.abc import Iterable

from orchestrator.gate.coverage import Row

#: The members of a family differ from here on: `mul_10x4`, `gemm<16>`, `sum8`.
_VARYING = re.compile(r"(?<=_)\d|(?<=.<)|\d+$")
_FEWEST_MEMBERS = 4


def family_of(name: str) -> str:
    """Return a glob that matches the name and its like."""
    varying = _VARYING.search(name)
    return f"{name[: varying.start()]}*" if varying else name


def short_name(row: Row) -> str:
    """Return a name for a place where the file is named already. A nameless unit is then only an address."""
    return row.unit.name.removeprefix("" if row.unit.is_named else row.unit.file.rpartition("/")[2])


def in_families(rows: Iterable[Row]) -> list[tuple[str, list[Row]]]:
    """Return each family with its glob, and each other row by itself with its name, in the given order."""
    groups: dict[object, list[Row]] = {}
    for row in rows:
        stem = family_of(row.unit.name) if row.unit.is_named else ""
        state = bool(row.runs), row.is_accepted
        groups.setdefault((row.unit.file, row.machine, row.unit.sets[:1], stem, state), []).append(row)
    found = []
    for members in groups.values():
        if len(members) < _FEWEST_MEMBERS:
            found += [(short_name(row), [row]) for row in members]
        else:
            first = members[0].unit
            nameless = f"({' '.join(['nameless', *first.sets[:1]])})"
            found.append((family_of(first.name) if first.is_named else nameless, members))
    return found
