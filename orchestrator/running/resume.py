"""Which cells `--resume` still has to run."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.gate.standing import is_fresh
from orchestrator.inputs.project import Project
from orchestrator.model import Cell, Verdict
from orchestrator.results.store import Store


def pending(cells: Sequence[Cell], project: Project, store: Store) -> list[Cell]:
    """Those without a fresh passing record."""

    def is_done(cell: Cell) -> bool:
        record = store.read(cell.slug)
        return record is not None and record.verdict is Verdict.PASSED and is_fresh(record, cell, project)

    return [cell for cell in cells if not is_done(cell)]
