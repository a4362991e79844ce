"""Read results folders to decide and to report, for `gate`, `report` and the end of a run."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from orchestrator.gate.decision import Decision, Gate
from orchestrator.gate.standing import Standing, find_stores
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.matrix.load import nearest_matrix
from orchestrator.reports import write_reports
from orchestrator.reports.faults import Fault, faults_of
from orchestrator.reports.project import ProjectFacts
from orchestrator.reports.sources import Sources
from orchestrator.results.store import Store
from orchestrator.terminal.decision import without_cases

_ASK_THE_GATE = "remove the record whose path `proofmatrix gate` gives"


def decide(
    matrix: Matrix, results: Path, folders: Sequence[Path] = (), *, removal: str = ""
) -> tuple[Decision, list[Standing]]:
    """Return the gate's decision and the cells that it is about. If no folders are given, read `results`.

    With `removal`, which is as in `Gate`, the remedies are meant for a reader on another machine.
    """
    gate = Gate(matrix, removal=removal) if removal else Gate(matrix, _rerun_from_here(matrix))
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
    removal: str = _ASK_THE_GATE,
) -> Callable[[], list[Fault]]:
    """Write the reports into `results`, and return a function that finds the lines at fault.

    Pass `project` to avoid reading the checkout again.
    """
    # Merged folders mostly come from other machines, and their names would mean nothing to the reader.
    gate = Gate(matrix, removal=removal) if folders else Gate(matrix, _rerun_from_here(matrix))
    project = project or Project(matrix.root, matrix.path, results)
    standings = gate.review(_stores(results, folders), results, project)
    cells = {cell.id: cell for cell in matrix.cells}
    sources = Sources(project, matrix.cells)
    facts = ProjectFacts(
        name=matrix.root.name,
        commit=project.commit,
        cells=cells,
        outside_the_gate=cells.keys() - {cell.id for cell in matrix.gate.cells},
        results=Store(results).folder,
        sources=sources,
        needs=gate.needs,
        lock_name=matrix.lock_path.name if matrix.lock_path.exists() else "",
        flags="" if folders else _file_flag(matrix) + _results_flag(matrix, results),
    )
    overview = write_reports(Store(results), standings, gate.decide, facts, with_missing=with_missing)
    return partial(faults_of, overview, sources)


def after_run(matrix: Matrix, results: Path) -> Callable[[Project], None]:
    """Return the function that writes a run's reports."""

    def write(project: Project) -> None:
        report(matrix, results, with_missing=False, project=project)

    return write


def _rerun_from_here(matrix: Matrix) -> Callable[[Standing], str]:
    """Return a function that gives the command to run a cell again.

    A run clears a blocker only if it reads this matrix and writes to a folder that the gate reads.
    """
    file, results = _file_flag(matrix), cache(partial(_results_flag, matrix))

    def rerun(standing: Standing) -> str:
        places = [results(folder) for folder in standing.folders] or [""]
        return " && ".join(standing.command + file + place for place in places)

    return rerun


def _file_flag(matrix: Matrix) -> str:
    nearest = nearest_matrix()
    is_found = nearest and nearest.resolve() == matrix.path.resolve()
    return "" if is_found else _flag("--file", matrix.path)


def _results_flag(matrix: Matrix, folder: Path) -> str:
    return "" if folder.resolve() == matrix.results_folder().resolve() else _flag("--results", folder)


def _flag(name: str, path: Path) -> str:
    return f" {name}={shlex.quote(os.path.relpath(path))}"


def _stores(results: Path, folders: Sequence[Path]) -> list[Store]:
    """Return the stores to read. The user's own comes first, because remedies send new runs there."""
    if not folders:
        return [Store(results)]
    return sorted(find_stores(folders), key=lambda store: store.folder != results.resolve())
