"""Implement `proofmatrix learn`."""

from __future__ import annotations

import difflib
from argparse import Namespace
from collections.abc import Sequence

from orchestrator.commands.learn import learn
from orchestrator.commands.learn_lock import LockResult, learn_lock
from orchestrator.errors import ExitCode
from orchestrator.gate.lock import read_lock, text_of
from orchestrator.gate.standing import fresh_records
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix, find_matrix, load_matrix
from orchestrator.matrix.edit import save
from orchestrator.model import Cell, Record, Verdict
from orchestrator.reports import release
from orchestrator.results.store import Store
from orchestrator.running.again import judge_again
from orchestrator.support.text import inert
from orchestrator.terminal.plain import shown
from orchestrator.units import MUST_CATCH


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    # A damaged lock must stop us before anything is written.
    read_lock(matrix.lock_path)
    cells = matrix.select(arguments.selectors)
    store = Store(matrix.results_folder(arguments.results))
    project = Project(matrix.root, matrix.path, store.folder)
    judged = _judged_again(cells, project, store)
    result = learn(
        matrix,
        cells,
        fresh_records(cells, project, store),
        store,
        replace=arguments.replace,
        accept=arguments.accept,
        adds_values=not (arguments.selectors or arguments.accept),
    )
    for subject, note in result.notes.items():
        print(inert(f"{subject}: {note}"))
    is_edited = result.text != matrix.text
    if is_edited:
        matrix = _saved(matrix, result.text)
        cells = matrix.select(arguments.selectors)
        judged += _judged_again(cells, project, store)
    else:
        print(f"{shown(matrix.path)} is unchanged")
    suites = {cell.suite for cell in cells} if arguments.selectors else None
    locked = learn_lock(matrix, suites, project, store, accept=arguments.accept)
    _save_lock(matrix, locked)
    if judged or locked.is_changed:
        release.report(matrix, store.folder, with_missing=False, project=project)
    if is_edited:
        fresh = fresh_records(cells, project, store)
        have_passed = all(cell in fresh and fresh[cell].verdict is Verdict.PASSED for cell in cells)
        # A cell that passes only now has not had its mutants tried.
        has_mutants = any(cell.settings.options.get(MUST_CATCH) for cell in cells)
        then = "gate" if have_passed and not has_mutants else "run --resume"
        print(f"\nCheck that these are the paths you mean to test, then: proofmatrix {then}")
    is_stuck = locked.is_refused or (result.incomplete and not is_edited)
    return ExitCode.NOT_GREEN if is_stuck else ExitCode.OK


def _judged_again(cells: Sequence[Cell], project: Project, store: Store) -> list[Record]:
    return [record for cell in cells if (record := judge_again(cell, project, store))]


def _saved(matrix: Matrix, text: str) -> Matrix:
    save(matrix.path, text)
    name = shown(matrix.path)
    lines = difflib.unified_diff(matrix.text.splitlines(), text.splitlines(), name, name, n=2, lineterm="")
    print(inert("\n".join(lines)))
    return load_matrix(matrix.path)


def _save_lock(matrix: Matrix, locked: LockResult) -> None:
    for note in locked.notes:
        print(inert(note))
    if locked.is_changed:
        save(matrix.lock_path, text_of(locked.lock))
        print(f"wrote {shown(matrix.lock_path)}; commit it")
