"""Collect the notes that the gate shows its reader without blocking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from orchestrator.gate.coverage import Table, Tables
from orchestrator.gate.skipped import SkippedEverywhere
from orchestrator.gate.standing import Standing, State
from orchestrator.support.text import listed, percent

#: A longer list of cells, units or values ends in `and N more`.
MOST_LISTED = 10
_list = partial(listed, most=MOST_LISTED)
#: An untested tail usually leaves a kernel above this share, and a dead main loop leaves it below.
_ENOUGH = 2 / 3


class Notes:
    """Gathers the notes of the gated cells, which are added one at a time."""

    def __init__(self) -> None:
        self._cells: dict[str, list[str]] = defaultdict(list)
        self._passed = Tables(in_full=False)
        #: Whether any cell requires a unit to run, by suite and by the name of its units, such as `kernel`.
        self._requires_units: dict[tuple[str, str], bool] = defaultdict(bool)
        self._skipped = SkippedEverywhere()

    def add(self, standing: Standing) -> None:
        if not (record := standing.fresh_record):
            return
        self._skipped.add(record)
        for note in dict.fromkeys(
            [*record.notes, *(note for each in record.evidence for note in each.notes)]
        ):
            self._cells[note].append(standing.id)
        for evidence in record.evidence:
            if (coverage := evidence.coverage) and coverage.noun and not coverage.everywhere:
                self._requires_units[standing.suite, coverage.noun] |= any(u.required for u in coverage.units)
        if standing.state is State.PASSED:
            self._passed.add(standing)

    def lines(self) -> Iterator[str]:
        yield from (f"{note}: {_list(cells)}" for note, cells in self._cells.items())
        yield from self._skipped.lines()
        for table in self._passed.with_requirements():
            yield from _partly_run(table)
        for (suite, noun), is_required in self._requires_units.items():
            if not is_required:
                yield (
                    f"{suite}: no {noun} is required to run, so the gate may pass with a dead one; "
                    'name your library in must_cover, and set must_run = ["*"]'
                )
        for table in self._passed:
            if table.everywhere:
                yield from _not_run_everywhere(table)


def _partly_run(table: Table) -> Iterator[str]:
    """Name the required kernels that count as having run, although much of their code never did.

    A kernel that gets only tiny inputs runs the code before and after its main loop, and never the loop.
    """
    low = []
    for row in table.required:
        shares = [run.share for runs in row.runs.values() for run in runs if run.share is not None]
        if shares and max(shares) < _ENOUGH:
            low.append((max(shares), row.unit.name))
    if names := [f"{name} ({percent(share)})" for share, name in sorted(low)]:
        yield (
            f"{table.suite}: no cell ran even two thirds of the vector instructions of {_list(names)}; "
            "check that the tests' inputs reach the main loop"
        )


def _not_run_everywhere(table: Table) -> Iterator[str]:
    values = set(table.values)
    by_values: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in sorted(table.rows, key=lambda row: row.unit.name):
        if row.values != values:
            by_values[tuple(in_order(values - row.values))].append(row.unit.name)
    for missed, names in by_values.items():
        subject = f"{table.suite}: the {table.noun}{'s' * (len(names) > 1)} {_list(names)}"
        if ran := in_order(values.difference(missed)):
            yield f"{subject} ran only at {table.axis} {_list(ran)}, not at {_list(missed)}"
        else:
            yield f"{subject} never ran"


def in_order(values: set[str]) -> list[str]:
    """Sort values so that 8 comes before 16."""
    return sorted(values, key=lambda value: (len(value), value))
