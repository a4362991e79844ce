"""Define the protocols through which an axis serves `try`, which has no matrix to name its values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from orchestrator.axes.abilities import Learns
from orchestrator.model import Cell, Evidence, Plan

#: What each value that has been tried showed. It is None for one at which nothing could be run.
Seen = Mapping[str, Evidence | None]


class Search(Protocol):
    """Names the values to try, a round at a time. Each round follows from what the earlier ones ran."""

    def next_round(self, seen: Seen) -> list[str]: ...

    def in_place(self, cell: Cell, plan: Plan) -> Plan:
        """Adapt a plan to the current folder. Its evidence may omit idle units that an earlier round has."""

    def completed(self, evidence: Evidence, seen: Seen) -> Evidence:
        """Return the evidence with the units that `in_place` let it omit."""

    def in_order(self, seen: Seen) -> list[str]: ...

    def worth_keeping(self, seen: Seen) -> list[str]:
        """Return the values that a matrix needs, whatever the command did at them."""

    def keys_to_keep(self, given: Mapping[str, Sequence[str]], seen: Seen) -> dict[str, Sequence[str]]:
        """Return the suite keys with which a cell would judge alike. `given` came from the command line."""

    def reworded(self, text: str) -> str:
        """Return a cell's reason or hint as it is said to someone who has options and no matrix."""

    def own_output(self, log: str) -> str:
        """Return the log without the lines that our tools added."""


@runtime_checkable
class Searches(Learns, Protocol):
    def search(self, command: Sequence[str], named: Sequence[str], *, takes_all: bool) -> Search: ...
