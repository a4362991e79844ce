"""`proofmatrix report`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from orchestrator import release
from orchestrator.errors import ExitCode
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.reports.terminal import reports_line


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    results = matrix.results_folder(arguments.results)
    release.report(matrix, results, [Path(folder) for folder in arguments.folders])
    print(reports_line(results))
    return ExitCode.OK
