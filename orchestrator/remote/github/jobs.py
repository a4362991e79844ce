"""Divide the cells among jobs of GitHub Actions. A job finds its cells from its number and the count."""

from __future__ import annotations

import heapq
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from orchestrator.errors import UsageError
from orchestrator.matrix import Matrix
from orchestrator.matrix.github_table import Labels
from orchestrator.model import Cell
from orchestrator.remote.shards import build_variants, load, pack, shared_work, split, weigh
from orchestrator.results.durations import read_durations
from orchestrator.units import MUST_CATCH

#: GitHub allows no more jobs in one matrix.
MOST_JOBS = 256
_LONGEST_NAME = 80
#: GitHub's own limit for a job, and the time that we allow for making its images.
_MOST_MINUTES, _IMAGE_MINUTES = 360, 60


@dataclass(frozen=True)
class Job:
    runs_on: Labels
    cells: Sequence[Cell]

    @property
    def minutes(self) -> int:
        """Return a time limit that leaves each cell's build and each of its tries their own `timeout`."""
        if any(cell.settings.options.get(MUST_CATCH) for cell in self.cells):
            return _MOST_MINUTES
        seconds = sum(cell.settings.timeout * (2 + cell.settings.retries) for cell in self.cells)
        return math.ceil(min(_IMAGE_MINUTES + seconds / 60, _MOST_MINUTES))

    @property
    def name(self) -> str:
        """Return what the job's cells have in common, such as `gemm(*, gcc)`."""
        suites: dict[str, list[Cell]] = {}
        for cell in self.cells:
            suites.setdefault(cell.suite, []).append(cell)
        name = ", ".join(_pattern(cells) for cells in suites.values())
        return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def plan_jobs(matrix: Matrix, cells: Sequence[Cell], least: int = 1) -> list[Job]:
    """Return a job for each set of cells that share an image, a build and a runner.

    If that gives fewer than `least` jobs, the longest ones are split.
    """
    sets: dict[tuple[Labels, Hashable], list[Cell]] = {}
    for cell in cells:
        sets.setdefault((matrix.github.runner(cell), shared_work(cell)), []).append(cell)
    weights = weigh(cells, read_durations(matrix.root))
    if len(sets) <= MOST_JOBS:
        demands = [(load(group, weights), len(group)) for group in sets.values()]
        return [
            Job(runner, shard)
            for ((runner, _), group), share in zip(sets.items(), _share_out(demands, least), strict=True)
            for shard in split(group, share, weights)
        ]
    by_runner: dict[Labels, list[list[Cell]]] = {}
    for (runner, _), group in sets.items():
        by_runner.setdefault(runner, []).append(group)
    if len(by_runner) > MOST_JOBS:
        cause = f"runs_on names {len(by_runner)} runners, and GitHub allows {MOST_JOBS} jobs"
        raise UsageError(cause, "use fewer runners, or split the matrix into several files")
    demands = [(sum(load(group, weights) for group in groups), len(groups)) for groups in by_runner.values()]
    return [
        Job(runner, part)
        for (runner, groups), share in zip(by_runner.items(), _share_out(demands, MOST_JOBS), strict=True)
        for part in pack(groups, share, weights)
    ]


def cells_of_job(matrix: Matrix, cells: Sequence[Cell], number: int, count: int) -> list[Cell]:
    jobs = plan_jobs(matrix, cells, count)
    if len(jobs) != count:
        cause = f"--job {number}/{count}: the selected cells make {len(jobs)} jobs, not {count}"
        raise UsageError(
            cause,
            "use the values of job and jobs that `proofmatrix github matrix` prints for the same selectors",
        )
    chosen = set(jobs[number - 1].cells)
    return [cell for cell in cells if cell in chosen]


def job_matrix(jobs: Sequence[Job], *, for_tools: bool = False) -> dict[str, list[dict[str, object]]]:
    """Return the matrix for `fromJSON`. It lists no cells, since they would outgrow a job's outputs.

    With `for_tools`, it has only the first job of each runner.
    """
    include: list[dict[str, object]] = []
    runners = set()
    for number, job in enumerate(jobs, 1):
        if not (for_tools and job.runs_on in runners):
            about = {
                "name": job.name,
                "cells": len(job.cells),
                "runs_on": job.runs_on,
                "minutes": job.minutes,
            }
            include.append({"job": number, "jobs": len(jobs), **about})
        runners.add(job.runs_on)
    return {"include": include}


def _share_out(demands: Sequence[tuple[int, int]], wanted: int) -> list[int]:
    """Return how many of the `wanted` jobs each group of cells gets.

    A demand is a group's total weight, and the largest number of parts that it can be split into. Each group
    gets one job, and every further job goes to the group whose parts are then the longest.
    """
    shares = [1] * len(demands)
    longest = sorted((Fraction(-weight), index) for index, (weight, most) in enumerate(demands) if most > 1)
    while longest and sum(shares) < min(wanted, MOST_JOBS):
        _, index = heapq.heappop(longest)
        shares[index] += 1
        weight, most = demands[index]
        if shares[index] < most:
            heapq.heappush(longest, (Fraction(-weight, shares[index]), index))
    return shares


def _pattern(cells: Sequence[Cell]) -> str:
    first = cells[0]
    common = [v if all(cell.axes[axis] == v for cell in cells) else "*" for axis, v in first.axes.items()]
    if set(common) - {"*"}:
        return f"{first.suite}({', '.join(common)})"
    # A suite that is cross-compiled has a job for each architecture, and their names should differ.
    shared = [name for name in build_variants(first) if all(name in build_variants(cell) for cell in cells)]
    return " on ".join([first.suite, *shared])
