"""`proofmatrix run`."""

from __future__ import annotations

from argparse import Namespace

from orchestrator.console import run_and_show
from orchestrator.errors import ExitCode
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.running import Options
from orchestrator.runtimes import default_runtime


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    options = Options(
        results=matrix.results_folder(arguments.results),
        runtime=arguments.runtime or default_runtime(),
        jobs=arguments.jobs,
        args=arguments.args,
        resume=arguments.resume,
        fail_fast=arguments.fail_fast,
    )
    cells = matrix.select(arguments.selectors)
    if arguments.dry_run:
        from orchestrator.preview import describe_run

        print(describe_run(matrix, cells, options))
        return ExitCode.OK
    return run_and_show(matrix, cells, options).exit_code
