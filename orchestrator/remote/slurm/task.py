"""What one task of the array runs, on its node."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import ExitCode, ProofmatrixError
from orchestrator.matrix import Matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.reports import release
from orchestrator.running import Options, run_cells
from orchestrator.support.files import replace_file
from orchestrator.terminal.plain import PlainProgress


def write_order(path: Path, matrix: Matrix, shards: Sequence[Sequence[Cell]], options: Options) -> list[str]:
    """Gives the command that carries it out."""
    order = {
        "file": str(matrix.path),
        # The file may be edited while the tasks wait.
        "text": matrix.text,
        "shards": [[cell.id for cell in shard] for shard in shards],
        "results": str(options.results),
        "runtime": options.runtime,
        "jobs": options.jobs,
    }
    replace_file(path, json.dumps(order))
    # Without -P, a folder of the user's named `orchestrator` would be imported instead of us.
    return [sys.executable, "-P", "-m", __name__, str(path)]


def main(path: Path) -> ExitCode:
    """Succeeds once each cell has a verdict, so that Slurm's state tells only of the task itself."""
    order = json.loads(path.read_text())
    ours = set(order["shards"][int(os.environ["SLURM_ARRAY_TASK_ID"]) - 1])
    # Some clusters do not bind a task to its cores, and it would see all of the node's.
    cores = int(os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or 1)
    options = Options(results=Path(order["results"]), runtime=order["runtime"], jobs=order["jobs"] or cores)
    try:
        matrix = load_matrix(Path(order["file"]), order["text"])
        cells = [cell for cell in matrix.cells if cell.id in ours]
        progress = PlainProgress(sys.stdout, len(cells))
        summary = run_cells(matrix, cells, options, progress, release.after_run(matrix, options.results))
    except ProofmatrixError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    return ExitCode.INTERRUPTED if summary.interrupted else ExitCode.OK


if __name__ == "__main__":
    raise SystemExit(main(Path(sys.argv[1])))
