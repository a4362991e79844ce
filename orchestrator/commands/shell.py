"""Prepare one cell as a run would, and open a shell instead of running its tests."""

from __future__ import annotations

import sys
from pathlib import Path

from orchestrator.errors import UsageError, faults_of_the_machine
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Plan
from orchestrator.running.planning import plan_cell, require_inputs
from orchestrator.running.pool import Pool
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.signals import signals_as_interrupt
from orchestrator.runtimes import leases
from orchestrator.runtimes.base import OutOfMemory, Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.runtimes.execute import open_shell
from orchestrator.runtimes.log import tail_of
from orchestrator.runtimes.workspace import Workspace
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress


@faults_of_the_machine("the shell session")
def enter(matrix: Matrix, selector: str, results: Path, runtime: Runtime) -> int:
    """Open a shell in the one cell that the selector matches, and return the shell's exit status."""
    cell = _one_cell(matrix, selector)
    project = Project(matrix.root, matrix.path, results)
    inputs = require_inputs(cell, project)
    with signals_as_interrupt(), leases.lease(runtime) as scratch:
        pool = Pool(1)
        incremental = not matrix.gate.needs_clean_builds
        preparation = Preparation(
            pool, runtime, scratch, PlainProgress(sys.stderr, 0), incremental=incremental
        )
        prepared = preparation.prepare(cell, plan_cell(cell, runtime, (), project), inputs)
        pool.run(on_interrupt=runtime.abort)
        plan, workspace = prepared.plan.result(), _workspace(prepared)
        print(inert(_welcome(cell, plan)), file=sys.stderr, flush=True)
        return open_shell(runtime, plan, prepared.image.result(), workspace)


def _one_cell(matrix: Matrix, selector: str) -> Cell:
    first, *others = matrix.select([selector])
    if others:
        raise UsageError(
            f"{selector!r} matches {len(others) + 1} cells, and a shell needs exactly one",
            f"name one cell, such as {first.id!r}",
        )
    return first


def _workspace(prepared: Prepared) -> Workspace:
    """Return the built workspace, or the bare inputs if the build fails, so that the user can debug it."""
    try:
        return prepared.workspace.result()
    except (BuildFailed, OutOfMemory) as failure:
        why = tail_of(failure.log) if isinstance(failure, BuildFailed) else "out of memory"
        print(inert(f"{why}\nthe build failed, so the workspace holds only the inputs"), file=sys.stderr)
        return prepared.inputs


def _welcome(cell: Cell, plan: Plan) -> str:
    lines = [f"This shell is in a copy of the workspace of {cell.id}. The copy is deleted when you exit."]
    if plan.run:
        lines.append(f"The cell's `run` command is: {plan.run.strip()}")
    if plan.launcher:
        lines.append(
            "The shell itself runs natively. To run a program as the cell does, type: "
            '"$MATRIX_LAUNCHER" PROGRAM'
        )
    return "\n".join(lines)
