"""Show what a run would build and run, without building or writing anything."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from orchestrator.errors import UnavailableError
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell, Plan
from orchestrator.running import Options
from orchestrator.running.planning import (
    plan_cell,
    require_inputs,
    require_place_for_arguments,
    unbuilt_dockerfiles,
)
from orchestrator.running.resume import pending
from orchestrator.runtimes import open_runtime


def describe_run(matrix: Matrix, selected: Sequence[Cell], options: Options) -> str:
    project, site = Project(matrix.root, matrix.path, options.results), open_runtime(options.runtime)
    cells = pending(selected, project, options, blocks_flaky=matrix.gate.blocks_flaky)
    lines = []
    for cell in cells:
        if options.args:
            require_place_for_arguments(cell)
        files = len(require_inputs(cell, project).files)
        try:
            plan = plan_cell(cell, site, options.args, project)
            rows = list(_rows(plan, files, in_container=site.in_container))
        except UnavailableError as error:
            rows = [("unavailable", str(error))]
        lines += [cell.id, *(_row(name, text) for name, text in rows if text), ""]
    lines += unbuilt_dockerfiles(cells, site)
    return "\n".join([*lines, f"would run {len(cells)} of {len(matrix.cells)} cells"])


def _rows(plan: Plan, files: int, *, in_container: bool) -> Iterator[tuple[str, str]]:
    if in_container:
        if dockerfile := plan.image.dockerfile:
            yield "dockerfile", dockerfile.path
            yield "from", " ".join(dockerfile.parents)
            yield "copies", _counted(len(dockerfile.files.keys() - {dockerfile.path}))
        else:
            yield "image", plan.image.base
        yield "apt", " ".join(plan.image.apt)
        yield "setup", plan.image.setup or ""
        yield "tools", " ".join(tool.name for tool in plan.image.tools)
    yield "inputs", _counted(files)
    if plan.build:
        yield "build", plan.build.command
        yield "build_env", _variables(plan.build.env)
    yield "run", plan.run or ""
    yield "arguments", shlex.join(plan.args)
    yield "env", _variables(plan.env)
    yield "pass_env", " ".join(plan.passed_env)


def _counted(files: int) -> str:
    return f"{files} file{'' if files == 1 else 's'}"


def _variables(env: Mapping[str, str]) -> str:
    return "\n".join(f"{name}={shlex.quote(value)}" for name, value in env.items())


def _row(name: str, text: str) -> str:
    return f"  {name:<12}" + text.strip().replace("\n", "\n" + " " * 14)
