"""Work out which features and units a suite's fresh, passing cells must run between them, and did not."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from orchestrator.gate.coverage import Row, Table
from orchestrator.model import Cell, Waiver
from orchestrator.support.names import selects
from orchestrator.support.text import listed

UNCOVERED = "uncovered"
_MOST_NAMED = 10
_LEARN_AGAIN = "once it runs, `proofmatrix learn --replace` gives it a witness"
_LEAVE_OUT = (
    "only for code that need not run, such as a fallback that the compiler vectorised, "
    'put "!NAME" in must_run'
)


def unmet(table: Table) -> list[Row]:
    """Return what no passing cell ran, file by file, with a file's features before its units.

    What a failed cell requires counts too, since its build may hold code that no other build does.
    """
    rows = [row for row in table.required if not row.values]
    return sorted(rows, key=lambda row: (row.unit.file, not row.is_feature, row.unit.key, row.machine))


def excused(waiver: Waiver, cells: set[str], rows: Sequence[Row]) -> set[Row]:
    """Return the unmet rows that a waiver excuses. `cells` holds the ids of the suite's cells.

    Excusing a feature that never ran also excuses the units that need it.
    """
    if not waiver.features:
        return set(rows) if UNCOVERED in waiver.verdicts and cells <= waiver.covers else set()
    if cells.isdisjoint(waiver.covers):
        return set()
    named = {row for row in rows if selects(waiver.features, filter(None, (row.unit.name, row.unit.symbol)))}
    features = {(row.machine, row.unit.file, row.unit.name) for row in named if row.is_feature}
    return named | {row for row in rows if (row.machine, row.unit.file, *row.unit.sets[:1]) in features}


def explained(table: Table, rows: Sequence[Row], cells: Iterable[Cell]) -> Iterator[tuple[str, str]]:
    """Yield a reason and a remedy for each file's unmet features, and for its unmet units.

    `cells` are the suite's planned cells. What ran in a cell that did not pass is kept apart, since nothing
    is wrong with how it is reached.
    """
    planned = {cell.axes.get(table.axis, "") for cell in cells}

    def group_of(row: Row) -> tuple[str, bool, bool]:
        return row.unit.file, bool(row.runs), not row.is_feature

    for (_, has_run, are_units), members in groupby(sorted(rows, key=group_of), key=group_of):
        group = list(members)
        reason = _units_reason(table, group) if are_units else _features_reason(table, group)
        if has_run:
            ids = sorted({cell for row in group for cell in row.cells()})
            where = f"this code ran only in {listed(ids, most=_MOST_NAMED)}, which did not pass"
            yield f"{reason}\n{where}", f"get {listed(ids, 'or', most=_MOST_NAMED)} to pass"
        else:
            yield reason, _remedy(table, group, planned)


def _features_reason(table: Table, rows: Sequence[Row]) -> str:
    features = [row for row in table.required if row.is_feature]
    labels = []
    for row in rows:
        is_shared = any(each.unit.name == row.unit.name and each.machine != row.machine for each in features)
        labels.append(f"{row.unit.name} ({row.machine})" if is_shared and row.machine else row.unit.name)
    reason = f"no fresh, passing cell executed {', '.join(labels)}"
    if not (file := rows[0].unit.file):
        return reason
    reason += f" in {file}"
    if impossible := [row.unit.name for row in rows if not row.unit.could_run_at]:
        reason += f"\nno {table.axis} that proofmatrix knows can execute {', '.join(impossible)}"
    return reason


def _units_reason(table: Table, rows: Sequence[Row]) -> str:
    def described(row: Row) -> str:
        suited = row.unit.could_run_at[0] if row.unit.could_run_at else f"no {table.axis}"
        return f"{row.unit.name} ({'; '.join([*row.unit.sets[:1], f'{suited} can run it'])})"

    place = f" of {rows[0].unit.file}" if rows[0].unit.file else ""
    if len(rows) == 1:
        return f"no fresh, passing cell ran a {table.noun}{place}: {described(rows[0])}"
    names = ", ".join(row.unit.name for row in rows[:3]) + (", ..." if len(rows) > 3 else "")
    lines = [f"no fresh, passing cell ran {len(rows):,} {table.noun}s{place}: {names}"]
    lines += map(described, rows[:_MOST_NAMED])
    if len(rows) > _MOST_NAMED:
        lines.append(f"`proofmatrix coverage {shlex.quote(table.suite)}` lists them all")
    return "\n".join(lines)


def _remedy(table: Table, rows: Sequence[Row], planned: set[str]) -> str:
    names = list(dict.fromkeys(row.unit.name for row in rows))
    waiver = f"add a waiver with features = {json.dumps(names) if len(names) <= 3 else '[...]'}"
    if not (steps := list(_ways_to_run(table, rows, planned))):
        return waiver
    if rows[0].is_feature:
        return "; ".join([*steps, f"only for code that need not run, {waiver}"])
    return "; ".join([*steps, _LEARN_AGAIN, f"{_LEAVE_OUT}, or {waiver}"])


def _ways_to_run(table: Table, rows: Sequence[Row], planned: set[str]) -> Iterator[str]:
    """Yield advice for the axis values that suit the rows, starting with the values that have run."""
    by_value: dict[str, list[str]] = {}
    for row in rows:
        if row.unit.could_run_at:
            by_value.setdefault(row.unit.could_run_at[0], []).append(row.unit.name)
    code_at = {value: listed(names, most=2) for value, names in by_value.items()}
    if goals := [f"{value} runs {code}" for value, code in code_at.items() if value in table.judged_at]:
        yield f"fix the dispatcher or add a test, so that {table.axis} {', and '.join(goals)}"
    for value, code in code_at.items():
        if value in planned - table.judged_at:
            yield f"get a fresh result for {table.axis} {value}, which may run {code}"
        elif value not in table.judged_at:
            yield f"add {value} to the suite's {table.axis} values, and check that a test reaches {code}"
