"""Work out the lines that `learn` writes into the lock for one suite."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.gate.coverage import Row
from orchestrator.gate.lock import NEVER_RUNS, Entries, Entry
from orchestrator.gate.needs import SuiteNeeds, own_key_of


def to_accept(needs: SuiteNeeds, *, everything: bool) -> list[Row]:
    """Return the rows that become accepted. Without `everything`, those are the ones that are no kernels."""
    rows = [row for row in needs.unmet if not row.is_accepted]
    if everything:
        return rows
    lost = {row for loss in needs.losses() for row in loss.rows}
    return [row for row in rows if row.unit.incidental and row.unit.is_named and row not in lost]


def entries_for(needs: SuiteNeeds, accepting: Sequence[Row], *, forget: bool, is_complete: bool) -> Entries:
    """Return the suite's new entries.

    Only `forget` drops a value at which a unit used to run. `is_complete` says that every cell has a result,
    so that a unit which none of them lists is gone.
    """
    entries: Entries = {}
    newly = set(accepting)
    for (file, name), rows in needs.lines.items():
        if not rows[0].unit.is_named:
            ran = Counter(value for row in rows for value in row.values)
            dead = [row for row in rows if not needs.is_met(row)]
            allowed = (
                len(dead) if newly.intersection(dead) else needs.entries.get((file, name), Entry()).accepted
            )
            entries[file, name] = Entry(ran=ran, accepted=min(len(dead), allowed))
            continue
        # A test's own loop may be renamed or dropped, and nothing is lost.
        kernels = [row for row in rows if not row.is_feature and not row.unit.incidental]
        entries[file, name] = Entry(at=frozenset(value for row in kernels for value in row.values))
        for row in rows:
            if acceptance := _acceptance(needs, row, is_new=row in newly):
                entries[file, own_key_of(row) if rows[1:] else name] = acceptance
    for line, old in needs.entries.items():
        if old.unchecked:
            continue
        if not forget:
            entries[line] = _joined(old, entries.get(line), is_complete=is_complete)
        elif not is_complete:
            entries[line] = _with_unseen_values(needs, old, entries.get(line))
    return {line: entry for line, entry in entries.items() if entry != Entry()}


def _acceptance(needs: SuiteNeeds, row: Row, *, is_new: bool) -> Entry | None:
    old = needs.acceptance_of(row)
    if needs.is_met(row) or not (is_new or old):
        return None
    if old and old.at and not is_new:
        return replace(old, at=old.at | row.values)
    if not row.values:
        return NEVER_RUNS
    # Rounding down leaves room for another compiler's instructions.
    return Entry(at=frozenset(row.values), share=math.floor((row.passed_share or 0) * 10) / 10)


def _joined(old: Entry, new: Entry | None, *, is_complete: bool) -> Entry:
    if new is None:
        return old if old.at or old.ran or not is_complete else Entry()
    ran = Counter(old.ran) | Counter(new.ran)
    accepted = new.accepted if is_complete else old.accepted
    return Entry(at=old.at | new.at, share=new.share, ran=ran, accepted=accepted)


def _with_unseen_values(needs: SuiteNeeds, old: Entry, new: Entry | None) -> Entry:
    """Keep what ran in a cell that has no counts here, such as a waived one that another machine runs."""
    at = frozenset(value for value in old.at if not needs.is_known(value))
    ran = {value: count for value, count in old.ran.items() if not needs.is_known(value)}
    if new is None:
        return Entry() if old.at and not at else replace(old, at=at, ran=ran)
    return new if new == NEVER_RUNS else replace(new, at=new.at | at, ran={**new.ran, **ran})
