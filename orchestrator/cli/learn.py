"""Implement `proofmatrix learn`."""

from __future__ import annotations

import difflib
from argparse import Namespace

from orchestrator.commands.learn import learn
from orchestrator.errors import ExitCode
from orchestrator.gate.standing import fresh_records
from orchestrator.inputs.project import Project
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.matrix.edit import save
from orchestrator.results.store import Store
from orchestrator.support.text import inert
from orchestrator.terminal.plain import shown


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    cells = matrix.select(arguments.selectors)
    results = matrix.results_folder(arguments.results)
    store = Store(results)
    fresh = fresh_records(cells, Project(matrix.root, matrix.path, results), store)
    result = learn(matrix, cells, fresh, store, replace=arguments.replace)
    for cell_id, note in result.notes.items():
        print(inert(f"{cell_id}: {note}"))
    name = shown(matrix.path)
    if result.text == matrix.text:
        print(f"{name} is unchanged")
        return ExitCode.NOT_GREEN if result.incomplete else ExitCode.OK
    save(matrix.path, result.text)
    lines = difflib.unified_diff(
        matrix.text.splitlines(), result.text.splitlines(), name, name, n=2, lineterm=""
    )
    print(inert("\n".join(lines)))
    print("\nCheck that these are the paths you mean to test, then: proofmatrix run")
    return ExitCode.OK
