"""Define what a built-in axis provides."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Protocol

from orchestrator.model.cells import Cell, Key
from orchestrator.model.evidence import Evidence
from orchestrator.model.plans import (
    Outcome,
    Plan,
)


class Site(Protocol):
    """This tells an axis, while it plans, about the place where a cell will run."""

    @property
    def in_container(self) -> bool:
        """Say whether tools can be built and added.

        If not, only tools that are already present can be used.
        """

    @property
    def environ(self) -> Mapping[str, str]:
        """Return the environment variables of the user's shell."""


class Axis(Protocol):
    """A built-in axis.

    `parse` and `check` may raise `UsageError`, and `plan` may raise `UnavailableError`.
    """

    name: str
    #: These are the axis's own suite keys, whose values reach it in `Settings.options`.
    keys: tuple[Key, ...]

    def parse(self, value: str) -> str:
        """Return the canonical spelling of a value."""

    def witness_names(self) -> Collection[str]:
        """Return the name of every witness that belongs to this axis."""

    def check(self, cell: Cell) -> None:
        """Refuse a cell that could never be green. This is called when the matrix is loaded."""

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        """Add this axis's tools, steps and variables."""

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        """Say whether the cell exercised this axis's value."""
