"""Prepare the data for the page's tables of kernels and shaders, which `assets/coverage.js` draws."""

from __future__ import annotations

from typing import Any

from orchestrator.gate.coverage import Row, Table, Tables
from orchestrator.support.text import listed, percent
from orchestrator.terminal.coverage import headline, mutant_words, run_words
from orchestrator.terminal.grid import Grid, grids_of

#: These limits keep the page quick to open. `proofmatrix coverage` has every row in full.
_MOST_ROWS = 20_000
_LONGEST_TEXT = 400
_MOST_TESTS = 5


def coverage_data(tables: Tables) -> dict[str, Any]:
    return {"tables": [_table(table) for table in tables], "unreadable": sorted(tables.unreadable)}


def _table(table: Table) -> dict[str, Any]:
    rows, values = table.rows, table.values
    return {
        "suite": table.suite,
        "axis": table.axis,
        "noun": table.noun,
        "values": values,
        "headline": headline(table, rows),
        "leftOut": max(len(rows) - _MOST_ROWS, 0),
        "rows": [_row(row, values) for row in rows[:_MOST_ROWS] if not table.columns],
        "grids": [_grid(grid) for grid in grids_of(table)] if table.columns else [],
    }


def _grid(grid: Grid) -> dict[str, Any]:
    lines = []
    for name, line in grid.lines.items():
        places = [_place(grid, line[column]) if column in line else None for column in grid.columns]
        lines.append({"name": name, "places": places})
    return {"value": grid.value, "headline": grid.headline, "columns": grid.columns, "lines": lines}


def _place(grid: Grid, row: Row) -> dict[str, Any]:
    if run := row.best_run(grid.value):
        users = listed(run.tests, most=_MOST_TESTS)[:_LONGEST_TEXT]
        return {"slug": run.slug, "passed": run.passed, "count": len(run.tests), "users": users}
    return {"missing": row.required and not row.values and not row.is_accepted}


def _row(row: Row, values: list[str]) -> dict[str, Any]:
    runs = map(row.best_run, values)
    stated = {
        "name": row.unit.name[:_LONGEST_TEXT],
        "file": row.unit.file,
        "sets": row.unit.sets,
        "required": row.required,
        "runs": [run and [run.slug, run.passed, run_words(run)] for run in runs] if row.runs else [],
        "share": "" if row.share is None else percent(row.share),
        "mutants": mutant_words([row]),
        "couldRunAt": row.unit.could_run_at,
        "command": row.command[:_LONGEST_TEXT],
        "test": row.test[:_LONGEST_TEXT],
    }
    return {key: value for key, value in stated.items() if value}
