"""Implement `proofmatrix gate`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from orchestrator.errors import ExitCode
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.reports import release
from orchestrator.support.text import inert
from orchestrator.terminal.decision import as_json, as_text


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    folders = [Path(folder) for folder in arguments.folders]
    decision, gated = release.decide(matrix, matrix.results_folder(arguments.results), folders)
    text = json.dumps(as_json(decision, gated), indent=2) if arguments.json else as_text(decision, gated)
    print(inert(text))
    return ExitCode.OK if decision.passes else ExitCode.NOT_GREEN
