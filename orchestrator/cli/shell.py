"""Implement `proofmatrix shell`."""

from __future__ import annotations

from argparse import Namespace

from orchestrator.commands.shell import enter
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.runtimes import default_runtime, open_runtime


def main(arguments: Namespace) -> int:
    matrix = load_matrix(find_matrix(arguments.file))
    runtime = open_runtime(arguments.runtime or default_runtime())
    return enter(matrix, arguments.cell, matrix.results_folder(arguments.results), runtime)
