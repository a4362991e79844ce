"""Present the result of `proofmatrix try`, in which axis values that behaved alike share a row."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any

from orchestrator.gate.coverage import Row, Table
from orchestrator.gate.families import in_families
from orchestrator.model import Record, Trip, Verdict
from orchestrator.support.text import listed, visible
from orchestrator.terminal import coverage
from orchestrator.terminal.plain import further_line

_KERNELS_IN_A_ROW, _DEAD_KERNELS_SHOWN, _TRIPS_SHOWN, _OUTPUT_LINES = 4, 15, 5, 10
_WIDEST_COLUMN = 40
_HOW_TO_KEEP = "To keep this result, put these lines in matrix.toml, and add your own `apt` and `build`:"


@dataclass(frozen=True, kw_only=True)
class Trial:
    #: The record of each axis value, in the order in which they are shown.
    records: Mapping[str, Record]
    table: Table
    #: The text of a matrix that would keep the result. It is empty if nothing ran.
    matrix: str
    #: Why some mutants have no result. It is None if none was asked for.
    mutant_faults: Sequence[str] | None = None


def alike(trial: Trial) -> list[list[str]]:
    """Group the values that had the same verdict, for the same cause, and ran the same kernels."""
    groups: dict[object, list[str]] = {}
    rows = trial.table.rows
    for value, record in trial.records.items():
        # A reason names the value, and its title in brackets.
        cause = re.sub(rf"\b{re.escape(value)}\b.*", "", record.reason.partition("\n")[0])
        trips = frozenset(trip.headline for trip in _trips(record))
        key = record.verdict, cause, trips, frozenset(_ran_at(value, rows))
        groups.setdefault(key, []).append(value)
    return list(groups.values())


def as_text(trial: Trial) -> str:
    groups = alike(trial)
    parts = []
    for first, *_ in groups:
        if trial.records[first].verdict is not Verdict.PASSED:
            parts.append("\n".join(_explanation(first, trial.records[first])))
    parts += ["\n".join(_table(trial, groups)), "\n".join(_ran_nowhere(trial.table))]
    if trial.mutant_faults is not None:
        parts.append("\n".join(_mutants(trial.table, trial.mutant_faults)))
    if trial.matrix:
        parts += [_HOW_TO_KEEP, trial.matrix]
    return "\n\n".join(filter(None, parts))


def as_json(trial: Trial) -> dict[str, Any]:
    rows, results = trial.table.rows, []
    for value, record in trial.records.items():
        results.append(
            {
                trial.table.axis: value,
                "verdict": record.verdict,
                "reason": record.reason,
                "kernels": [row.unit.name for row in _ran_at(value, rows)],
                "trips": list(map(asdict, _trips(record))),
                "output": record.log_tail,
            }
        )
    return {
        "results": results,
        "kernels": coverage.as_json([trial.table]),
        "mutant_errors": trial.mutant_faults or [],
        "matrix": trial.matrix,
    }


def _ran_at(value: str, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if value in row.runs]


def _trips(record: Record) -> list[Trip]:
    return [trip for found in record.evidence for trip in found.trips]


def _explanation(value: str, record: Record) -> Iterator[str]:
    first, *rest = visible(record.reason).split("\n")
    yield f"{value}: {first}"
    yield from map(further_line, rest)
    trips = _trips(record)
    for trip in trips[:_TRIPS_SHOWN]:
        report = trip.report_with(f"add --checks {shlex.quote(trip.excuse)}")
        yield from (f"  | {line}" for line in visible(report).split("\n"))
    if trips[_TRIPS_SHOWN:]:
        yield f"  and {len(trips) - _TRIPS_SHOWN} more findings, which --json lists"
    yield from (f"  | {line}" for line in visible(record.log_tail).splitlines()[-_OUTPUT_LINES:])


def _problem(record: Record) -> str:
    for found in record.evidence:
        if found.verdict is not Verdict.PASSED:
            return found.summary
    return record.reason.partition("\n")[0]


def _kernel_names(rows: Sequence[Row]) -> list[str]:
    counts = Counter[str]()
    for name, members in in_families(rows):
        # The arguments of a C++ template would fill the column.
        counts[re.sub(r"(?<=\w)<.*>", "<...>", name)] += len(members)
    return [f"{name} ({count:,})" if count > 1 else name for name, count in counts.items()]


def _table(trial: Trial, groups: Sequence[Sequence[str]]) -> Iterator[str]:
    # The kernels that ran on the fewest values come first, since they tell the rows apart.
    rows = sorted(trial.table.rows, key=lambda row: (len(row.runs), row.unit.name))
    texts = [[trial.table.axis, "verdict", "kernels that ran", "problem"]]
    for group in groups:
        record, names = trial.records[group[0]], _kernel_names(_ran_at(group[0], rows))
        kernels = listed(names, most=_KERNELS_IN_A_ROW) if names else "none"
        texts.append([" ".join(group), record.verdict, kernels, _problem(record)])
    if not any(problem for *_, problem in texts[1:]):
        texts[0][-1] = ""
    lines: list[Sequence[str]] = []
    for row in texts:
        lines += zip_longest(*map(_wrapped, row), fillvalue="")
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(map(str.ljust, line, widths)).rstrip()


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(visible(text), _WIDEST_COLUMN, break_long_words=False, break_on_hyphens=False)


def _ran_nowhere(table: Table) -> Iterator[str]:
    rows = table.rows
    dead = [row for row in rows if not row.runs]
    if not dead:
        return
    yield coverage.headline(table, rows)
    families, file = in_families(dead), None
    for name, (first, *others) in families[:_DEAD_KERNELS_SHOWN]:
        unit, count = first.unit, f" and {len(others):,} like it" if others else ""
        if unit.file != file:
            file = unit.file
            yield visible(f"  in {file}:")
        able = f"; {unit.could_run_at[0]} can run it" if unit.could_run_at else ""
        yield visible(f"    {name}{count} ({unit.sets[0]}{able})")
    if families[_DEAD_KERNELS_SHOWN:]:
        left = sum(len(members) for _, members in families[_DEAD_KERNELS_SHOWN:])
        yield f"  and {left:,} more, which --json lists"


def _mutants(table: Table, faults: Sequence[str]) -> Iterator[str]:
    yield from coverage.mutant_lines(table)
    if faults:
        yield visible(f"error: {faults[0]}")
    elif not any(row.mutants for row in table.rows):
        yield "no mutant was tried, since the command passed with no kernel that can be sabotaged"
    if faults[1:]:
        yield f"mutants with no result: {len(faults)}, which --json lists"
