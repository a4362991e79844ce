"""Guess a first `matrix.toml` and noxfile from a project's files."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from orchestrator.axes import BUILT_IN
from orchestrator.axes.starting import Start, Starts, Suite
from orchestrator.commands.init import cargo, cmake, go, make, meson, python
from orchestrator.commands.init.sources import Sources

_NOTHING_FOUND = Suite(
    name="tests",
    found="no build system, tests or models that init knows",
    keys={"run": ""},
    notes=[
        "init looks beside the matrix file for CMakeLists.txt, meson.build, Cargo.toml, go.mod, "
        "or a Makefile with C, C++ or assembly. For any other build, set the suite's `apt` and `build`."
    ],
)


def propose(sources: Sources, taken: Collection[str]) -> list[Start]:
    """Return the axes of a first matrix, with at least one suite. No suite gets a name that is `taken`."""
    proposals = (system.propose(sources) for system in (cmake, meson, cargo, go, make))
    found = [suite for suite in (next(filter(None, proposals), None), python.propose(sources)) if suite]
    # A suite with no `run` keeps the whole matrix from loading, so it is written only if there is no other.
    complete = [suite for suite in found if suite.is_complete]
    starts = _starts(sources, complete) or _starts(sources, found or [_NOTHING_FOUND])
    names, renamed = set[str](), []
    for start in starts:
        suites = []
        for suite in start.suites:
            name = f"{suite.name}-{start.axis}" if suite.name in names else suite.name
            names.add(name)
            suites.append(replace(suite, name=f"matrix-{name}" if name in taken else name))
        renamed.append(replace(start, suites=suites))
    return renamed


def _starts(sources: Sources, test_suites: Sequence[Suite]) -> list[Start]:
    offers = (axis.start(sources, test_suites) for axis in BUILT_IN.values() if isinstance(axis, Starts))
    starts = [start for start in offers if start.suites]
    # An axis of which the sources show no sign gets the tests only if no other axis wants them.
    wanted = {suite.name for start in starts if start.has_signs for suite in start.suites}
    return [start for start in starts if start.has_signs or start.suites[0].name not in wanted]
