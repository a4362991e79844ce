"""Collect the notes that the gate shows its reader without blocking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from orchestrator.gate.partly_run import PartlyRun
from orchestrator.gate.skipped import SkippedEverywhere
from orchestrator.gate.standing import Standing, State
from orchestrator.support.text import listed
from orchestrator.units import Coverage

#: A longer list of cells, units or values ends in `and N more`.
MOST_LISTED = 10
_list = partial(listed, most=MOST_LISTED)


@dataclass
class _RunsByValue:
    """The values of one axis at which a suite ran, and those at which each of its units did."""

    values: set[str] = field(default_factory=set)
    units: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, coverage: Coverage) -> None:
        self.values.update(coverage.values)
        for unit in coverage.units:
            self.units[unit.name].update(unit.ran_at)


class Notes:
    """Gathers the notes of the gated cells, which are added one at a time."""

    def __init__(self) -> None:
        self._cells: dict[str, list[str]] = defaultdict(list)
        self._runs: dict[tuple[str, str, str], _RunsByValue] = defaultdict(_RunsByValue)
        #: Whether any cell requires a unit to run, by suite and by the name of its units, such as `kernel`.
        self._requires_units: dict[tuple[str, str], bool] = defaultdict(bool)
        self._skipped = SkippedEverywhere()
        self._partly_run = PartlyRun()

    def add(self, standing: Standing) -> None:
        if not (record := standing.fresh_record):
            return
        self._skipped.add(record)
        for note in dict.fromkeys(
            [*record.notes, *(note for each in record.evidence for note in each.notes)]
        ):
            self._cells[note].append(standing.id)
        for evidence in record.evidence:
            if (coverage := evidence.coverage) and not coverage.everywhere:
                self._requires_units[standing.suite, coverage.noun] |= any(n.needs for n in evidence.needs)
        for evidence in record.evidence if standing.state is State.PASSED else ():
            self._partly_run.add(standing.suite, evidence)
            if (coverage := evidence.coverage) and coverage.everywhere:
                self._runs[standing.suite, evidence.axis, coverage.noun].add(coverage)

    def lines(self) -> Iterator[str]:
        yield from (f"{note}: {_list(cells)}" for note, cells in self._cells.items())
        yield from self._skipped.lines()
        yield from self._partly_run.lines()
        for (suite, noun), is_required in self._requires_units.items():
            if not is_required:
                yield (
                    f"{suite}: no {noun} is required to run, so the gate may pass with a dead one; "
                    'name your library in must_cover, and set must_run = ["*"]'
                )
        for (suite, axis, noun), runs in self._runs.items():
            by_values: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for name, values in sorted(runs.units.items()):
                if values != runs.values:
                    by_values[tuple(in_order(runs.values - values))].append(name)
            for missed, names in by_values.items():
                subject = f"the {noun}{'s' * (len(names) > 1)} {_list(names)}"
                if ran := in_order(runs.values.difference(missed)):
                    yield f"{suite}: {subject} ran only at {axis} {_list(ran)}, not at {_list(missed)}"
                else:
                    yield f"{suite}: {subject} never ran"


def in_order(values: set[str]) -> list[str]:
    """Sort values so that 8 comes before 16."""
    return sorted(values, key=lambda value: (len(value), value))
