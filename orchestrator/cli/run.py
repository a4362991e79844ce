"""Implement `proofmatrix run`."""

from __future__ import annotations

import sys
from argparse import Namespace

from orchestrator.commands.run import run_and_show, show_summary
from orchestrator.errors import ExitCode, UsageError
from orchestrator.matrix import Matrix, find_matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.results.durations import read_durations
from orchestrator.running import Options
from orchestrator.runtimes import default_runtime
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress


def main(arguments: Namespace) -> ExitCode:
    _refuse_conflicting_flags(arguments)
    matrix = load_matrix(find_matrix(arguments.file))
    options = Options(
        results=matrix.results_folder(arguments.results),
        runtime=arguments.runtime or default_runtime(),
        jobs=arguments.jobs,
        args=arguments.args,
        resume=arguments.resume,
        clean=arguments.clean,
        incremental=arguments.incremental or not (arguments.clean or matrix.gate.needs_clean_builds),
        fail_fast=arguments.fail_fast,
        mutate=arguments.mutate,
    )
    cells = _cells_for_this_machine(matrix, arguments)
    if not cells:
        print(f"shard {'/'.join(map(str, arguments.shard))} is empty: there are fewer cells than shards")
        return ExitCode.OK
    if arguments.dry_run:
        from orchestrator.commands.preview import describe_run

        print(inert(describe_run(matrix, cells, options)))
        return ExitCode.OK
    if arguments.on:
        return _run_on_slurm(matrix, cells, options, arguments)
    return run_and_show(matrix, cells, options).exit_code


def _refuse_conflicting_flags(arguments: Namespace) -> None:
    if arguments.clean and arguments.incremental:
        raise UsageError("--clean and --incremental ask for opposite things", "remove one of them")
    if not arguments.on and (arguments.sbatch or arguments.tasks):
        raise UsageError("--sbatch and --tasks apply only to a run on Slurm", "add --on slurm")
    if arguments.mutate and arguments.args:
        raise UsageError("--mutate needs all the tests, so it takes no arguments after --", "remove them")
    if arguments.on and arguments.args:
        hint = "to debug one cell on a node, use `srun proofmatrix run CELL -- ARGUMENTS`"
        raise UsageError("a run on Slurm takes no arguments after --", hint)


def _run_on_slurm(matrix: Matrix, cells: list[Cell], options: Options, arguments: Namespace) -> ExitCode:
    from orchestrator.remote.slurm.array import read_options
    from orchestrator.remote.slurm.run import DEFAULT_TASKS, SlurmRun

    summary = SlurmRun(
        matrix=matrix,
        options=options,
        sbatch=read_options(arguments.sbatch or ()),
        tasks=arguments.tasks or DEFAULT_TASKS,
        progress=PlainProgress(sys.stdout, len(cells)),
    ).all(cells)
    show_summary(summary, options)
    return summary.exit_code


def _cells_for_this_machine(matrix: Matrix, arguments: Namespace) -> list[Cell]:
    """Return this machine's part of the selection.

    The split is made before `--resume` is applied, since each machine has different records.
    """
    cells = matrix.select(arguments.selectors)
    if arguments.job:
        from orchestrator.remote.github.jobs import cells_of_job

        cells = cells_of_job(matrix, cells, *arguments.job)
    if arguments.shard:
        from orchestrator.remote.shards import split, weigh

        number, count = arguments.shard
        shards = split(cells, count, weigh(cells, read_durations(matrix.root)))
        cells = shards[number - 1] if number <= len(shards) else []
    return cells
