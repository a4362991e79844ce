"""Implement `proofmatrix list`."""

from __future__ import annotations

import json
from argparse import Namespace

from orchestrator.errors import ExitCode
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.support.text import inert


def main(arguments: Namespace) -> ExitCode:
    cells = load_matrix(find_matrix(arguments.file)).select(arguments.selectors)
    if arguments.json:
        rows = (json.dumps({"id": cell.id, "suite": cell.suite, "axes": cell.axes}) for cell in cells)
        print(inert("[\n  " + ",\n  ".join(rows) + "\n]"))
    else:
        print(inert("\n".join(cell.id for cell in cells)))
    return ExitCode.OK
