"""Implement `proofmatrix doctor`."""

from __future__ import annotations

import sys
from argparse import Namespace

from orchestrator.commands.doctor import Doctor
from orchestrator.errors import ExitCode
from orchestrator.inputs.project import Project
from orchestrator.matrix.load import find_matrix, load_matrix, nearest_matrix
from orchestrator.runtimes import default_runtime, open_runtime
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress

_WIDTH = 16


def main(arguments: Namespace) -> ExitCode:
    has_matrix = arguments.file or arguments.selectors or nearest_matrix()
    matrix = load_matrix(find_matrix(arguments.file)) if has_matrix else None
    cells = matrix.select(arguments.selectors) if matrix else []
    runtime = open_runtime(arguments.runtime or default_runtime())
    doctor = Doctor(runtime, PlainProgress(sys.stderr, 0), may_build=arguments.build)
    for name, text in doctor.machine():
        print(name.ljust(_WIDTH) + inert(text).replace("\n", "\n" + " " * _WIDTH), flush=True)
    lines = ["there is no matrix.toml in this folder or its parents; `proofmatrix init` writes one"]
    if matrix:
        project = Project(matrix.root, matrix.path, matrix.results_folder(arguments.results))
        lines = list(doctor.cells(cells, project))
    print("\n" + inert("\n".join(lines)))
    return doctor.exit_code
