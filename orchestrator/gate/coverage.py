"""Merge units over a suite's fresh cells. The gate, its notes and the coverage tables all read this merge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import add

from orchestrator.errors import UsageError
from orchestrator.gate.standing import Standing, State
from orchestrator.results import details
from orchestrator.units import Coverage, Unit, share_of


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one cell ran of a unit, at one axis value."""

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


@dataclass(kw_only=True, eq=False)
class Row:
    """One unit of one machine, over all the cells that saw it."""

    unit: Unit
    machine: str = ""
    #: Whether it is a feature, such as an instruction set, and not a piece of code.
    is_feature: bool = False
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

    @property
    def values(self) -> set[str]:
        """Return the axis values at which a passing cell ran it."""
        return {value for value, runs in self.runs.items() if any(run.passed for run in runs)}

    def best_run(self, value: str) -> Run | None:
        return max(self.runs.get(value, ()), key=lambda run: (run.passed, run.share or 0), default=None)

    @property
    def share(self) -> float | None:
        """Return the share of its parts that ran in some cell, where that is known."""
        shares = [share_of(build.hits) for build in self.builds.values()]
        return max(shares) if shares and (any(shares) or not self.runs) else None


@dataclass(kw_only=True)
class Table:
    suite: str
    axis: str
    #: It is empty while no cell has had more than features.
    noun: str = ""
    #: Whether each unit should run at every value.
    everywhere: bool = False
    #: The axis values at which a cell gave evidence, even if it listed no units.
    judged_at: set[str] = field(default_factory=set)
    #: The position of each value in the matrix file.
    _ranks: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: Whether the table also has the units that never ran. Without `must_cover`, those are not known.
    lists_all: bool = False
    _rows: dict[tuple[object, ...], Row] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        if all(value.isdecimal() for value in self._ranks):
            return sorted(self._ranks, key=int)
        return sorted(self._ranks, key=self._ranks.__getitem__)

    @property
    def rows(self) -> list[Row]:
        """Return all but the features, with those that never ran first, and then the least covered ones."""

        def place(row: Row) -> tuple[object, ...]:
            share = 1 if row.share is None or not row.runs else row.share
            return bool(row.runs), bool(row.cells(passed_only=True)), share, row.unit.file, row.unit.name

        return sorted((row for row in self._rows.values() if not row.is_feature), key=place)

    @property
    def required(self) -> list[Row]:
        """Return the features and units that must run."""
        return [row for row in self._rows.values() if row.required]

    def add(self, standing: Standing, coverage: Coverage) -> None:
        self.judged_at.add(standing.axes.get(self.axis, ""))
        for feature in coverage.features:
            if feature.required:
                self._add_unit(standing, coverage, feature, is_feature=True)
        if not coverage.noun:
            return
        self.noun = coverage.noun
        position = 1 + list(standing.axes).index(self.axis) if self.axis in standing.axes else 0
        for number, value in enumerate(coverage.values):
            self._ranks.setdefault(value, (standing.ranks[position] if standing.ranks else 0, number))
        self.everywhere |= coverage.everywhere
        self.lists_all |= coverage.everywhere or any(unit.size for unit in coverage.units)
        for unit in coverage.units:
            self._add_unit(standing, coverage, unit, is_feature=False)

    def _add_unit(self, standing: Standing, coverage: Coverage, unit: Unit, *, is_feature: bool) -> None:
        key = coverage.machine, is_feature, unit.key
        if key not in self._rows:
            self._rows[key] = Row(unit=unit, machine=coverage.machine, is_feature=is_feature)
        row = self._rows[key]
        row.required |= unit.required
        _add_parts(row, unit, coverage.sources)
        _add_runs(row, unit, standing)


def _add_parts(row: Row, unit: Unit, sources: Sequence[str]) -> None:
    if not unit.size:
        return
    build = row.builds.setdefault(unit.size, Build(hits=[0] * unit.size, lines=unit.lines, sources=sources))
    if len(unit.hits) == unit.size:
        build.hits = list(map(add, build.hits, unit.hits))


def _add_runs(row: Row, unit: Unit, standing: Standing) -> None:
    passed = standing.state is State.PASSED
    share = unit.share_that_ran
    run = Run(cell=standing.id, slug=standing.slug, passed=passed, share=share, remark=unit.remark)
    for value in unit.ran_at:
        row.runs.setdefault(value, []).append(run)
    if unit.ran_at and (not row.command or (unit.test and not row.test)):
        row.command, row.test = unit.command, unit.test


class Tables:
    """Builds one table for each suite and axis, from cells that are added one at a time."""

    def __init__(self, *, in_full: bool = True) -> None:
        """Without `in_full`, it reads only the records, which hold the units that the gate asks about."""
        self._in_full = in_full
        self._tables: dict[tuple[str, str], Table] = {}
        #: The error of each cell whose units could not be read, by the cell's id.
        self.unreadable: dict[str, UsageError] = {}

    def add(self, standing: Standing) -> None:
        for evidence in standing.fresh_record.evidence if standing.fresh_record else ():
            coverage = evidence.coverage or Coverage()
            try:
                if self._in_full:
                    coverage = details.load(coverage, standing.record_folder)
            except UsageError as error:
                self.unreadable[standing.id] = error
                continue
            table = Table(suite=standing.suite, axis=evidence.axis)
            self._tables.setdefault((standing.suite, evidence.axis), table).add(standing, coverage)

    def __iter__(self) -> Iterator[Table]:
        """Yield the tables that have something to show."""
        return (table for table in self._tables.values() if table.rows)

    def with_requirements(self) -> list[Table]:
        return [table for _, table in sorted(self._tables.items()) if table.required]
