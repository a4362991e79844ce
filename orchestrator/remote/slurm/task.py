"""Run the cells of one task of the job array, on its node."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import ExitCode, ProofmatrixError
from orchestrator.matrix import Matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.reports import release
from orchestrator.running import Options, run_cells
from orchestrator.support.files import replace_file
from orchestrator.terminal.plain import PlainProgress


def write_order(path: Path, matrix: Matrix, shards: Sequence[Sequence[Cell]], options: Options) -> list[str]:
    """Write down what the tasks are to do, and return the command that each of them runs."""
    order = {
        "file": str(matrix.path),
        # The file may be edited while the tasks wait.
        "text": matrix.text,
        "shards": [[cell.id for cell in shard] for shard in shards],
        "results": str(options.results),
        "runtime": options.runtime,
        "jobs": options.jobs,
        "clean": options.clean,
        "mutate": options.mutate,
    }
    replace_file(path, json.dumps(order))
    # Without -P, a folder of the user's named `orchestrator` would be imported instead of us.
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    if options.incremental:
        command.append("--incremental")
    return command


def main(path: Path, *, incremental: bool = False) -> ExitCode:
    """Run this task's cells. The status is 0 whatever their verdicts, so Slurm's state is about the task."""
    order = json.loads(path.read_bytes())
    number = int(os.environ["SLURM_ARRAY_TASK_ID"])
    ours = set(order["shards"][number - 1])
    # Some clusters do not bind a task to its cores, and it would see all of the node's.
    cores = int(os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or 1)
    options = Options(
        results=Path(order["results"]),
        runtime=order["runtime"],
        jobs=order["jobs"] or cores,
        clean=order["clean"],
        incremental=incremental,
        mutate=order.get("mutate", False),
    )
    try:
        matrix = load_matrix(Path(order["file"]), order["text"])
        cells = [cell for cell in matrix.cells if cell.id in ours]
        progress = PlainProgress(sys.stdout, len(cells))
        summary = run_cells(matrix, cells, options, progress, release.after_run(matrix, options.results))
    except ProofmatrixError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    if summary.interrupted:
        return ExitCode.INTERRUPTED
    with suppress(OSError):
        completion_mark(path.parent, number).touch()
    return ExitCode.OK


def completion_mark(folder: Path, number: int) -> Path:
    """Return the file that says that a task ran to its end, even after Slurm has forgotten the task."""
    return folder / f"{number}.completed"


if __name__ == "__main__":
    raise SystemExit(main(Path(sys.argv[1]), incremental="--incremental" in sys.argv[2:]))
