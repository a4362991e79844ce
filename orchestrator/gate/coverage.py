"""Tabulate kernels or shaders against the values of their axis, merged over a suite's fresh cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import add

from orchestrator.errors import UsageError
from orchestrator.gate.standing import Standing, State
from orchestrator.model import Evidence
from orchestrator.results import details
from orchestrator.units import Coverage, Unit


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one cell ran of a kernel or shader, at one axis value."""

    cell: str
    slug: str
    passed: bool
    #: The fraction of the unit's parts, such as vector instructions, that ran. It is None if that is unknown.
    share: float | None
    remark: str


@dataclass(kw_only=True)
class Build:
    """One compilation of a unit, with how often each of its parts ran in all the cells that had it."""

    hits: list[int]
    lines: Sequence[tuple[int, int]]
    sources: Sequence[str]


@dataclass(kw_only=True)
class Row:
    unit: Unit
    #: Whether the gate requires the unit to run.
    required: bool = False
    #: The unit's runs, by axis value.
    runs: dict[str, list[Run]] = field(default_factory=dict)
    #: The unit's builds, by their number of parts. Cells that were built with other flags hold other
    #: instructions.
    builds: dict[int, Build] = field(default_factory=dict)
    command: str = ""
    test: str = ""

    def cells(self, *, passed_only: bool = False) -> list[str]:
        runs = (run for runs in self.runs.values() for run in runs if run.passed or not passed_only)
        return list(dict.fromkeys(run.cell for run in runs))

    def best_run(self, value: str) -> Run | None:
        return max(self.runs.get(value, ()), key=lambda run: (run.passed, run.share or 0), default=None)

    @property
    def share(self) -> float | None:
        """Return the share of its parts that ran in some cell, where that is known."""
        shares = [_share(build.hits) for build in self.builds.values()]
        return max(shares) if shares and (any(shares) or not self.runs) else None


@dataclass(kw_only=True)
class Table:
    suite: str
    axis: str
    noun: str
    #: The position of each value in the matrix file.
    _ranks: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: Whether the table also has the units that never ran. Without `must_cover`, those are not known.
    lists_all: bool = False
    _rows: dict[tuple[str, str, tuple[str, ...]], Row] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        if all(value.isdecimal() for value in self._ranks):
            return sorted(self._ranks, key=int)
        return sorted(self._ranks, key=self._ranks.__getitem__)

    @property
    def rows(self) -> list[Row]:
        """Return the rows, with the units that never ran first, and then the least covered ones."""

        def place(row: Row) -> tuple[object, ...]:
            share = 1 if row.share is None or not row.runs else row.share
            return bool(row.runs), bool(row.cells(passed_only=True)), share, row.unit.file, row.unit.name

        return sorted(self._rows.values(), key=place)

    def add(self, standing: Standing, evidence: Evidence, coverage: Coverage) -> None:
        position = 1 + list(standing.axes).index(self.axis) if self.axis in standing.axes else 0
        for number, value in enumerate(coverage.values):
            self._ranks.setdefault(value, (standing.ranks[position] if standing.ranks else 0, number))
        self.lists_all |= coverage.everywhere or any(unit.size for unit in coverage.units)
        required = {(need.file, need.name) for need in evidence.needs if need.needs}
        for unit in coverage.units:
            row = self._rows.setdefault((unit.file, unit.name, unit.sets[:1]), Row(unit=unit))
            row.required |= (unit.file, unit.name) in required
            _add_parts(row, unit, coverage.sources)
            _add_runs(row, unit, standing)


def _share(hits: Sequence[int]) -> float:
    return 1 - hits.count(0) / len(hits)


def _add_parts(row: Row, unit: Unit, sources: Sequence[str]) -> None:
    if not unit.size:
        return
    build = row.builds.setdefault(unit.size, Build(hits=[0] * unit.size, lines=unit.lines, sources=sources))
    if len(unit.hits) == unit.size:
        build.hits = list(map(add, build.hits, unit.hits))


def _add_runs(row: Row, unit: Unit, standing: Standing) -> None:
    share = _share(unit.hits) if unit.hits else None
    passed = standing.state is State.PASSED
    run = Run(cell=standing.id, slug=standing.slug, passed=passed, share=share, remark=unit.remark)
    for value in unit.ran_at:
        row.runs.setdefault(value, []).append(run)
    if unit.ran_at and (not row.command or (unit.test and not row.test)):
        row.command, row.test = unit.command, unit.test


class Tables:
    """Builds one table for each suite and axis, from cells that are added one at a time."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], Table] = {}
        #: The error of each cell whose units could not be read, by the cell's id.
        self.unreadable: dict[str, UsageError] = {}

    def add(self, standing: Standing) -> None:
        for evidence in standing.fresh_record.evidence if standing.fresh_record else ():
            if evidence.coverage is None:
                continue
            try:
                coverage = details.load(evidence.coverage, standing.record_folder)
            except UsageError as error:
                self.unreadable[standing.id] = error
                continue
            table = Table(suite=standing.suite, axis=evidence.axis, noun=coverage.noun)
            self._tables.setdefault((standing.suite, evidence.axis), table).add(standing, evidence, coverage)

    def __iter__(self) -> Iterator[Table]:
        return (table for table in self._tables.values() if table.rows)
