"""Collect the notes that the gate shows its reader without blocking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.gate.skipped import SkippedEverywhere
from orchestrator.gate.standing import Standing, State
from orchestrator.units import Coverage

_MOST_LISTED = 10


def listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


@dataclass
class _Spread:
    """The values of one axis at which a suite ran, and those at which each of its units did."""

    values: set[str] = field(default_factory=set)
    units: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, coverage: Coverage) -> None:
        self.values.update(coverage.values)
        for unit in coverage.units:
            self.units[unit.name].update(unit.ran_at)


class Notes:
    """Gathers the notes of the gated cells as they stream by."""

    def __init__(self) -> None:
        self._cells: dict[str, list[str]] = defaultdict(list)
        self._spreads: dict[tuple[str, str, str], _Spread] = defaultdict(_Spread)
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
            if (coverage := evidence.coverage) and coverage.everywhere:
                self._spreads[standing.suite, evidence.axis, coverage.noun].add(coverage)

    def lines(self) -> Iterator[str]:
        yield from (f"{note}: {listed(cells)}" for note, cells in self._cells.items())
        yield from self._skipped.lines()
        for (suite, axis, noun), spread in self._spreads.items():
            by_values: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for name, values in sorted(spread.units.items()):
                if values != spread.values:
                    by_values[tuple(in_order(spread.values - values))].append(name)
            for missed, names in by_values.items():
                subject = f"the {noun}{'s' * (len(names) > 1)} {listed(names)}"
                if ran := in_order(spread.values.difference(missed)):
                    yield f"{suite}: {subject} ran only at {axis} {listed(ran)}, not at {listed(missed)}"
                else:
                    yield f"{suite}: {subject} never ran"


def in_order(values: set[str]) -> list[str]:
    """Sort values so that 8 comes before 16."""
    return sorted(values, key=lambda value: (len(value), value))
