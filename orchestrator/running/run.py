"""A selection of cells, run to records and reports."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from orchestrator import release
from orchestrator.errors import ExitCode, UnavailableError
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Plan, Record, Verdict
from orchestrator.progress import Progress
from orchestrator.results.durations import read_durations
from orchestrator.results.fingerprint import fingerprint
from orchestrator.results.inputs import Inputs, Project
from orchestrator.results.store import Store
from orchestrator.running.cell import CellRun
from orchestrator.running.faults import faults_of_the_machine
from orchestrator.running.planning import plan_cell, require_inputs, require_place_for_arguments
from orchestrator.running.pool import Pool, Task
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.resume import without_passed
from orchestrator.running.signals import signals_as_interrupt
from orchestrator.runtimes import leases, open_runtime
from orchestrator.runtimes.base import Aborted, Runtime
from orchestrator.runtimes.pruning import prune_builds

# A cell that has never run may be the longest.
_UNKNOWN_SECONDS = 1e9
#: In place of the digest of inputs that were edited between their reading and their copying.
_NO_DIGEST = "unknown"


@dataclass(frozen=True, kw_only=True)
class Options:
    results: Path
    runtime: str = "docker"
    #: Default: the cores.
    jobs: int | None = None
    #: Arguments for `run`. With any, the run is partial, and leaves the records alone.
    args: tuple[str, ...] = ()
    #: Leave out the cells that have a fresh passing record.
    resume: bool = False
    fail_fast: bool = False


@dataclass(frozen=True, kw_only=True)
class Summary:
    #: Of the cells that got a verdict, in the order of the selection.
    records: tuple[Record, ...]
    store: Store
    selected: int
    partial: bool
    interrupted: bool
    #: How many of the selected cells `resume` left out.
    already_passed: int = 0
    #: The inputs that changed during the run.
    edited: Sequence[str] = ()

    @property
    def exit_code(self) -> ExitCode:
        verdicts = {record.verdict for record in self.records}
        if self.interrupted:
            return ExitCode.INTERRUPTED
        if verdicts & {Verdict.FAILED, Verdict.UNPROVEN}:
            return ExitCode.NOT_GREEN
        if Verdict.ERROR in verdicts:
            return ExitCode.BROKEN
        nothing_ran = verdicts == {Verdict.UNAVAILABLE} and not self.already_passed
        return ExitCode.UNAVAILABLE if nothing_ran else ExitCode.OK


def run_cells(matrix: Matrix, cells: Sequence[Cell], options: Options, progress: Progress) -> Summary:
    with faults_of_the_machine("the run"), signals_as_interrupt():
        return _Run(matrix, options, progress).all(cells)


class _Run:
    def __init__(self, matrix: Matrix, options: Options, progress: Progress) -> None:
        self._matrix, self._options, self._progress = matrix, options, progress
        self._project = Project(matrix.root, matrix.path, options.results)
        self._store = Store(options.results)
        self._pool = Pool(options.jobs or _cores())
        self._records: dict[Cell, Record] = {}
        self._prepared: dict[Cell, Prepared] = {}
        self._torn: set[Inputs] = set()
        self._abandoned = threading.Event()
        self._is_reported = bool(options.args)
        self._edited: Sequence[str] = ()

    @cached_property
    def _runtime(self) -> Runtime:
        return open_runtime(self._options.runtime)

    @cached_property
    def _durations(self) -> Mapping[str, float]:
        return read_durations(self._matrix.root)

    def all(self, selected: Sequence[Cell]) -> Summary:
        cells = without_passed(selected, self._project, self._store) if self._options.resume else selected
        plans = {cell: self._plan(cell) for cell in cells}
        # Now, so that a folder that cannot take the results is refused before any image is built.
        with self._store.lock_reports():
            pass
        if self._options.args:
            self._store = Store(self._options.results / "partial")
        self._progress.planned(len(cells))
        interrupted = False
        try:
            try:
                leases.sweep()
                if plans:
                    self._perform(plans)
            finally:
                self._report(is_idle=not plans)
        except KeyboardInterrupt:
            interrupted = True
            # If it struck while they were written, the reports are still those of an earlier run.
            self._report(is_idle=not plans)
        return Summary(
            records=tuple(self._records[cell] for cell in cells if cell in self._records),
            store=self._store,
            selected=len(selected),
            partial=bool(self._options.args),
            interrupted=interrupted,
            already_passed=len(selected) - len(cells),
            edited=self._edited,
        )

    def _report(self, *, is_idle: bool) -> None:
        if not self._is_reported:
            # Files may have been edited while cells ran.
            now = self._project if is_idle else self._project.anew()
            release.report(self._matrix, self._options.results, with_missing=False, project=now)
            self._edited = () if is_idle else self._project.edited_by(now)
            self._is_reported = True

    def _perform(self, plans: Mapping[Cell, Plan | UnavailableError]) -> None:
        with leases.lease(self._runtime) as scratch:
            preparation = Preparation(self._pool, self._runtime, scratch, self._progress)
            seconds = {cell: self._take_stock(cell, plan) for cell, plan in plans.items()}
            self._snapshot([cell for cell, plan in plans.items() if isinstance(plan, Plan)], preparation)
            # In this order, so that the images and builds of long cells start first too.
            longest_first = sorted(plans, key=seconds.__getitem__, reverse=True)
            tasks = [self._schedule(cell, plans[cell], seconds[cell], preparation) for cell in longest_first]
            try:
                self._pool.run(on_interrupt=self._runtime.abort)
            finally:
                self._abandoned.set()
        for task in tasks:
            if task.error and not isinstance(task.error, Aborted):
                raise task.error
        self._prune_builds()

    def _snapshot(self, cells: Sequence[Cell], preparation: Preparation) -> None:
        """A file that is edited between its reading and its copying must not pass as what was read."""
        takers = {self._inputs(cell): cell for cell in cells}
        for inputs, cell in takers.items():
            preparation.snapshot(cell, inputs)
        now = self._project.anew()
        for inputs, cell in takers.items():
            if not inputs.identities.items() <= now.inputs(cell.settings.inputs).identities.items():
                self._torn.add(inputs)
                preparation.distrust(inputs)

    def _prune_builds(self) -> None:
        built = {cell: each.workspace for cell, each in self._prepared.items() if each.workspace.succeeded}
        used = {cell.id: workspace.result().build_key for cell, workspace in built.items()}
        project = f"{self._runtime.name} {self._matrix.path}"
        prune_builds(project, used, {cell.id for cell in self._matrix.cells})

    def _plan(self, cell: Cell) -> Plan | UnavailableError:
        """Also refuses, before anything runs, what loading the matrix could not know."""
        if self._options.args:
            require_place_for_arguments(cell)
        require_inputs(cell, self._project)
        try:
            return plan_cell(cell, self._runtime, self._options.args)
        except UnavailableError as error:
            return error

    def _inputs(self, cell: Cell) -> Inputs:
        return self._project.inputs(cell.settings.inputs)

    def _life(self, cell: Cell) -> CellRun:
        inputs = self._inputs(cell)
        vouched = fingerprint(cell, inputs)
        if inputs in self._torn:
            vouched = replace(vouched, inputs=_NO_DIGEST)
        return CellRun(cell, vouched, self._runtime, self._store, self._progress, self._abandoned)

    def _take_stock(self, cell: Cell, plan: Plan | UnavailableError) -> float:
        """Withdraws a stale record. Gives the seconds that the cell last took."""
        if isinstance(plan, UnavailableError):
            return _UNKNOWN_SECONDS
        earlier = self._store.read(cell.slug)
        self._life(cell).withdraw_if_stale(earlier)
        if earlier and earlier.verdict not in (Verdict.ERROR, Verdict.UNAVAILABLE):
            return earlier.seconds
        return self._durations.get(cell.id, _UNKNOWN_SECONDS)

    def _schedule(
        self, cell: Cell, plan: Plan | UnavailableError, seconds: float, preparation: Preparation
    ) -> Task[None]:
        life = self._life(cell)
        if isinstance(plan, UnavailableError):
            return self._pool.add(partial(self._skip, life, plan), weight=seconds)
        prepared = self._prepared[cell] = preparation.prepare(cell, plan, self._inputs(cell))
        needs = (prepared.plan, prepared.workspace)
        return self._pool.add(partial(self._run, life, plan, prepared), needs, weight=seconds)

    def _skip(self, life: CellRun, error: UnavailableError) -> None:
        self._finish(life.cell, life.unavailable(error))

    def _run(self, life: CellRun, plan: Plan, prepared: Prepared) -> None:
        self._finish(life.cell, life.run(plan, prepared))

    def _finish(self, cell: Cell, record: Record) -> None:
        self._records[cell] = record
        self._progress.finished(record)
        if self._options.fail_fast and record.verdict not in (Verdict.PASSED, Verdict.UNAVAILABLE):
            self._pool.stop()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
