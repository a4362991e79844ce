"""Run a selection of cells, and store their records."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from orchestrator.errors import ExitCode, faults_of_the_machine
from orchestrator.gate.lock import read_lock
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Record, Verdict
from orchestrator.results.store import Store
from orchestrator.running.planning import Options
from orchestrator.running.resume import pending
from orchestrator.running.signals import signals_as_interrupt
from orchestrator.runtimes import leases
from orchestrator.runtimes.secrets import SHORTEST, too_short_to_mask
from orchestrator.support.progress import Progress
from orchestrator.units import MUST_CATCH

if TYPE_CHECKING:
    from orchestrator.running.batch import Batch


@dataclass(frozen=True, kw_only=True)
class Summary:
    #: These are the records of the cells that got a verdict, in the order of the selection.
    records: tuple[Record, ...]
    store: Store
    selected: int
    partial: bool
    interrupted: bool
    #: How many of the selected cells `resume` left out.
    already_passed: int = 0
    #: How many of the records were judged again from an earlier run.
    judged_again: int = 0
    #: The inputs that changed during the run.
    edited: Sequence[str] = ()
    #: The cells whose mutants were asked for, and why some of those have no result.
    mutated: Sequence[Cell] = ()
    mutant_faults: Sequence[str] = ()

    @property
    def exit_code(self) -> ExitCode:
        verdicts = {record.verdict for record in self.records}
        if self.interrupted:
            return ExitCode.INTERRUPTED
        if verdicts & {Verdict.FAILED, Verdict.UNPROVEN}:
            return ExitCode.NOT_GREEN
        if Verdict.ERROR in verdicts or self.mutant_faults:
            return ExitCode.BROKEN
        nothing_ran = verdicts == {Verdict.UNAVAILABLE} and not self.already_passed
        return ExitCode.UNAVAILABLE if nothing_ran else ExitCode.OK


#: This function writes the reports once the records are final. It gets the project as it is by then.
Publish = Callable[[Project], None]


def run_cells(
    matrix: Matrix, cells: Sequence[Cell], options: Options, progress: Progress, publish: Publish
) -> Summary:
    """Run the cells and store their records. `publish` is called even if the run fails or is interrupted."""
    with faults_of_the_machine("the run"), signals_as_interrupt():
        return _Run(matrix, options, progress, publish).all(cells)


class _Run:
    def __init__(self, matrix: Matrix, options: Options, progress: Progress, publish: Publish) -> None:
        self._publish = publish
        self._matrix, self._options, self._progress = matrix, options, progress
        self._project = Project(matrix.root, matrix.path, options.results)
        self._store = Store(options.results)
        self._is_reported = bool(options.args)
        self._edited: Sequence[str] = ()
        self._mutated: Sequence[Cell] = ()
        self._mutant_faults: list[str] = []

    def all(self, selected: Sequence[Cell]) -> Summary:
        # The reports need the lock, so a damaged one is refused before anything runs.
        read_lock(self._matrix.lock_path)
        judged: dict[Cell, Record] = {}
        blocks_flaky = self._matrix.gate.blocks_flaky
        cells = pending(selected, self._project, self._options, blocks_flaky=blocks_flaky, judged=judged)
        batch = self._batch(cells) if cells else None
        # We do this now, so that a folder that cannot take the results is refused before any image is built.
        with self._store.lock_reports():
            pass
        self._progress.planned(len(cells))
        warn_of_unmasked_values(cells, self._progress)
        interrupted = False
        try:
            try:
                leases.sweep()
                if batch:
                    batch.perform()
                has_failed = batch and any(record.verdict.is_failure for record in batch.records.values())
                if not self._options.args and not (self._options.fail_fast and has_failed):
                    self._mutate(selected)
            finally:
                self._report(is_idle=not batch)
        except KeyboardInterrupt:
            interrupted = True
            # If the interruption came while the reports were being written, they are still those of an
            # earlier run.
            self._report(is_idle=not batch)
        records = judged | (batch.records if batch else {})
        return Summary(
            records=tuple(filter(None, map(records.get, selected))),
            store=Store(self._options.records_folder),
            selected=len(selected),
            partial=bool(self._options.args),
            interrupted=interrupted,
            already_passed=len(selected) - len(cells) - len(judged),
            judged_again=len(judged),
            edited=self._edited,
            mutated=self._mutated,
            mutant_faults=self._mutant_faults,
        )

    def _batch(self, cells: Sequence[Cell]) -> Batch:
        # This is imported late, since a `resume` that has nothing to do needs none of it.
        from orchestrator.running.batch import Batch

        return Batch(self._matrix, cells, self._options, self._project, self._progress)

    def _mutate(self, selected: Sequence[Cell]) -> None:
        self._mutated = [c for c in selected if self._options.mutate or c.settings.options.get(MUST_CATCH)]
        if self._mutated:
            from orchestrator.running.mutants import Bench, Mutation

            bench = Bench.of(self._project.anew(), self._options)
            Mutation(bench, self._options, self._progress, self._mutant_faults).perform(self._mutated)

    def _report(self, *, is_idle: bool) -> None:
        if not self._is_reported:
            # Files may have been edited while cells ran.
            is_idle = is_idle and not self._mutated
            now = self._project if is_idle else self._project.anew()
            self._publish(now)
            self._edited = () if is_idle else self._project.edited_by(now)
            self._is_reported = True


def warn_of_unmasked_values(cells: Sequence[Cell], progress: Progress) -> None:
    for name in sorted({name for cell in cells for name in cell.settings.pass_env}):
        if too_short_to_mask(os.environ.get(name, "")):
            progress.note(
                f"the value of {name} is too short to mask (under {SHORTEST} characters), "
                "so logs and reports may show it"
            )
