"""Implement `proofmatrix github`."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from orchestrator.errors import ExitCode, UsageError
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix, find_matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.remote.github import actions
from orchestrator.remote.github.jobs import MOST_JOBS, cells_of_job, job_matrix, plan_jobs
from orchestrator.remote.github.leftovers import ignore_leftovers
from orchestrator.reports import release
from orchestrator.results.store import Store
from orchestrator.runtimes import default_runtime
from orchestrator.support.text import inert, listed
from orchestrator.terminal.decision import as_json, as_text
from orchestrator.terminal.plain import PlainProgress

if TYPE_CHECKING:
    from orchestrator.remote.github.image_cache import ImageCache

#: For each argument, this gives its name in messages and the actions that accept it.
_ACCEPTED_BY = {
    "selectors": ("a selector", ("matrix", "cache-key", "images")),
    "shards": ("--shards", ("matrix", "workflow")),
    "per_cell": ("--per-cell", ("matrix", "workflow")),
    "check": ("--check", ("workflow",)),
    "tools": ("--tools", ("matrix", "cache-key", "images")),
    "job": ("--job", ("cache-key", "images")),
    "folder": ("--folder", ("images", "gate")),
    "earlier": ("--earlier", ("gate",)),
}


def main(arguments: Namespace) -> ExitCode:
    for name, (typed, accepting) in _ACCEPTED_BY.items():
        if getattr(arguments, name) and arguments.what not in accepting:
            cause = f"github {arguments.what} does not take {typed}"
            raise UsageError(cause, f"remove it; it belongs to github {listed(accepting)}")
    act = {
        "matrix": _matrix,
        "workflow": _workflow,
        "ignore-leftovers": _ignore_leftovers,
        "cache-key": _cache_key,
        "images": _images,
        "gate": _gate,
    }
    return act[arguments.what](load_matrix(find_matrix(arguments.file)), arguments)


def _matrix(matrix: Matrix, arguments: Namespace) -> ExitCode:
    least = MOST_JOBS if arguments.per_cell else arguments.shards or 1
    jobs = plan_jobs(matrix, matrix.select(arguments.selectors), least)
    print(inert(json.dumps(job_matrix(jobs, for_tools=arguments.tools))))
    return ExitCode.OK


def _workflow(matrix: Matrix, arguments: Namespace) -> ExitCode:
    from orchestrator.remote.github.workflow import Workflow

    flags = "--per-cell" if arguments.per_cell else f"--shards {arguments.shards}" if arguments.shards else ""
    workflow = Workflow(matrix, flags)
    name = os.path.relpath(workflow.path)
    if not arguments.check:
        workflow.write()
        print(f"wrote {name}")
        if "file://" in (matrix.github.install or ""):
            print("warning: `install` under [github] names a local path, which GitHub's runners cannot reach")
            print("hint: replace it with a git URL or a wheel's URL, and run this command again")
    elif difference := workflow.difference():
        print(inert("\n".join([*difference, ""])) if workflow.path.exists() else "", end="")
        print(f"{name} is {'out of date' if workflow.path.exists() else 'missing'}")
        print(
            "hint: run this command without --check, with any --shards or --per-cell that you use, "
            "and commit the file"
        )
        return ExitCode.NOT_GREEN
    else:
        print(f"{name} is up to date")
    return ExitCode.OK


def _ignore_leftovers(matrix: Matrix, arguments: Namespace) -> ExitCode:
    for line in ignore_leftovers(matrix.root):
        print(inert(line))
    return ExitCode.OK


def _cache_key(matrix: Matrix, arguments: Namespace) -> ExitCode:
    if default_runtime() != "host":
        actions.set_outputs(_image_cache(matrix, arguments, sys.stderr).keys())
    return ExitCode.OK


def _images(matrix: Matrix, arguments: Namespace) -> ExitCode:
    if not arguments.folder:
        raise UsageError(
            "github images needs a folder in which to keep the images", "name one with --folder DIR"
        )
    _image_cache(matrix, arguments, sys.stdout).fill(Path(arguments.folder))
    return ExitCode.OK


def _image_cache(matrix: Matrix, arguments: Namespace, log: TextIO) -> ImageCache:
    from orchestrator.remote.github.image_cache import ImageCache

    project = Project(matrix.root, matrix.path, matrix.results_folder(arguments.results))
    cells, private = _cells(matrix, arguments), matrix.github.cache_private
    return ImageCache(cells, PlainProgress(log, 0), project, private, only_tools=arguments.tools)


def _gate(matrix: Matrix, arguments: Namespace) -> ExitCode:
    from orchestrator.remote.github.attempts import NEW_RUN, EarlierAttempts

    results = matrix.results_folder(arguments.results)
    folders = [Path(arguments.folder)] if arguments.folder else []
    if arguments.earlier:
        if not folders:
            raise UsageError("--earlier needs the folder of this attempt's results", "add --folder DIR")
        earlier = EarlierAttempts(Path(arguments.earlier), folders[0])
        earlier.keep({cell.slug for cell in matrix.cells})
        if matrix.gate.blocks_flaky is not False:
            earlier.refuse_lost_failures()
        folders += earlier.dropped_results()
    find_faults = release.report(matrix, results, folders, removal=NEW_RUN)
    decision, gated = release.decide(matrix, results, folders, removal=NEW_RUN)
    with Store(results).replacing("gate.json") as out:
        out.write(json.dumps(as_json(decision, gated), indent=2).encode())
    actions.add_to_summary(results / "summary.md")
    folder = matrix.root.relative_to(actions.repository_of(matrix))
    annotations = actions.error_lines(decision.blockers, find_faults(), folder)
    print(inert(as_text(decision, gated)), *annotations, sep="\n")
    return ExitCode.OK if decision.passes else ExitCode.NOT_GREEN


def _cells(matrix: Matrix, arguments: Namespace) -> list[Cell]:
    cells = matrix.select(arguments.selectors)
    chosen = cells_of_job(matrix, cells, *arguments.job) if arguments.job else cells
    if not arguments.tools:
        return chosen
    runners = set(map(matrix.github.runner, chosen))
    return [cell for cell in cells if matrix.github.runner(cell) in runners]
