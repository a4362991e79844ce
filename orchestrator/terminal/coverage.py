"""Present the coverage tables as text for people and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from orchestrator.gate.coverage import Row, Run, Table
from orchestrator.gate.families import in_families, short_name
from orchestrator.gate.mutants import tally, uniform, weaknesses
from orchestrator.support.text import listed, percent, visible
from orchestrator.terminal.grid import LEGEND, grids_of
from orchestrator.units import Fate

#: A longer name gets a line of its own, since it would push the other columns off the screen.
_WIDEST_NAME = 56
_WIDEST_COMMAND = 60


def run_words(run: Run) -> str:
    return run.remark or ("ran" if run.share is None else percent(run.share))


def headline(table: Table, rows: Sequence[Row]) -> str:
    never = sum(not row.runs for row in rows)
    total = f"{len(rows):,} {table.noun}{'s' * (len(rows) != 1)}"
    if table.columns:
        total = f"{len(rows):,} pairs of {table.noun} and type"
    if never:
        return f"{never:,} of {total} never ran" + (
            f"; {table.accepted:,} accepted" if table.accepted else ""
        )
    return f"{total} ran" + ("" if table.lists_all else "; must_cover would also list those that did not")


def mutant_words(rows: Sequence[Row]) -> str:
    """Return a few words for a table, such as `caught`, or `missed drop and nan; uniform`."""
    kinds: dict[Fate, dict[str, None]] = {fate: {} for fate in reversed(Fate)}
    for row in rows:
        for kind, mutant in row.mutants.items():
            kinds[mutant.fate][kind] = None
    caught = kinds.pop(Fate.CAUGHT)
    words = [f"{fate} {listed(list(found))}" for fate, found in kinds.items() if found]
    if caught and not words:
        words.append(Fate.CAUGHT)
    if any(row.uniform for row in rows):
        words.append("uniform")
    return "; ".join(words)


def mutant_lines(table: Table) -> list[str]:
    """Return the count of each fate, and then what to do about each weakness of the tests."""
    lines = [tally(table)]
    for weakness in (*weaknesses(table), *uniform(table.rows)):
        lines += [_one_line(weakness.reason), f"  hint: {weakness.remedy}"]
    return list(filter(None, lines))


def as_text(tables: Iterable[Table]) -> str:
    return "\n\n".join("\n".join(_table_lines(table)) for table in tables)


def _table_lines(table: Table) -> Iterator[str]:
    yield from _grid_lines(table) if table.columns else _list_lines(table)
    if any(not run.passed for row in table.rows for runs in row.runs.values() for run in runs):
        yield ""
        yield "A result in brackets is from a cell that did not pass, which the gate does not count."


def _grid_lines(table: Table) -> Iterator[str]:
    for grid in grids_of(table):
        yield f"{table.suite}, at {table.axis} {grid.value}: {grid.headline}"
        yield ""
        lines = [[table.noun, *grid.columns]]
        for name, line in grid.lines.items():
            lines.append([f"  {_one_line(name)}", *(grid.mark(line.get(each)) for each in grid.columns)])
        yield from _aligned(lines)
        yield ""
    yield LEGEND


def _list_lines(table: Table) -> Iterator[str]:
    rows = table.rows
    yield f"{table.suite}, by {table.axis}: {headline(table, rows)}"
    by_file: dict[str, list[list[str]]] = {}
    for name, members in in_families(rows):
        cells = _family_cells(name, members, table) if members[1:] else _cells(members[0], table)
        by_file.setdefault(members[0].unit.file, []).append(cells)
    for file, lines in by_file.items():
        headings = [_one_line(file) or table.noun, "needs", *table.values, "in all", "mutants", "reached by"]
        yield ""
        yield from _aligned([headings, *lines])
    if about_mutants := mutant_lines(table):
        yield ""
        yield from about_mutants
    if len(rows) > sum(map(len, by_file.values())):
        yield ""
        yield "A family's row says how many of its members ran. --json lists each of them."


def _family_cells(name: str, members: Sequence[Row], table: Table) -> list[str]:
    *_, total, _, reached = first = _cells(members[0], table)
    marks = []
    for value in table.values:
        runs = [run for row in members if (run := row.best_run(value))]
        mark = f"{len(runs):,} ran"
        marks.append("-" if not runs else mark if any(run.passed for run in runs) else f"({mark})")
    if members[0].runs and (shares := [row.share for row in members if row.share is not None]):
        total = "-".join(dict.fromkeys([percent(min(shares)), percent(max(shares))]))
    return [
        _one_line(f"  {name} ({len(members):,})"),
        first[1],
        *marks,
        total,
        mutant_words(members),
        reached,
    ]


def _cells(row: Row, table: Table) -> list[str]:
    runs = [row.best_run(value) for value in table.values]
    marks = ["-" if run is None else run_words(run) if run.passed else f"({run_words(run)})" for run in runs]
    if row.runs:
        total = "" if row.share is None else percent(row.share)
        reached = row.test or _shortened(row.command)
    else:
        total = "accepted" if row.is_accepted else "never"
        reached = f"none; {row.unit.could_run_at[0]} can run it" if row.unit.could_run_at else "none"
    cells = [f"  {short_name(row)}", "".join(row.unit.sets[:1]), *marks, total, mutant_words([row]), reached]
    return list(map(_one_line, cells))


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    # A column with nothing under its heading is left out.
    kept = [n for n in range(len(rows[0])) if any(row[n] for row in rows[1:])]
    rows = [[row[n] for n in kept] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[0] = max((len(name) for name, *_ in rows if len(name) <= _WIDEST_NAME), default=2)
    for name, *rest in rows:
        if len(name) > widths[0]:
            yield name
            name = ""
        yield "  ".join(text.ljust(width) for text, width in zip([name, *rest], widths, strict=True)).rstrip()


def _shortened(command: str) -> str:
    return command if len(command) <= _WIDEST_COMMAND else f"{command[: _WIDEST_COMMAND - 3]}..."


def _one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def as_json(tables: Iterable[Table]) -> list[dict[str, Any]]:
    return [_row_object(table, row) | _grid_keys(table, row) for table in tables for row in table.rows]


def _grid_keys(table: Table, row: Row) -> dict[str, Any]:
    if not table.columns:
        return {}
    return {
        "allowed_at": [value for value in table.values if value in row.listed_at],
        "used_by": sorted({test for runs in row.runs.values() for run in runs for test in run.tests}),
    }


def _row_object(table: Table, row: Row) -> dict[str, Any]:
    return {
        "suite": table.suite,
        "axis": table.axis,
        "file": row.unit.file,
        "function": row.unit.name,
        "symbol": row.unit.symbol or row.unit.name,
        "sets": row.unit.sets,
        "required": row.required,
        "accepted": row.is_accepted,
        "ran_in": row.cells(),
        "passed_in": row.cells(passed_only=True),
        "ran_at": [value for value in table.values if value in row.runs],
        "could_run_at": row.unit.could_run_at,
        "share": None if row.share is None else round(row.share, 4),
        "not_run": row.not_run(),
        "mutants": {kind: mutant.fate for kind, mutant in row.mutants.items()},
        "uniform": bool(row.uniform),
        "command": row.command,
        "test": row.test,
    }
