"""A first `matrix.toml` and noxfile, guessed from a project's files."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from orchestrator.commands.init import cmake, make, mlir, python
from orchestrator.commands.init.draft import Suite, fallback
from orchestrator.commands.init.sources import Sources


def propose(sources: Sources, taken: Collection[str]) -> list[Suite]:
    """At least one suite, and none under a name that is `taken`."""
    native = cmake.propose(sources) or make.propose(sources)
    found = [suite for suite in (native, python.propose(sources), mlir.propose(sources)) if suite]
    # One suite with nothing to run would keep the others from loading.
    suites = [suite for suite in found if suite.is_complete] or found or [fallback()]
    return [replace(suite, name=f"matrix-{suite.name}") if suite.name in taken else suite for suite in suites]
