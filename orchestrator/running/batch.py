"""Plan the selected cells, and run them in the pool with the longest first."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from orchestrator.errors import UnavailableError
from orchestrator.inputs.absent import Absent
from orchestrator.inputs.ignored import note_present
from orchestrator.inputs.project import Inputs, Project, fingerprint
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Plan, Record, Verdict
from orchestrator.results.durations import read_durations
from orchestrator.results.life import RecordLife
from orchestrator.results.store import Store
from orchestrator.running.cell import CellRun
from orchestrator.running.planning import (
    Options,
    plan_cell,
    require_inputs,
    require_place_for_arguments,
    unbuilt_dockerfiles,
)
from orchestrator.running.pool import Pool, Task
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.runtimes import leases, open_runtime
from orchestrator.runtimes.base import Aborted
from orchestrator.runtimes.pruning import prune_builds
from orchestrator.support.progress import Progress

# A cell that has never run may be the longest.
_UNKNOWN_SECONDS = 1e9
#: This replaces the digest of inputs that were edited after we read them and before we copied them.
_NO_DIGEST = "unknown"


class Batch:
    def __init__(
        self, matrix: Matrix, cells: Sequence[Cell], options: Options, project: Project, progress: Progress
    ) -> None:
        self._matrix, self._options, self._project, self._progress = matrix, options, project, progress
        self._store = Store(options.records_folder)
        self._runtime = open_runtime(options.runtime)
        self._pool = Pool(options.workers)
        self._plans = {cell: self._plan(cell) for cell in cells}
        self._prepared: dict[Cell, Prepared] = {}
        self._edited_while_copied: set[Inputs] = set()
        self._absent: dict[Inputs, tuple[Absent, ...]] = {}
        self._abandoned = threading.Event()
        #: These are the records of the cells that have finished so far.
        self.records: dict[Cell, Record] = {}

    @cached_property
    def _durations(self) -> Mapping[str, float]:
        return read_durations(self._matrix.root)

    def perform(self) -> None:
        plans = self._plans
        for text in unbuilt_dockerfiles(plans, self._runtime):
            self._progress.note(text)
        with leases.lease(self._runtime) as scratch:
            preparation = Preparation(
                self._pool,
                self._runtime,
                scratch,
                self._progress,
                clean=self._options.clean,
                incremental=self._options.incremental,
            )
            seconds = {cell: self._check_earlier_record(cell, plan) for cell, plan in plans.items()}
            self._snapshot([cell for cell, plan in plans.items() if isinstance(plan, Plan)], preparation)
            # We keep this order, so that the images and builds of long cells start first too.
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
        """Copy the inputs of the cells.

        If a file is edited after we hash it and before we copy it, the copy must not pass as what was hashed.
        """
        one_cell_of = {self._inputs(cell): cell for cell in cells}
        for inputs, cell in one_cell_of.items():
            preparation.snapshot(cell, inputs)
            # This is checked together with the snapshot, since the user may fetch them while the cells run.
            self._absent[inputs] = inputs.find_absent()
            if inputs.ignored_digest:
                note_present(self._store, self._project.root, inputs.ignored_digest)
        now = self._project.anew()
        for inputs, cell in one_cell_of.items():
            if not inputs.identities.items() <= now.inputs_of(cell).identities.items():
                self._edited_while_copied.add(inputs)
                preparation.distrust(inputs)

    def _prune_builds(self) -> None:
        ready = {cell: each.built for cell, each in self._prepared.items() if each.workspace.succeeded}
        used = {cell.id: built.key if built else None for cell, built in ready.items()}
        project = f"{self._runtime.name} {self._matrix.path}"
        prune_builds(project, used, {cell.id for cell in self._matrix.cells})

    def _plan(self, cell: Cell) -> Plan | UnavailableError:
        """Plan the cell. Mistakes that depend on the project's files or on the arguments are refused here."""
        if self._options.args:
            require_place_for_arguments(cell)
        require_inputs(cell, self._project)
        try:
            return plan_cell(cell, self._runtime, self._options.args, self._project)
        except UnavailableError as error:
            return error

    def _inputs(self, cell: Cell) -> Inputs:
        return self._project.inputs_of(cell)

    def _life(self, cell: Cell) -> RecordLife:
        inputs = self._inputs(cell)
        digests = fingerprint(cell, inputs)
        if inputs in self._edited_while_copied:
            digests = replace(digests, inputs=_NO_DIGEST)
        return RecordLife(self._store, cell, digests)

    def _check_earlier_record(self, cell: Cell, plan: Plan | UnavailableError) -> float:
        """Withdraw the cell's record if it is stale, and return the seconds that the cell last took."""
        if isinstance(plan, UnavailableError):
            return _UNKNOWN_SECONDS
        life = self._life(cell)
        if life.is_stale(earlier := life.current()):
            with life.lock():
                life.withdraw_if_stale()
        if earlier and earlier.verdict not in (Verdict.ERROR, Verdict.UNAVAILABLE):
            return earlier.seconds
        return self._durations.get(cell.id, _UNKNOWN_SECONDS)

    def _schedule(
        self, cell: Cell, plan: Plan | UnavailableError, seconds: float, preparation: Preparation
    ) -> Task[None]:
        run = CellRun(
            cell, self._absent.get(self._inputs(cell), ()), self._life(cell), preparation, self._abandoned
        )
        if isinstance(plan, UnavailableError):
            return self._pool.add(lambda: self._finish(cell, run.unavailable(plan)), weight=seconds)
        prepared = self._prepared[cell] = preparation.prepare(cell, plan, self._inputs(cell))
        needs = (prepared.plan, prepared.workspace)
        return self._pool.add(lambda: self._finish(cell, run.run(plan, prepared)), needs, weight=seconds)

    def _finish(self, cell: Cell, record: Record) -> None:
        self.records[cell] = record
        self._progress.finished(record)
        if self._options.fail_fast and record.verdict.is_failure:
            self._pool.stop()
