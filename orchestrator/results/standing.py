"""Which planned cells have a record that still holds."""

from __future__ import annotations

from collections.abc import Iterable

from orchestrator.model import Cell, Record
from orchestrator.results.fingerprint import fingerprint
from orchestrator.results.inputs import Project
from orchestrator.results.store import Store


def is_fresh(record: Record, cell: Cell, project: Project) -> bool:
    return record.fingerprint.still_holds(fingerprint(cell, project.inputs(cell.settings.inputs)))


def fresh_records(cells: Iterable[Cell], project: Project, store: Store) -> dict[Cell, Record]:
    stored = ((cell, store.read(cell.slug)) for cell in cells)
    return {cell: record for cell, record in stored if record and is_fresh(record, cell, project)}
