"""`proofmatrix run`."""

from __future__ import annotations

from argparse import Namespace

from orchestrator.console import run_and_show
from orchestrator.errors import ExitCode
from orchestrator.matrix import Matrix, find_matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.remote.durations import read_durations
from orchestrator.reports.terminal import inert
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
    cells = _share(matrix, arguments)
    if not cells:
        print(f"shard {'/'.join(map(str, arguments.shard))} is empty: there are fewer cells than shards")
        return ExitCode.OK
    if arguments.dry_run:
        from orchestrator.preview import describe_run

        print(inert(describe_run(matrix, cells, options)))
        return ExitCode.OK
    return run_and_show(matrix, cells, options).exit_code


def _share(matrix: Matrix, arguments: Namespace) -> list[Cell]:
    """This machine's part of the selection. It comes before `--resume`, since machines have other records."""
    cells = matrix.select(arguments.selectors)
    if arguments.job:
        from orchestrator.remote.jobs import cells_of_job

        cells = cells_of_job(matrix, cells, *arguments.job)
    if arguments.shard:
        from orchestrator.remote.shards import split, weigh

        number, count = arguments.shard
        shards = split(cells, count, weigh(cells, read_durations(matrix.root)))
        cells = shards[number - 1] if number <= len(shards) else []
    return cells
