"""The records of submitted cells, which Slurm may never let a task write."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.inputs.project import Project, fingerprint
from orchestrator.model import Cell, Record, Verdict
from orchestrator.results.records import load_record
from orchestrator.results.store import RECORD, Store
from orchestrator.running.cell import UNFINISHED, has_finished, is_fresh_result
from orchestrator.running.planning import require_inputs
from orchestrator.runtimes.log import LOG, tail_of


class Ledger:
    def __init__(self, cells: Sequence[Cell], project: Project, store: Store, aside: Path) -> None:
        """`aside` takes the earlier records for as long as the array lasts."""
        self._store, self._aside = store, aside
        self._unfinished = {cell: _unfinished(cell, project) for cell in cells}

    def withdraw(self) -> None:
        """Before submitting: an earlier green record must not outlive a task that never starts."""
        for cell, record in self._unfinished.items():
            with self._store.lock(cell.slug):
                if self._store.read(cell.slug):
                    shutil.copyfile(self._store.cell_folder(cell.slug) / RECORD, self._earlier_path(cell))
                self._store.write(record)

    def restore(self) -> None:
        """For when Slurm refused the array, so that nothing has run."""
        for cell, record in self._unfinished.items():
            with self._store.lock(cell.slug):
                if self._store.read(cell.slug) != record:
                    continue
                if earlier := self._earlier(cell):
                    self._store.write(earlier)
                else:
                    (self._store.cell_folder(cell.slug) / RECORD).unlink()

    def finished(self, cell: Cell) -> Record | None:
        record = self._store.read(cell.slug)
        return record if record and has_finished(record) else None

    def accept(self, cell: Cell, record: Record) -> Record:
        """As in any run, `unavailable` does not replace a fresh result."""
        earlier = self._earlier(cell) if record.verdict is Verdict.UNAVAILABLE else None
        if earlier and is_fresh_result(earlier, record.fingerprint):
            with self._store.lock(cell.slug):
                self._store.write(earlier)
        return record

    def lose(self, cell: Cell, why: str, task_log: Path) -> Record:
        """Its log is what the cell printed, if it started, and then the end of what its task printed."""
        log = self._store.cell_folder(cell.slug) / LOG
        with self._store.lock(cell.slug):
            if self._store.read(cell.slug) == self._unfinished[cell]:
                self._store.reset(cell.slug)
            with suppress(FileNotFoundError), log.open("a", encoding="utf-8", errors="replace") as out:
                if tail := tail_of(task_log, 10):
                    out.write(f"\nproofmatrix: the task's own output ends:\n{tail}\n")
            record = replace(self._unfinished[cell], reason=f"{UNFINISHED}: {why}", log_tail=tail_of(log))
            self._store.write(record)
        return record

    def _earlier_path(self, cell: Cell) -> Path:
        return self._aside / f"{cell.slug}.earlier"

    def _earlier(self, cell: Cell) -> Record | None:
        with suppress(FileNotFoundError):
            return load_record(self._earlier_path(cell))
        return None


def _unfinished(cell: Cell, project: Project) -> Record:
    # A glob that matches nothing is refused here, and not after hours in the queue.
    inputs = require_inputs(cell, project)
    return Record(
        id=cell.id,
        slug=cell.slug,
        suite=cell.suite,
        axes=cell.axes,
        verdict=Verdict.ERROR,
        reason=UNFINISHED,
        fingerprint=fingerprint(cell, inputs),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
    )
