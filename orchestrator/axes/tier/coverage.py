"""`must_cover`: the ISA sets that a suite's cells must execute between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.tier import scan
from orchestrator.axes.tier.counts import CodeCounts
from orchestrator.axes.tier.isa import Chip
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Evidence, Outcome, Plan
from orchestrator.support import globs

# Every x86-64 program has these, and every cell runs them.
_BASELINE = frozenset({"SSE", "SSE2"})


def required_sets(must_cover: Sequence[str], outcome: Outcome) -> tuple[str, ...]:
    """Raises `UsageError` where a glob names no binary: it would ask for nothing, and always hold."""
    for link in filter(globs.matcher(must_cover), outcome.links):
        raise UsageError(f"{link} is a link to no file of the workspace", "copy the file there in `build`")
    named = filter(globs.matcher(must_cover), outcome.paths())
    binaries = [name for name in named if scan.is_binary(outcome.files / name)]
    for glob in globs.unmatched(must_cover, binaries):
        raise UsageError(
            f"{glob!r} matches no binary after run", "name a program or library in the workspace"
        )
    from orchestrator.axes.tier.scan.contents import contents_of

    held = (contents_of(outcome.files / name, name) for name in binaries)
    found = frozenset().union(*(contents.sets for contents in held))
    # No cell could ever run a set that no chip has, such as AMD's FMA4.
    return tuple(sorted((found & chips.isa_sets()) - _BASELINE))


def add_to(plan: Plan, cell: Cell) -> Plan:
    return replace(plan, collect=(*plan.collect, cell.settings.options.get("must_cover", ())))


def assess(
    cell: Cell, chip: Chip, plan: Plan, outcome: Outcome, counts: CodeCounts | None, evidence: Evidence
) -> Evidence:
    if not (must_cover := cell.settings.options.get("must_cover")):
        return evidence
    try:
        return replace(evidence, required=required_sets(must_cover, outcome))
    except UsageError as error:
        raise UsageError(f"must_cover: {error.cause}", error.hint) from None
