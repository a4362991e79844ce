"""Implement `proofmatrix report`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from orchestrator.errors import ExitCode
from orchestrator.gate.standing import find_stores
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.model import Record
from orchestrator.reports import release
from orchestrator.results.durations import write_durations
from orchestrator.results.store import Store
from orchestrator.terminal.plain import reports_line, shown


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    results = matrix.results_folder(arguments.results)
    folders = [Path(folder) for folder in arguments.folders]
    release.report(matrix, results, folders)
    print(reports_line(results))
    if arguments.durations:
        stores = find_stores(folders) if folders else [Store(results)]
        records = (found for store in stores for found in store.records() if isinstance(found, Record))
        print(f"durations: {shown(write_durations(matrix.root, matrix.cells, records))}")
    return ExitCode.OK
