"""Merge units over a suite's fresh cells. The gate, its notes and the coverage tables all read this merge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import add
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.gate.cases import Unpassed
from orchestrator.gate.standing import Standing, State
from orchestrator.results import details
from orchestrator.runtimes.base import WORKSPACE
from orchestrator.units import KINDS, Coverage, Fate, Mutant, Unit, share_of


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one cell ran of a unit, at one axis value."""

    cell: str
    slug: str
    passed: bool
    #: The fraction of the unit's parts, such as vector instructions, that ran. It is None if that is unknown.
    share: float | None
    remark: str
    tests: tuple[str, ...] = ()
    #: The tests that reached it in a cell that passed, if none of them passed itself.
    unpassed_tests: tuple[str, ...] = ()
    #: The number of parts in the cell's build, and a bit for each that ran.
    size: int = 0
    parts: int = 0


@dataclass(kw_only=True)
class Build:
    """One compilation of a unit, with how often each of its parts ran in all the cells that had it."""

    hits: list[int]
    lines: Sequence[tuple[int, int]]
    sources: Sequence[str]
    addresses: Sequence[int] = ()
    #: A bit for each part that a passing cell ran.
    passed_parts: int = 0

    def not_run(self) -> list[str]:
        """Return the source lines of the parts that no cell ran, or else their ranges of addresses."""
        places = []
        for first, last in _stretches([index for index, count in enumerate(self.hits) if not count]):
            if lines := self._lines_of(first, last):
                places += lines
            elif last < len(self.addresses):
                places.append(_span(f"{self.addresses[first]:#x}", f"{self.addresses[last]:#x}"))
        return list(dict.fromkeys(places))

    def _lines_of(self, first: int, last: int) -> list[str]:
        by_source: dict[str, set[int]] = {}
        for source, line in self.lines[first : last + 1]:
            if line and 0 <= source < len(self.sources):
                by_source.setdefault(self.sources[source], set()).add(line)
        places = []
        for path, lines in by_source.items():
            # The build ran in a copy of the checkout.
            shown = path.partition(f"/{WORKSPACE}/")[2] or path
            for low, high in _stretches(sorted(lines)):
                places.append(f"{shown}:{_span(str(low), str(high))}")
        return places


def _stretches(numbers: Sequence[int]) -> list[tuple[int, int]]:
    """Return the first and the last of each stretch of consecutive numbers."""
    found: list[tuple[int, int]] = []
    for number in numbers:
        if found and found[-1][1] == number - 1:
            found[-1] = found[-1][0], number
        else:
            found.append((number, number))
    return found


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first}-{last}"


@dataclass(kw_only=True, eq=False)
class Row:
    """One unit of one machine, over all the cells that saw it."""

    unit: Unit
    machine: str = ""
    #: The files that hold a copy of it. `unit` is the copy that the tables show.
    files: set[str] = field(default_factory=set)
    #: Whether one of the suite's own axis values has all that it needs.
    is_runnable: bool = False
    #: Whether the lock excuses it for not having run, or for having run too little.
    is_accepted: bool = False
    #: Whether it is a feature, such as an instruction set, and not a piece of code.
    is_feature: bool = False
    #: Whether the gate requires the unit to run.
    required: bool = False
    #: Whether its file is one of `Coverage.own_only`.
    is_own_only: bool = False
    #: The axis values whose cells list it, whether or not it ran there.
    listed_at: set[str] = field(default_factory=set)
    #: The unit's runs, by axis value.
    runs: dict[str, list[Run]] = field(default_factory=dict)
    #: The unit's builds, by their number of parts. Cells that were built with other flags hold other
    #: instructions.
    builds: dict[int, Build] = field(default_factory=dict)
    command: str = ""
    test: str = ""
    #: The globs of `must_catch` that select it, and the kind and digest of each mutant that can be made.
    must_catch: set[str] = field(default_factory=set)
    possible_mutants: set[tuple[str, str]] = field(default_factory=set)
    #: The mutants that passing cells tried, by their kind and by the size and digest of the build.
    tried: dict[tuple[str, int, str], Mutant] = field(default_factory=dict)
    #: Whether its lanes never differed in any passing cell. It is None where that cannot be told.
    uniform: bool | None = None

    @property
    def mutants(self) -> dict[str, Mutant]:
        """Return the mutant of each kind. A build whose mutant was missed speaks for all builds."""
        found = {}
        for kind in KINDS if self.tried else ():
            if tried := [mutant for mutant in self.tried.values() if mutant.kind == kind]:
                found[kind] = max(tried, key=lambda mutant: (mutant.fate is Fate.MISSED, _doubt(mutant)))
        return found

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

    @property
    def passed_share(self) -> float | None:
        """Return the share of its parts that passing cells ran between them, where that is known."""
        runs = [run for runs in self.runs.values() for run in runs if run.passed]
        if not runs or any(run.share is None for run in runs):
            return None
        if not self.builds:
            return max(run.share or 0 for run in runs)
        return max(build.passed_parts.bit_count() / size for size, build in self.builds.items())

    def not_run(self) -> list[str]:
        """Return the places that never ran, in the build of which most ran. It needs the units in full."""
        best = max(self.builds.values(), key=lambda build: share_of(build.hits), default=None)
        return best.not_run() if best and self.share is not None else []


@dataclass(kw_only=True)
class Table:
    suite: str
    axis: str
    #: It is empty while no cell has had more than features.
    noun: str = ""
    #: As in `Coverage`.
    columns: tuple[str, ...] = ()
    #: Whether each unit should run at every value.
    everywhere: bool = False
    #: The axis values at which a cell gave evidence, even if it listed no units.
    judged_at: set[str] = field(default_factory=set)
    #: The values whose cells could not see which units ran, each with the edit that would let them.
    blind_at: dict[str, str] = field(default_factory=dict)
    own_only: set[str] = field(default_factory=set)
    #: The values at which a cell passed.
    passed_at: set[str] = field(default_factory=set)
    #: The cells whose list of the units that ran can be trusted, with the values that each stands for.
    counted: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The position of each value in the matrix file.
    _ranks: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: Whether the table also has the units that never ran. With `must_cover = []`, those are not known.
    lists_all: bool = False
    _rows: list[Row] = field(default_factory=list)
    #: Each row is found by its files and name, and also by its digest.
    _index: dict[tuple[object, ...], Row] = field(default_factory=dict)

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

        return sorted((row for row in self._rows if not row.is_feature), key=place)

    @property
    def required(self) -> list[Row]:
        """Return the features and units that must run."""
        return [row for row in self._rows if row.required]

    @property
    def accepted(self) -> int:
        return sum(row.is_accepted and not row.is_feature for row in self._rows)

    def add(self, standing: Standing, coverage: Coverage) -> None:
        own_value = standing.axes.get(self.axis, "")
        self.judged_at.add(own_value)
        self.own_only.update(coverage.own_only)
        if coverage.blind:
            self.blind_at[own_value] = coverage.blind
        if standing.state is State.PASSED:
            self.passed_at.update(coverage.values)
        # An unproven cell in which nothing ran may have no counts at all.
        has_counts = any(unit.ran_at for unit in coverage.units)
        if standing.state is State.PASSED or (standing.state is State.UNPROVEN and has_counts):
            self.counted[standing.id] = coverage.values
        for feature in coverage.features:
            if feature.required:
                self._add_unit(standing, coverage, feature, is_feature=True)
        if not coverage.noun:
            return
        self.noun = coverage.noun
        self.columns = tuple(dict.fromkeys((*self.columns, *coverage.columns)))
        position = 1 + list(standing.axes).index(self.axis) if self.axis in standing.axes else 0
        for number, value in enumerate(coverage.values):
            self._ranks.setdefault(value, (standing.ranks[position] if standing.ranks else 0, number))
        self.everywhere |= coverage.everywhere
        self.lists_all |= coverage.everywhere or any(unit.size for unit in coverage.units)
        record = standing.fresh_record
        unpassed = Unpassed(record.cases if record and standing.state is State.PASSED else ())
        for unit in coverage.units:
            tests = unit.tests if unpassed.are_all(unit.tests) else ()
            self._add_unit(standing, coverage, unit, is_feature=False, unpassed_tests=tests)

    def _add_unit(
        self,
        standing: Standing,
        coverage: Coverage,
        unit: Unit,
        *,
        is_feature: bool,
        unpassed_tests: tuple[str, ...] = (),
    ) -> None:
        keys: list[tuple[object, ...]] = [(coverage.machine, is_feature, unit.key)]
        if unit.digest:
            keys.append((coverage.machine, unit.name, unit.sets[:1], unit.digest))
        row = next((self._index[key] for key in keys if key in self._index), None)
        if row is None:
            row = Row(unit=unit, machine=coverage.machine, is_feature=is_feature)
            self._rows.append(row)
        for key in keys:
            self._index.setdefault(key, row)
        row.unit = min(row.unit, unit, key=_libraries_first)
        row.files.add(unit.file)
        row.listed_at.update(coverage.values)
        row.required |= unit.required
        row.is_own_only |= unit.file in coverage.own_only
        row.is_runnable |= unit.is_runnable
        run = Run(
            cell=standing.id,
            slug=standing.slug,
            passed=standing.state is State.PASSED and not unpassed_tests,
            share=unit.share_that_ran,
            remark=unit.remark,
            size=unit.size,
            parts=unit.parts_that_ran,
            tests=unit.tests,
            unpassed_tests=unpassed_tests,
        )
        _add_parts(row, unit, coverage.sources, passed=run.passed)
        _add_runs(row, unit, run)
        row.must_catch.update(unit.must_catch)
        if standing.state is State.PASSED:
            _add_mutants(row, unit)


def _libraries_first(unit: Unit) -> tuple[bool, int, str]:
    return not Path(unit.file).name.startswith("lib"), len(unit.file), unit.file


def _add_parts(row: Row, unit: Unit, sources: Sequence[str], *, passed: bool) -> None:
    if not unit.size:
        return
    if unit.size not in row.builds:
        row.builds[unit.size] = Build(
            hits=[0] * unit.size, lines=unit.lines, sources=sources, addresses=unit.addresses
        )
    build = row.builds[unit.size]
    if len(unit.hits) == unit.size:
        build.hits = list(map(add, build.hits, unit.hits))
    if passed:
        build.passed_parts |= unit.parts_that_ran


def _add_runs(row: Row, unit: Unit, run: Run) -> None:
    for value in unit.ran_at:
        row.runs.setdefault(value, []).append(run)
    if unit.ran_at and (not row.command or (unit.test and not row.test)):
        row.command, row.test = unit.command, unit.test


def _doubt(mutant: Mutant) -> int:
    return list(Fate).index(mutant.fate)


def _add_mutants(row: Row, unit: Unit) -> None:
    if unit.sabotage:
        for part in unit.sabotage.variants or (unit.sabotage,):
            row.possible_mutants.update((kind, part.digest) for kind in part.kinds)
    if unit.uniform is not None and row.uniform is not False:
        row.uniform = unit.uniform
    for mutant in unit.mutants:
        key = mutant.kind, unit.size, mutant.digest
        row.tried[key] = min(row.tried.get(key, mutant), mutant, key=_doubt)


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

    def by_suite(self) -> dict[str, list[Table]]:
        """Return every table, even one with nothing to show."""
        suites: dict[str, list[Table]] = {}
        for (suite, _), table in sorted(self._tables.items()):
            suites.setdefault(suite, []).append(table)
        return suites
