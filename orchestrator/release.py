"""What `gate`, `report` and the end of a run do with results folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.gate import Decision, Gate
from orchestrator.matrix import Matrix
from orchestrator.reports import write_reports
from orchestrator.reports.decision import without_cases
from orchestrator.results.inputs import Project
from orchestrator.results.standing import Standing, find_stores
from orchestrator.results.store import Store


def decide(matrix: Matrix, results: Path, folders: Sequence[Path] = ()) -> tuple[Decision, list[Standing]]:
    """The decision, and the cells that it is about. With no folders, `results` is read."""
    gate = Gate(matrix)
    standings = gate.review(_stores(results, folders), results)
    gated = [without_cases(standing) for standing in standings if gate.gates(standing)]
    return gate.decide(), gated


def report(
    matrix: Matrix,
    results: Path,
    folders: Sequence[Path] = (),
    *,
    with_missing: bool = True,
    project: Project | None = None,
) -> None:
    """Write the reports into `results`. `project` saves reading the checkout again."""
    gate = Gate(matrix)
    standings = gate.review(_stores(results, folders), results, project)
    write_reports(Store(results), standings, gate.decide, with_missing=with_missing)


def _stores(results: Path, folders: Sequence[Path]) -> list[Store]:
    return find_stores(folders) if folders else [Store(results)]
