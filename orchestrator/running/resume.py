"""Which cells `--resume` still has to run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Verdict
from orchestrator.results.inputs import Project
from orchestrator.results.standing import is_fresh
from orchestrator.results.store import Store


def pending(matrix: Matrix, cells: Sequence[Cell], results: Path) -> list[Cell]:
    """Those without a fresh passing record."""
    return without_passed(cells, Project(matrix.root, matrix.path, results), Store(results))


def without_passed(cells: Sequence[Cell], project: Project, store: Store) -> list[Cell]:
    def is_done(cell: Cell) -> bool:
        record = store.read(cell.slug)
        return record is not None and record.verdict is Verdict.PASSED and is_fresh(record, cell, project)

    return [cell for cell in cells if not is_done(cell)]
