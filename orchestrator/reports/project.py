"""Gather what the page says about the project, beyond what its records hold."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import Describes
from orchestrator.gate.coverage import Tables
from orchestrator.gate.needs import SuiteNeeds
from orchestrator.model import Cell, Evidence
from orchestrator.reports.sources import Sources


@dataclass(frozen=True, kw_only=True)
class ProjectFacts:
    name: str = ""
    #: The commit is empty outside a git checkout.
    commit: str = ""
    cells: Mapping[str, Cell] = field(default_factory=dict)
    #: The ids of the cells that the gate leaves out.
    outside_the_gate: Collection[str] = ()
    #: The results folder in which the page lies, so that it can link to the logs there.
    results: Path | None = None
    sources: Sources | None = None
    #: It returns what the gate asks of each suite, and marks the rows that the lock accepts.
    needs: Callable[[Tables], Sequence[SuiteNeeds]] = field(default=lambda tables: ())
    #: It is empty while the project has no lock.
    lock_name: str = ""
    #: What a command needs in order to find the matrix and the results.
    flags: str = ""


def titles_of(cell: Cell) -> dict[str, str]:
    """Return the full name of each of the cell's values whose axis has one."""
    titles: dict[str, str] = {}
    for name, value in cell.axes.items():
        if isinstance(axis := BUILT_IN.get(name), Describes):
            titles[name] = axis.title_of(value)
    return titles


def count_of(feature: str, evidence: Evidence) -> int | None:
    axis = BUILT_IN.get(evidence.axis)
    return axis.count_of(feature, evidence) if isinstance(axis, Describes) else evidence.counts.get(feature)
