"""Prepare the data for the page's tables of kernels and shaders, which `assets/coverage.js` draws."""

from __future__ import annotations

from typing import Any

from orchestrator.gate.coverage import Row, Table, Tables
from orchestrator.support.text import percent
from orchestrator.terminal.coverage import headline, run_words

#: These limits keep the page quick to open. `proofmatrix coverage` has every row in full.
_MOST_ROWS = 20_000
_LONGEST_TEXT = 400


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
        "rows": [_row(row, values) for row in rows[:_MOST_ROWS]],
    }


def _row(row: Row, values: list[str]) -> dict[str, Any]:
    runs = map(row.best_run, values)
    stated = {
        "name": row.unit.name[:_LONGEST_TEXT],
        "file": row.unit.file,
        "sets": row.unit.sets,
        "required": row.required,
        "runs": [run and [run.slug, run.passed, run_words(run)] for run in runs] if row.runs else [],
        "share": "" if row.share is None else percent(row.share),
        "couldRunAt": row.unit.could_run_at,
        "command": row.command[:_LONGEST_TEXT],
        "test": row.test[:_LONGEST_TEXT],
    }
    return {key: value for key, value in stated.items() if value}
