"""Bring `matrix.lock` up to date with the fresh records, for `proofmatrix learn`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.gate.coverage import Row
from orchestrator.gate.decision import Gate
from orchestrator.gate.families import in_families
from orchestrator.gate.lock import Lock, read_lock
from orchestrator.gate.locking import entries_for, to_accept
from orchestrator.gate.mutants import SuiteMutants
from orchestrator.gate.standing import State
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.results.store import Store
from orchestrator.support.text import listed

_MOST_NAMED = 10


@dataclass
class LockResult:
    lock: Lock
    is_changed: bool = False
    notes: list[str] = field(default_factory=list)
    #: This is true if `--accept` had to leave a suite out.
    is_refused: bool = False


def learn_lock(
    matrix: Matrix, suites: Collection[str] | None, project: Project, store: Store, *, accept: bool
) -> LockResult:
    """Return the new lock. With `suites`, the entries of the others stay as they are."""
    old, gate = read_lock(matrix.lock_path), Gate(matrix)
    result = LockResult(dict(old))
    blocking: dict[str, list[str]] = defaultdict(list)
    incomplete = set()
    for standing in gate.review([store], store.folder, project):
        if standing.planned and standing.state is not State.PASSED:
            incomplete.add(standing.suite)
            if gate.gates(standing) and not standing.waiver:
                blocking[standing.suite].append(standing.id)
    for needs in gate.needs():
        suite = needs.suite
        if suites is not None and suite not in suites:
            continue
        # The suite may only have been renamed, and its accepted kernels are then still wanted.
        if not needs.cells and not accept:
            continue
        # What such a cell would run is not dead.
        accepts_all = accept and not blocking[suite]
        mutants = SuiteMutants(needs)
        unchecked = mutants.unaccepted_names()
        if accept and not accepts_all and (needs.unmet or needs.entries or unchecked):
            cells = listed(blocking[suite], most=_MOST_NAMED)
            result.notes.append(f"{suite}: nothing is accepted until these cells have a fresh pass: {cells}")
            result.is_refused = True
        rows = to_accept(needs, everything=accepts_all)
        result.notes += _accepted(suite, rows)
        if accepts_all and (lost := [loss.name for loss in needs.losses()]):
            result.notes.append(f"{suite}: accepted the loss of {listed(lost, most=_MOST_NAMED)}")
        result.lock[suite] = entries_for(needs, rows, forget=accepts_all, is_complete=suite not in incomplete)
        result.lock[suite] |= mutants.entries(accept=accepts_all)
        if accepts_all and unchecked:
            result.notes.append(
                f"{suite}: accepted (no test was seen to check it): {listed(unchecked, most=_MOST_NAMED)}"
            )
    result.lock = {suite: entries for suite, entries in result.lock.items() if entries}
    result.is_changed = result.lock != old
    return result


def _accepted(suite: str, rows: Sequence[Row]) -> Iterator[str]:
    by_cause: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_cause[row.unit.incidental or ("it ran too little" if row.values else "it never ran")].append(row)
    for cause, group in by_cause.items():
        names = []
        if nameless := sum(not row.unit.is_named for row in group):
            names.append(f"{nameless:,} with no name")
        for name, members in in_families(row for row in group if row.unit.is_named):
            names.append(f"{name} ({len(members):,})" if members[1:] else name)
        yield f"{suite}: accepted ({cause}): {listed(list(dict.fromkeys(names)), most=_MOST_NAMED)}"
