"""Carry out `run --on slurm`: submit the array, follow it, and write the reports."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from orchestrator.errors import ProofmatrixError, faults_of_the_machine
from orchestrator.gate.standing import is_fresh
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Record
from orchestrator.remote.shards import split, weigh
from orchestrator.remote.slurm.array import Array
from orchestrator.remote.slurm.ledger import Ledger
from orchestrator.remote.slurm.task import write_order
from orchestrator.remote.slurm.watch import Watch
from orchestrator.reports import release
from orchestrator.results.durations import read_durations
from orchestrator.results.store import Store
from orchestrator.running import Options, Summary
from orchestrator.running.resume import pending
from orchestrator.running.run import warn_of_unmasked_values
from orchestrator.running.signals import on_signals
from orchestrator.running.targets import Survey
from orchestrator.support.files import remove_tree
from orchestrator.terminal.plain import PlainProgress
from orchestrator.units import MUST_CATCH

#: This is well below Slurm's own default limit of 1,000, since sites often cap a user's jobs.
DEFAULT_TASKS = 100


@dataclass(frozen=True, kw_only=True)
class SlurmRun:
    matrix: Matrix
    options: Options
    sbatch: Sequence[str]
    tasks: int
    progress: PlainProgress

    def all(self, selected: Sequence[Cell]) -> Summary:
        results = self.options.results
        project, store = Project(self.matrix.root, self.matrix.path, results), Store(results)
        cells = pending(
            selected, project, self.options, runs_here=False, blocks_flaky=self.matrix.gate.blocks_flaky
        )
        # A task tries the mutants of only those cells that it runs.
        wanted = {*cells, *self._with_untried_mutants(selected, project, store)}
        cells = [cell for cell in selected if cell in wanted]
        # Taking the lock shows, before anything is submitted, that the results folder can be used.
        with store.lock_reports():
            pass
        self.progress.planned(len(cells))
        warn_of_unmasked_values(cells, self.progress)
        interrupts: list[None] = []
        # Signals are only counted, since an exception just after the submission would leave the array
        # running.
        with faults_of_the_machine("the run"), on_signals(lambda: interrupts.append(None)):
            try:
                records = self._submit_and_follow(cells, project, store, interrupts.__len__) if cells else {}
            finally:
                now = project.anew()
                release.after_run(self.matrix, results)(now)
        return Summary(
            records=tuple(records[cell] for cell in cells if cell in records),
            store=store,
            selected=len(selected),
            partial=False,
            interrupted=bool(interrupts),
            already_passed=len(selected) - len(cells),
            edited=project.edited_by(now),
        )

    def _with_untried_mutants(self, cells: Sequence[Cell], project: Project, store: Store) -> list[Cell]:
        asked = [cell for cell in cells if self.options.mutate or cell.settings.options.get(MUST_CATCH)]
        survey = Survey(store, partial(is_fresh, project=project, stores=[store]), self.options.mutate)
        return [target.cell for untried in survey.untried(asked) for target in untried.targets]

    def _submit_and_follow(
        self, cells: Sequence[Cell], project: Project, store: Store, interrupts: Callable[[], int]
    ) -> dict[Cell, Record]:
        shards = split(cells, self.tasks, weigh(cells, read_durations(self.matrix.root)))
        folder = store.folder / "slurm" / os.urandom(6).hex()
        ledger = Ledger(cells, project, store, folder)
        folder.mkdir(parents=True)
        command = write_order(folder / "order.json", self.matrix, shards, self.options)
        ledger.withdraw()
        try:
            array = Array.submit(command, len(shards), folder, self.sbatch)
        except ProofmatrixError:
            ledger.restore()
            remove_tree(folder)
            raise
        self.progress.say(f"slurm: submitted the array {array.id}: cells: {len(cells)}, tasks: {array.size}")
        watch = Watch(array, shards, ledger, folder, self.progress)
        watch.follow(interrupts, fail_fast=self.options.fail_fast)
        # After an exception the folder stays, since the tasks that are still queued need its order.json.
        remove_tree(folder)
        return watch.records
