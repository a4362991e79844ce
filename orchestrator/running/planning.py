"""Define the options of a run, and derive each cell's plan."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from orchestrator.axes import axes_of
from orchestrator.errors import UsageError
from orchestrator.inputs.project import Inputs, Project
from orchestrator.matrix import names
from orchestrator.model import Build, Cell, Dockerfile, Image, Plan, Site
from orchestrator.testreports import drivers

_TAKES_ARGUMENTS = re.compile(r"\$\{?[@*]")


def plan_cell(cell: Cell, site: Site, args: Sequence[str] = (), project: Project | None = None) -> Plan:
    """Return the cell's plan, or raise `UnavailableError` if an axis cannot give its value at this site.

    Without `project`, a base that comes from a Dockerfile is only named, and cannot be built.
    """
    settings = cell.settings
    build = None
    if settings.build:
        env = {**settings.build_env, **_axis_variables(cell, settings.build_per)}
        build = Build(command=settings.build, env=env, timeout=settings.timeout, keep=settings.keep)
    plan = Plan(
        image=replace(_base(cell, project), apt=settings.apt, setup=settings.setup),
        build=build,
        run=settings.run,
        steps=settings.run_steps,
        cues=drivers.CUES,
        # A driver with an expected failure exits with 1, and the steps after it must still run.
        stop_at_failure=not settings.xfail,
        args=tuple(args),
        env={
            **settings.env,
            **_axis_variables(cell, cell.axes),
            "MATRIX_CELL": cell.id,
            "MATRIX_SUITE": cell.suite,
        },
        passed_env={name: site.environ[name] for name in settings.pass_env if name in site.environ},
        network=settings.network,
        timeout=settings.timeout,
        cpus=settings.cpus,
        memory=settings.memory,
        is_unchanged_input=partial(_is_unchanged_input, cell, project) if project else None,
        remove=(*settings.same, *settings.junit),
        collect=(settings.junit, settings.artifacts, settings.same),
    )
    for axis in axes_of(cell):
        plan = axis.plan(cell, plan, site)
    # If no axis has filled in `{arch}`, the package is for the image's own architecture.
    apt = tuple(package.replace(":{arch}", "") for package in plan.image.apt)
    return replace(plan, image=replace(plan.image, apt=apt))


def _is_unchanged_input(cell: Cell, project: Project, path: str, copy: Path) -> bool:
    original = project.root / path
    is_input = original.is_file() and path in project.inputs_of(cell).files
    return is_input and filecmp.cmp(original, copy, shallow=False)


def _base(cell: Cell, project: Project | None) -> Image:
    if (path := cell.settings.dockerfile) is None:
        return Image(base=cell.settings.image)
    # No image can have a name that starts like this, so it is never pulled by mistake.
    return Image(base=f"./{path}", dockerfile=_require_dockerfile(cell, path, project) if project else None)


def _require_dockerfile(cell: Cell, path: str, project: Project) -> Dockerfile:
    dockerfile = project.dockerfile(path)
    if not dockerfile.text:
        fault = "is a folder or an empty file" if (project.root / path).exists() else "does not exist"
        hint = f"give the path of the Dockerfile relative to {project.root}"
        raise UsageError(f"{cell.settings.place('dockerfile')}: {path} {fault}", hint)
    return dockerfile


def unbuilt_dockerfiles(cells: Iterable[Cell], site: Site) -> list[str]:
    """Return a sentence for each Dockerfile of these cells that this site has no way to build."""
    paths = set() if site.in_container else {cell.settings.dockerfile for cell in cells}
    return [
        f"the host runtime does not build {path}, so this machine must have what it would install"
        for path in sorted(filter(None, paths))
    ]


def require_inputs(cell: Cell, project: Project) -> Inputs:
    inputs = project.inputs_of(cell)
    for glob in inputs.unmatched:
        cause = f"{cell.settings.place('inputs', glob)}: {glob!r} matches no file"
        raise UsageError(cause, f"globs start at {project.root}, and ** crosses folders")
    if cell.settings.dockerfile:
        _require_dockerfile(cell, cell.settings.dockerfile, project)
    return inputs


def require_place_for_arguments(cell: Cell) -> None:
    if not _TAKES_ARGUMENTS.search(cell.settings.run or ""):
        cause = (
            f'{cell.settings.place("run")}: {cell.id} has no "$@", so the arguments after -- would be lost'
        )
        raise UsageError(cause, 'put "$@" in run, where the arguments belong')


def _axis_variables(cell: Cell, axes: Iterable[str]) -> dict[str, str]:
    return {names.variable(axis): cell.axes[axis] for axis in axes}


@dataclass(frozen=True, kw_only=True)
class Options:
    results: Path
    runtime: str = "docker"
    #: The default is the number of cores.
    jobs: int | None = None
    #: These are arguments for `run`. If there are any, the run is partial, and leaves the records alone.
    args: tuple[str, ...] = ()
    #: Whether to leave out the cells that have a fresh passing record.
    resume: bool = False
    #: Whether to build again even if no input has changed.
    clean: bool = False
    #: Whether a build may start from the output of the last one.
    incremental: bool = False
    fail_fast: bool = False
    #: Whether to try the mutants of every kernel, and not only of those that `must_catch` names.
    mutate: bool = False

    @property
    def workers(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or cores or 1

    @property
    def records_folder(self) -> Path:
        return self.results / "partial" if self.args else self.results
