"""Keep the records of submitted cells correct, even if Slurm never lets their task write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.inputs.project import Project, fingerprint
from orchestrator.model import Cell, Record
from orchestrator.results.life import RecordLife
from orchestrator.results.store import Store
from orchestrator.running.planning import require_inputs
from orchestrator.runtimes.log import LOG, tail_of


class Ledger:
    def __init__(self, cells: Sequence[Cell], project: Project, store: Store, folder: Path) -> None:
        """Fingerprint the cells. `folder` will hold their earlier results for as long as the array lasts."""
        # A glob that matches nothing is refused here, and not after hours in the queue.
        fingerprints = {cell: fingerprint(cell, require_inputs(cell, project)) for cell in cells}
        self._lives = {
            cell: RecordLife(store, cell, fingerprints[cell], backups=folder / "earlier") for cell in cells
        }
        self._submitted: dict[Cell, Record] = {}

    def withdraw(self) -> None:
        """Mark each cell as unfinished before the submission, so that no old pass outlives a lost task."""
        for cell, life in self._lives.items():
            with life.lock():
                self._submitted[cell] = life.begin()

    def restore(self) -> None:
        """Put the earlier results back, because Slurm refused the array and nothing has run."""
        for cell, life in self._lives.items():
            with life.lock():
                if life.current() == self._submitted[cell]:
                    life.restore()

    def finished(self, cell: Cell) -> Record | None:
        record = self._lives[cell].current()
        return record if record and record.finished else None

    def accept(self, cell: Cell, record: Record) -> Record:
        life = self._lives[cell]
        with life.lock():
            # Another run may have stored a later record since this one was read.
            if life.current() == record:
                life.finish(record)
        return record

    def lose(self, cell: Cell, why: str, task_log: Path) -> Record:
        """Record an error for a cell whose task was lost, and add the task's last output to its log."""
        life = self._lives[cell]
        log = life.folder / LOG
        with life.lock():
            with log.open("a", encoding="utf-8", errors="replace") as stream:
                if tail := tail_of(task_log, 10):
                    stream.write(
                        f"\nproofmatrix: these are the last lines that the Slurm task printed:\n{tail}\n"
                    )
            # A test that Slurm killed with its task has not failed, whatever the task had time to write.
            failures = self._submitted[cell].failures
            record = replace(life.unfinished(why), log_tail=tail_of(log), failures=failures)
            life.finish(record)
        return record
