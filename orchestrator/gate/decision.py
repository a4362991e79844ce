"""Decide from the records whether a release may go. It needs no container engine."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path

from orchestrator.gate import remedies
from orchestrator.gate.coverage import Row, Tables
from orchestrator.gate.lock import read_lock
from orchestrator.gate.mutants import UNCHECKED, SuiteMutants, Weakness
from orchestrator.gate.needs import LOST, UNCOVERED, SuiteNeeds, excused
from orchestrator.gate.notes import MOST_LISTED, Notes
from orchestrator.gate.same import DIFFERS, Outputs, agree, difference
from orchestrator.gate.standing import FLAKY, Standing, State, survey
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Waiver
from orchestrator.results.store import Store

_STATES = frozenset(State)
#: The singular and plural wording of the kinds of blocker for which "1 cell is KIND" would not do.
_BLOCKER_WORDS = {
    "failed": ("1 cell failed", "{} cells failed"),
    "error": ("1 cell ended in an error", "{} cells ended in an error"),
    "damaged": ("1 cell has a damaged record", "{} cells have a damaged record"),
    "incremental": ("1 cell lacks a clean build", "{} cells lack a clean build"),
    "uncovered": ("1 suite has code that never ran", "{} suites have code that never ran"),
    "lost": ("1 suite has lost code that used to run", "{} suites have lost code that used to run"),
    "unchecked": (
        "1 suite has code that no test was seen to check",
        "{} suites have code that no test was seen to check",
    ),
    "differs": ("1 suite has outputs that differ", "{} suites have outputs that differ"),
    "expired": ("1 waiver has expired", "{} waivers have expired"),
    "empty": ("no cell is planned", "no cell is planned"),
}


@dataclass(frozen=True, kw_only=True)
class Blocker:
    #: This is a cell's id, a suite's name, or a waiver's selectors.
    subject: str
    #: This is a cell's state, `flaky`, or another key of `_BLOCKER_WORDS`.
    kind: str
    reason: str
    #: This is the command or the edit that clears the blocker.
    remedy: str

    @property
    def is_a_state(self) -> bool:
        """Say whether the state of its cell already shows this blocker."""
        return self.kind in _STATES

    @property
    def has_command(self) -> bool:
        return self.remedy.startswith(("proofmatrix ", "rm "))

    @property
    def advice(self) -> str:
        """Return the words that go before the remedy, where running the cell again is not enough."""
        needs_a_fix = self.kind in (State.FAILED, State.UNPROVEN, State.UNAVAILABLE, State.ERROR, FLAKY)
        return "fix the cause, and then run " if needs_a_fix and self.has_command else ""


@dataclass(frozen=True, kw_only=True)
class WaiverUse:
    waiver: Waiver
    expired: bool
    #: The cells, suites and features that would block the gate without the waiver.
    waives: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Decision:
    blockers: tuple[Blocker, ...]
    waivers: tuple[WaiverUse, ...]
    #: For each suite, the features and units that it must run, but that none of its fresh, passing cells ran.
    uncovered: Mapping[str, tuple[str, ...]]
    #: What the reader should know, although it does not block.
    notes: tuple[str, ...] = ()
    #: The number of units that would block the gate if the lock did not accept them.
    accepted: int = 0
    #: For each suite, what its mutants and inputs show without blocking. The notes have the first few.
    weaknesses: Mapping[str, Sequence[Weakness]] = field(default_factory=dict)

    @property
    def passes(self) -> bool:
        return not self.blockers

    @property
    def blocked_by(self) -> str:
        """Return the count of each kind of blocker, such as `2 cells are missing, 1 cell failed`."""
        # A suite may have several blockers of one kind, and still counts once.
        subjects = dict.fromkeys((blocker.kind, blocker.subject) for blocker in self.blockers)
        kinds = Counter(kind for kind, _ in subjects)
        return ", ".join(_in_words(kind, count) for kind, count in kinds.most_common())


def _in_words(kind: str, count: int) -> str:
    one, several = _BLOCKER_WORDS.get(kind, (f"1 cell is {kind}", f"{{}} cells are {kind}"))
    return one if count == 1 else several.format(f"{count:,}")


def _as_notes(weaknesses: Mapping[str, Sequence[Weakness]]) -> Iterator[str]:
    for suite, found in weaknesses.items():
        yield from (f"{suite}: {weakness}" for weakness in found[:MOST_LISTED])
        if rest := found[MOST_LISTED:]:
            yield f"{suite}: `proofmatrix coverage` lists {len(rest):,} more that the tests did not notice"


class Gate:
    """Looks at each cell's standing once, so that only one record is in memory, and then decides."""

    def __init__(
        self,
        matrix: Matrix,
        rerun: Callable[[Standing], str] = attrgetter("command"),
        *,
        removal: str = "",
    ) -> None:
        """`rerun` returns the command that runs a cell again.

        `removal` tells a reader on another machine, who cannot use a path, how to get rid of a record.
        """
        self._rerun, self._removal_in_words = rerun, removal
        self._matrix, self._rules = matrix, matrix.gate
        self._today = datetime.now(UTC).date()
        self._gated = {cell.id for cell in self._rules.cells}
        listed = {"suite": matrix.vocabulary.suites, **matrix.vocabulary.axes}
        self._ranks = {(key, name): n for key, names in listed.items() for n, name in enumerate(names)}
        self._blockers: list[Blocker] = []
        self._waived: dict[Waiver, list[str]] = {waiver: [] for waiver in self._rules.waivers}
        self._tables = Tables(in_full=False)
        self._notes = Notes()
        self._outputs = Outputs(self._rules.cells)
        self._lock = read_lock(matrix.lock_path)

    def review(
        self, stores: Sequence[Store], results: Path, project: Project | None = None
    ) -> Iterator[Standing]:
        """Yield every cell's standing in these stores.

        Records are compared with the files as `project` saw them, or else with the files as they are now.
        """
        project = project or Project(self._matrix.root, self._matrix.path, results)
        return map(self._review_cell, survey(self._matrix.cells, project, stores))

    def gates(self, standing: Standing) -> bool:
        return standing.planned and standing.id in self._gated

    def needs(self, merged: Tables | None = None) -> list[SuiteNeeds]:
        """Return what is asked of each suite of the matrix or the lock, by default over all cells."""
        cells: dict[str, list[Cell]] = {suite: [] for suite in self._lock}
        for cell in self._matrix.cells:
            cells.setdefault(cell.suite, []).append(cell)
        tables, name = (merged or self._tables).by_suite(), self._matrix.lock_path.name
        return [
            SuiteNeeds(suite, cells[suite], tables.get(suite, []), self._lock.get(suite, {}), name)
            for suite in sorted(cells)
        ]

    def decide(self) -> Decision:
        waived = {waiver: list(subjects) for waiver, subjects in self._waived.items()}
        blockers = list(self._blockers)
        uncovered: dict[str, tuple[str, ...]] = {}
        gated = []
        weaknesses = {}
        for needs in self.needs():
            if names := {row.unit.name for row in needs.unmet}:
                uncovered[needs.suite] = tuple(sorted(names))
            if not needs.cells or any(cell.id in self._gated for cell in needs.cells):
                gated.append(needs)
                blockers += self._blockers_of_units(needs, waived)
                mutants = SuiteMutants(needs)
                for each in mutants.blockers():
                    blockers.append(
                        Blocker(subject=needs.suite, kind=UNCHECKED, reason=each.reason, remedy=each.remedy)
                    )
                weaknesses[needs.suite] = mutants.remarks()
        blockers += self._blockers_of_outputs(waived)
        uses = [WaiverUse(waiver=w, expired=self._has_expired(w), waives=tuple(waived[w])) for w in waived]
        return Decision(
            blockers=(*blockers, *self._blockers_of_the_settings()),
            waivers=tuple(uses),
            uncovered=uncovered,
            notes=(*self._notes.lines(gated), *_as_notes(weaknesses), *self._outputs.notes()),
            weaknesses=weaknesses,
            accepted=sum(table.accepted for needs in gated for table in needs.tables),
        )

    def _blockers_of_units(self, needs: SuiteNeeds, waived: dict[Waiver, list[str]]) -> Iterator[Blocker]:
        suite, losses = needs.suite, needs.losses()
        lost = {row for loss in losses for row in loss.rows}
        for table in needs.tables:
            rows = [row for row in needs.unmet_in(table) if not row.is_accepted]
            rows = [row for row in self._unexcused(suite, rows, waived) if row not in lost]
            for reason, remedy in remedies.for_unmet(needs, table, rows):
                reason += self._hint_at_a_waiver(suite)
                yield Blocker(subject=suite, kind=UNCOVERED, reason=reason, remedy=remedy)
        # A waiver of code that never ran also excuses its loss.
        left = set(self._unexcused(suite, sorted(lost, key=attrgetter("unit.key")), waived))
        losses = [loss for loss in losses if not loss.rows or not left.isdisjoint(loss.rows)]
        for reason, remedy in remedies.for_losses(needs, losses):
            yield Blocker(subject=suite, kind=LOST, reason=reason, remedy=remedy)

    def _blockers_of_outputs(self, waived: dict[Waiver, list[str]]) -> Iterator[Blocker]:
        for outputs in self._outputs.groups():
            if agree(outputs):
                continue
            compared = []
            for output in outputs:
                if waiver := self._waiver_for(output.cell.id, DIFFERS):
                    waived[waiver].append(output.cell.id)
                else:
                    compared.append(output)
            if found := difference(compared):
                yield Blocker(subject=found.suite, kind=DIFFERS, reason=found.reason, remedy=found.remedy)

    def _hint_at_a_waiver(self, suite: str) -> str:
        """Explain why a waiver over a whole suite does not excuse the code that the suite never ran."""
        cells = {cell.id for cell in self._rules.cells if cell.suite == suite}
        for waiver in self._rules.waivers:
            is_over_the_suite = cells <= waiver.covers and not self._has_expired(waiver)
            if is_over_the_suite and State.UNPROVEN in waiver.verdicts and UNCOVERED not in waiver.verdicts:
                verdicts = json.dumps([*waiver.verdicts, UNCOVERED])
                return (
                    f"\nhint: the waiver of {' '.join(waiver.cells)} does not excuse code that never ran; "
                    f"if it should excuse all of it, set its verdicts = {verdicts}"
                )
        return ""

    def _unexcused(self, suite: str, rows: list[Row], waived: dict[Waiver, list[str]]) -> list[Row]:
        """Return the rows that no waiver excuses, and list the others in `waived` under their waivers."""
        if not rows:
            return rows
        cells = {cell.id for cell in self._rules.cells if cell.suite == suite}
        left = rows
        for waiver in self._rules.waivers:
            if not self._has_expired(waiver) and (taken := excused(waiver, cells, rows).intersection(left)):
                names = dict.fromkeys(f"{row.unit.name} of {suite}" for row in left if row in taken)
                subjects = [*waived[waiver], *(names if waiver.features else [suite])]
                waived[waiver] = list(dict.fromkeys(subjects))
                left = [row for row in left if row not in taken]
        return left

    def _review_cell(self, standing: Standing) -> Standing:
        self._tables.add(standing)
        self._outputs.add(standing)
        if self.gates(standing):
            self._notes.add(standing)
        blocker = self._blocker(standing)
        waiver = self._waive_or_block(blocker)
        if waiver or not blocker:
            # A waiver of flakiness says nothing about the build.
            waiver = self._waive_or_block(self._unclean_build(standing)) or waiver
        names = [("suite", standing.suite), *standing.axes.items()]
        ranks = tuple(self._ranks.get(name, len(self._ranks)) for name in names)
        return replace(standing, waiver=waiver, ranks=ranks)

    def _waive_or_block(self, blocker: Blocker | None) -> Waiver | None:
        """Add a cell's blocker to the decision, unless a waiver covers it. Return that waiver."""
        waiver = self._waiver_for(blocker.subject, blocker.kind) if blocker else None
        if blocker and not waiver:
            self._blockers.append(blocker)
        elif blocker and waiver and blocker.subject not in self._waived[waiver][-1:]:
            self._waived[waiver].append(blocker.subject)
        return waiver

    def _blocker(self, standing: Standing) -> Blocker | None:
        if standing.state is State.PASSED and not standing.blocks_as_flaky(self._rules.blocks_flaky):
            return None
        blocker = Blocker(
            subject=standing.id, kind=standing.state, reason=standing.reason, remedy=self._rerun(standing)
        )
        if not self.gates(standing) and (standing.planned or not standing.damage):
            return None
        if standing.damage:
            # A new run replaces only the record in its own results folder, so a damaged one has to go.
            return replace(blocker, remedy=self._removal(["rm", "-r", "--", *standing.damage], standing))
        if standing.failed_in:
            # Another run would keep the failure, so the records that hold it have to go.
            remedy = self._removal(["rm", "--", *standing.failed_in], standing)
            reason = f'{blocker.reason}; to let such a cell through, set flaky = "allow" in [gate]'
            return replace(blocker, kind=FLAKY, reason=reason, remedy=remedy)
        return replace(blocker, kind=FLAKY) if standing.flaky else blocker

    def _removal(self, command: Sequence[str], standing: Standing) -> str:
        """Return the remedy that removes a cell's records, and then runs the cell if it is planned."""
        if self._removal_in_words:
            return self._removal_in_words
        removal = shlex.join(command)
        return f"{removal} && {self._rerun(standing)}" if standing.planned else removal

    def _unclean_build(self, standing: Standing) -> Blocker | None:
        is_unclean_pass = standing.state is State.PASSED and standing.lacks_clean_build
        if not (self._rules.needs_clean_builds and is_unclean_pass and self.gates(standing)):
            return None
        reason = (
            "it passed, but not with a clean build; "
            'run it without --incremental, or set builds = "any" under [gate]'
        )
        return Blocker(subject=standing.id, kind="incremental", reason=reason, remedy=self._rerun(standing))

    def _waiver_for(self, cell_id: str, kind: str) -> Waiver | None:
        live = (waiver for waiver in self._rules.waivers if not self._has_expired(waiver))
        return next((w for w in live if kind in w.verdicts and cell_id in w.covers), None)

    def _has_expired(self, waiver: Waiver) -> bool:
        return waiver.until < self._today

    def _blockers_of_the_settings(self) -> Iterator[Blocker]:
        for waiver in filter(self._has_expired, self._rules.waivers):
            reason = f"its waiver expired after {waiver.until}: {waiver.reason}"
            remedy = "remove the waiver, or give it a later `until` date"
            yield Blocker(subject=" ".join(waiver.cells), kind="expired", reason=reason, remedy=remedy)
        if not self._gated:
            yield Blocker(
                subject="gate",
                kind="empty",
                reason="no cell is planned",
                remedy="select at least one cell in gate.cells",
            )
