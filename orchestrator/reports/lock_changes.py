"""Say in what the fresh records differ from `matrix.lock`, which is what a reviewer wants to know first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from orchestrator.gate.lock import Entry, in_order
from orchestrator.gate.locking import entries_for
from orchestrator.gate.needs import SuiteNeeds
from orchestrator.support.text import listed


def lock_changes(suites: Sequence[SuiteNeeds]) -> list[str]:
    """Return one sentence for each change, with what got worse first."""
    worse = [f"{needs.suite}: {change}" for needs in suites for change in _for_the_worse(needs)]
    return worse + [f"{needs.suite}: {change}" for needs in suites for change in _for_the_better(needs)]


def _for_the_worse(needs: SuiteNeeds) -> Iterator[str]:
    losses = needs.losses()
    for loss in losses:
        fate = "is gone, and ran" if loss.is_gone else "no longer runs"
        if not loss.rows and not loss.is_gone:
            fate = "has fewer members that run"
        yield f"{loss.name} of {loss.file} {fate} on {listed(loss.values)}"
    lost = {row for loss in losses for row in loss.rows}
    unexpected = {row for row in needs.unmet if not (row.is_accepted or row.is_feature)} - lost
    for (file, name), rows in sorted(needs.lines.items()):
        # What the lock lists and has not lost only waits for a cell to pass.
        if not needs.entries.get((file, name), Entry()).at and unexpected.intersection(rows):
            fate = "ran too little" if any(row.values for row in rows) else "ran in no passing cell"
            yield f"{name} of {file} {fate}, and is not accepted"


def _for_the_better(needs: SuiteNeeds) -> Iterator[str]:
    for (file, name), new in sorted(entries_for(needs, [], forget=False, is_complete=False).items()):
        old = needs.entries.get((file, name))
        known = old or Entry()
        more = {value for value, count in new.ran.items() if count > known.ran.get(value, 0)}
        values = listed(in_order(new.at - known.at))
        if more:
            yield f"{name} of {file} has more members that run on {listed(in_order(more))}"
        elif values and not old:
            yield f"{name} of {file} is new, and runs on {values}"
        elif values:
            yield f"{name} of {file} now {'also ' if known.at else ''}runs on {values}"
