"""Collect the notes that the gate shows its reader without blocking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from orchestrator.errors import UsageError
from orchestrator.gate.coverage import Row, Table
from orchestrator.gate.lock import in_order
from orchestrator.gate.needs import SuiteNeeds
from orchestrator.gate.skipped import SkippedEverywhere
from orchestrator.gate.standing import Standing, State
from orchestrator.results import details
from orchestrator.support.text import listed, percent
from orchestrator.units import Coverage

#: A longer list of cells, units or values ends in `and N more`.
MOST_LISTED = 10
_list = partial(listed, most=MOST_LISTED)
_MOST_PARTLY_RUN = 3


class Notes:
    """Gathers the notes of the gated cells, which are added one at a time."""

    def __init__(self) -> None:
        self._cells: dict[str, list[str]] = defaultdict(list)
        #: For each suite and axis, the passing cells with the coverage that their records hold.
        self._passed: dict[tuple[str, str], list[tuple[Standing, Coverage]]] = defaultdict(list)
        self._skipped = SkippedEverywhere()

    def add(self, standing: Standing) -> None:
        if not (record := standing.fresh_record):
            return
        self._skipped.add(record)
        for note in dict.fromkeys(
            [*record.notes, *(note for each in record.evidence for note in each.notes)]
        ):
            self._cells[note].append(standing.id)
        for evidence in record.evidence if standing.state is State.PASSED else ():
            if evidence.coverage and evidence.coverage.detail:
                stub = replace(evidence.coverage, units=(), features=())
                self._passed[standing.suite, evidence.axis].append((replace(standing, record=None), stub))

    def lines(self, suites: Sequence[SuiteNeeds]) -> Iterator[str]:
        yield from (f"{note}: {_list(cells)}" for note, cells in self._cells.items())
        yield from self._skipped.lines()
        for needs in suites:
            for table in needs.tables:
                yield from _accepted(table, needs.lock_name)
                yield from self._partly_run(table, needs)
                if table.everywhere:
                    yield from _not_run_everywhere(table)

    def _partly_run(self, table: Table, needs: SuiteNeeds) -> Iterator[str]:
        """Name the required units that count as having run, although a tail or a branch of them never did."""
        rows = []
        for row in table.required:
            if needs.is_met(row) and not row.unit.incidental and (row.passed_share or 1) < 1:
                rows.append(row)
        if not rows:
            return
        rows.sort(key=lambda row: (row.passed_share, row.unit.name))
        shown = rows[:_MOST_PARTLY_RUN]
        places = self._places_not_run(table, shown)
        names = []
        for row in shown:
            where = listed(places.get((row.machine, row.unit.key), []), most=2)
            names.append(f"{row.unit.name} ({percent(row.passed_share or 0)}{where and f', not {where}'})")
        if rows[_MOST_PARTLY_RUN:]:
            names.append(f"{len(rows) - _MOST_PARTLY_RUN:,} more")
        yield (
            f"{table.suite}: the tests ran only part of {listed(names)}; "
            "`proofmatrix coverage --json` gives the rest as not_run, and a higher min_share blocks on it"
        )

    def _places_not_run(self, table: Table, rows: Sequence[Row]) -> dict[object, list[str]]:
        """Read the places from the files beside the records. The gate can do without those files."""
        names = {row.unit.name for row in rows}
        cells = {cell for row in rows for cell in row.cells()}
        in_full = Table(suite=table.suite, axis=table.axis)
        for standing, stub in self._passed[table.suite, table.axis]:
            if standing.id in cells:
                try:
                    coverage = details.load(stub, standing.record_folder)
                except UsageError:
                    return {}
                units = tuple(unit for unit in coverage.units if unit.name in names)
                in_full.add(standing, replace(coverage, units=units))
        return {(row.machine, row.unit.key): row.not_run() for row in in_full.rows}


def _accepted(table: Table, lock_name: str) -> Iterator[str]:
    if count := table.accepted:
        units = f"{count:,} {table.noun}{'s' * (count > 1)}"
        yield f"{table.suite}: {lock_name} accepts {units} that did not run, or ran too little"


def _not_run_everywhere(table: Table) -> Iterator[str]:
    values = table.passed_at
    by_values: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in sorted(table.rows, key=lambda row: row.unit.name):
        # The gate itself speaks of a required unit that never ran.
        if values - row.values and (row.values or not row.required):
            by_values[tuple(in_order(values - row.values))].append(row.unit.name)
    for missed, names in by_values.items():
        subject = f"{table.suite}: the {table.noun}{'s' * (len(names) > 1)} {_list(names)}"
        if ran := in_order(values.difference(missed)):
            yield f"{subject} ran only at {table.axis} {_list(ran)}, not at {_list(missed)}"
        else:
            yield f"{subject} never ran"
