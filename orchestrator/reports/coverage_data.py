"""Prepare the data for the page's tables of kernels and shaders, which `assets/coverage.js` draws."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from orchestrator.gate.coverage import Row, Table
from orchestrator.reports.faults import blocking_rows
from orchestrator.reports.listings import Listings
from orchestrator.reports.overview import Overview
from orchestrator.reports.sources import Sources
from orchestrator.support.text import listed, percent
from orchestrator.terminal.coverage import headline, mutant_words, run_words
from orchestrator.terminal.grid import Grid, grids_of

#: These limits keep the page quick to open. `proofmatrix coverage` has every row in full.
_MOST_ROWS = 20_000
_LONGEST_TEXT = 400
_MOST_TESTS = 5


def coverage_data(overview: Overview, sources: Sources | None) -> dict[str, Any]:
    listings = Listings(sources)
    blocks: dict[Row, list[tuple[str, str]]] = defaultdict(list)
    for needs in overview.needs:
        for kind, row, reason in blocking_rows(needs, overview.decision):
            blocks[row].append((kind, reason))
    tables = [_table(table, listings, blocks) for table in overview.coverage]
    return {"tables": tables, "files": listings.files, "unreadable": sorted(overview.coverage.unreadable)}


def _table(table: Table, listings: Listings, blocks: dict[Row, list[tuple[str, str]]]) -> dict[str, Any]:
    rows, values = table.rows, table.values
    shown = []
    for row in [] if table.columns else rows[:_MOST_ROWS]:
        stated = {
            **_row(row, values),
            "blocks": blocks.get(row),
            "listing": listings.of(table.suite, row, values),
        }
        shown.append({key: value for key, value in stated.items() if value})
    return {
        "suite": table.suite,
        "axis": table.axis,
        "noun": table.noun,
        "values": values,
        "headline": headline(table, rows),
        "leftOut": max(len(rows) - _MOST_ROWS, 0),
        "rows": shown,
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
    return {
        "name": row.unit.name[:_LONGEST_TEXT],
        "file": row.unit.file,
        "sets": row.unit.sets,
        "machine": row.machine,
        "required": row.required,
        "accepted": row.is_accepted,
        "runs": [run and [run.slug, run.passed, run_words(run)] for run in runs] if row.runs else [],
        "share": "" if row.share is None else percent(row.share),
        "mutants": mutant_words([row]),
        "fates": {kind: f"{m.fate} by {m.case}" if m.case else m.fate for kind, m in row.mutants.items()},
        "couldRunAt": row.unit.could_run_at,
        "command": row.command[:_LONGEST_TEXT],
        "test": row.test[:_LONGEST_TEXT],
    }
