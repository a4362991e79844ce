"""A selection of cells, run to records and reports."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator import release
from orchestrator.cache import cache_folder
from orchestrator.errors import BrokenError, ExitCode, UnavailableError, UsageError
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Plan, Record, Verdict
from orchestrator.progress import Progress
from orchestrator.results.fingerprint import fingerprint
from orchestrator.results.inputs import Inputs, Project
from orchestrator.results.store import Store
from orchestrator.running.cell import CellRun
from orchestrator.running.planning import plan_cell, require_place_for_arguments
from orchestrator.running.pool import Pool, Task
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Aborted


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

    @property
    def exit_code(self) -> ExitCode:
        verdicts = {record.verdict for record in self.records}
        if self.interrupted:
            return ExitCode.INTERRUPTED
        if verdicts & {Verdict.FAILED, Verdict.UNPROVEN}:
            return ExitCode.NOT_GREEN
        if Verdict.ERROR in verdicts:
            return ExitCode.BROKEN
        return ExitCode.UNAVAILABLE if verdicts == {Verdict.UNAVAILABLE} else ExitCode.OK


def run_cells(matrix: Matrix, cells: Sequence[Cell], options: Options, progress: Progress) -> Summary:
    try:
        with _signals_as_interrupt():
            return _Run(matrix, options, progress).all(cells)
    except OSError as error:
        raise BrokenError(
            f"this machine failed the run: {error}", "check the free space and permissions"
        ) from error


class _Run:
    def __init__(self, matrix: Matrix, options: Options, progress: Progress) -> None:
        self._matrix, self._options, self._progress = matrix, options, progress
        self._project = Project(matrix.root, matrix.path, options.results)
        self._store = Store(options.results)
        self._runtime = open_runtime(options.runtime)
        self._pool = Pool(options.jobs or _cores())
        self._records: dict[Cell, Record] = {}

    def all(self, cells: Sequence[Cell]) -> Summary:
        plans = {cell: self._plan(cell) for cell in cells}
        # Now, so that a folder that cannot take the results is refused before any image is built.
        with self._store.lock_reports():
            pass
        if self._options.args:
            self._store = Store(self._options.results / "partial")
        interrupted = False
        with tempfile.TemporaryDirectory(dir=cache_folder("runs"), ignore_cleanup_errors=True) as scratch:
            preparation = Preparation(self._pool, self._runtime, Path(scratch), self._progress)
            tasks = [self._schedule(cell, plans[cell], preparation) for cell in cells]
            try:
                self._pool.run(on_interrupt=self._runtime.abort)
            except KeyboardInterrupt:
                interrupted = True
        if not self._options.args:
            release.report(self._matrix, self._options.results, with_missing=False)
        for task in tasks:
            if task.error and not interrupted and not isinstance(task.error, Aborted):
                raise task.error
        return Summary(
            records=tuple(self._records[cell] for cell in cells if cell in self._records),
            store=self._store,
            selected=len(cells),
            partial=bool(self._options.args),
            interrupted=interrupted,
        )

    def _plan(self, cell: Cell) -> Plan | UnavailableError:
        """Also refuses, before anything runs, what loading the matrix could not know."""
        if self._options.args:
            require_place_for_arguments(cell)
        for glob in self._inputs(cell).unmatched:
            cause = f"{cell.settings.place('inputs', glob)}: {glob!r} matches no file"
            raise UsageError(cause, f"globs start at {self._project.root}, and ** crosses folders")
        try:
            return plan_cell(cell, self._runtime, self._options.args)
        except UnavailableError as error:
            return error

    def _inputs(self, cell: Cell) -> Inputs:
        return self._project.inputs(cell.settings.inputs)

    def _schedule(self, cell: Cell, plan: Plan | UnavailableError, preparation: Preparation) -> Task[None]:
        inputs = self._inputs(cell)
        life = CellRun(cell, fingerprint(cell, inputs), self._runtime, self._store, self._progress)
        if isinstance(plan, UnavailableError):
            return self._pool.add(partial(self._skip, life, plan))
        life.withdraw_stale_record()
        prepared = preparation.prepare(cell, plan, inputs)
        return self._pool.add(partial(self._run, life, plan, prepared), [prepared.plan, prepared.workspace])

    def _skip(self, life: CellRun, error: UnavailableError) -> None:
        self._finish(life.cell, life.unavailable(error))

    def _run(self, life: CellRun, plan: Plan, prepared: Prepared) -> None:
        self._finish(life.cell, life.run(plan, prepared))

    def _finish(self, cell: Cell, record: Record) -> None:
        self._records[cell] = record
        self._progress.finished(record)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _signals_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Under nohup, SIGHUP is ignored on purpose.
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
