"""Guess a first `matrix.toml` and noxfile from a project's files."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from orchestrator.axes import BUILT_IN
from orchestrator.axes.starting import Start, Starts, Suite
from orchestrator.commands.init import cargo, cmake, go, make, meson, python
from orchestrator.commands.init.sources import Sources

_NOTHING_FOUND = Suite(
    name="tests", found="no build system, tests or models that init knows", keys={"run": ""}
)


def propose(sources: Sources, taken: Collection[str]) -> list[Start]:
    """Return the axes of a first matrix, with at least one suite. No suite gets a name that is `taken`."""
    proposals = (system.propose(sources) for system in (cmake, meson, cargo, go, make))
    native: Suite | None = next(filter(None, proposals), None)
    found = [suite for suite in (native, python.propose(sources)) if suite]
    # A suite with no `run` keeps the whole matrix from loading, so it is written only if there is no other.
    complete = [suite for suite in found if suite.is_complete]
    starts = _starts(sources, complete) or _starts(sources, found or [_NOTHING_FOUND])
    if (not native or native.found.startswith("Make")) and (obstacle := make.obstacle(sources)):
        first, *others = starts[0].suites
        starts[0] = replace(starts[0], suites=[replace(first, notes=[obstacle, *first.notes]), *others])
    return [
        replace(start, suites=[_renamed_if_taken(taken, suite) for suite in start.suites]) for start in starts
    ]


def _starts(sources: Sources, test_suites: Sequence[Suite]) -> list[Start]:
    starts = (axis.start(sources, test_suites) for axis in BUILT_IN.values() if isinstance(axis, Starts))
    return [start for start in starts if start.suites]


def _renamed_if_taken(taken: Collection[str], suite: Suite) -> Suite:
    return replace(suite, name=f"matrix-{suite.name}") if suite.name in taken else suite
