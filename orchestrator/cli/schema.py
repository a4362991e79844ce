"""Implement `proofmatrix schema`."""

from __future__ import annotations

import json
from argparse import Namespace

from orchestrator.errors import ExitCode
from orchestrator.matrix.schema import matrix_schema


def main(arguments: Namespace) -> ExitCode:
    print(json.dumps(matrix_schema(), indent=2))
    return ExitCode.OK
