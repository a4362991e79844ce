"""Work out what a suite's fresh, passing cells must run between them, and what they have left out."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from orchestrator.model import Evidence, Verdict, Waiver
from orchestrator.support.names import selects
from orchestrator.units import Need

UNCOVERED = "uncovered"
_MOST_NAMED = 10
_Key = tuple[str, str, str, str]


def _key(need: Need) -> _Key:
    return need.file, need.name, need.needs, need.machine


@dataclass
class SuiteNeeds:
    """Gathers the needs of one suite's cells as they stream by."""

    suite: str
    _axis: str = ""
    _noun: str = "unit"
    _needs: dict[_Key, Need] = field(default_factory=dict)
    _met: set[_Key] = field(default_factory=set)
    #: The features that ran in any file.
    _ran: set[str] = field(default_factory=set)
    #: The features that ran in cells which cannot tell files apart, and so speak for every file.
    _ran_unplaced: set[str] = field(default_factory=set)

    def add(self, evidence: Evidence, *, passed: bool) -> None:
        # A cell that failed may have had a build of its own, with code that no other holds.
        for need in evidence.needs or [Need(file="", name=name) for name in evidence.required]:
            self._axis = evidence.axis
            self._noun = evidence.coverage.noun if evidence.coverage else self._noun
            self._needs.setdefault(_key(need), need)
        if passed:
            self._met.update(_key(need) for need in evidence.needs if need.met)
            self._ran.update(evidence.covered)
            if evidence.coverage is None:
                self._ran_unplaced.update(evidence.covered)

    def unmet(self) -> list[Need]:
        """Return what has not run, file by file, with a file's features before its units."""
        unmet = [need for need in self._needs.values() if not self._is_met(need)]
        placed = {need.name for need in unmet if need.file and not need.needs}
        unmet = [need for need in unmet if need.file or need.needs or need.name not in placed]
        return sorted(unmet, key=lambda need: (need.file, bool(need.needs), need.name, need.needs))

    def explained(self, unmet: Sequence[Need]) -> Iterator[tuple[str, str]]:
        """Yield a reason and a remedy for each file's features, and for its units."""
        for (_, are_units), group in groupby(unmet, key=lambda need: (need.file, bool(need.needs))):
            needs = list(group)
            yield (
                self._units_reason(needs) if are_units else self._features_reason(needs),
                self._remedy(needs),
            )

    def _is_met(self, need: Need) -> bool:
        if _key(need) in self._met:
            return True
        return not need.needs and need.name in (self._ran_unplaced if need.file else self._ran)

    def _features_reason(self, needs: Sequence[Need]) -> str:
        place = f" in {needs[0].file}" if needs[0].file else ""
        reason = f"no fresh, passing cell executed {', '.join(need.name for need in needs)}{place}"
        if impossible := [need.name for need in needs if need.file and not need.could_run_at]:
            return f"{reason}\nno {self._axis} that proofmatrix knows can execute {', '.join(impossible)}"
        return reason

    def _units_reason(self, needs: Sequence[Need]) -> str:
        def described(need: Need) -> str:
            where = f"{need.could_run_at} can run it" if need.could_run_at else f"no {self._axis} can run it"
            return f"{need.name} ({need.needs}; {where})"

        if len(needs) == 1:
            return f"no fresh, passing cell ran a {self._noun} of {needs[0].file}: {described(needs[0])}"
        names = ", ".join(need.name for need in needs[:3]) + (", ..." if len(needs) > 3 else "")
        lines = [f"no fresh, passing cell ran {len(needs):,} {self._noun}s of {needs[0].file}: {names}"]
        lines += map(described, needs[:_MOST_NAMED])
        if len(needs) > _MOST_NAMED:
            lines.append(f"`proofmatrix coverage {shlex.quote(self.suite)}` lists them all")
        return "\n".join(lines)

    def _remedy(self, needs: Sequence[Need]) -> str:
        names = [need.name for need in needs]
        waiver = f"add a waiver with features = {json.dumps(names) if len(names) <= 3 else '[...]'}"
        if not needs[0].file:
            return (
                f"add a cell that does (`proofmatrix scan` on the must_cover files says which), or {waiver}"
            )
        values = list(dict.fromkeys(need.could_run_at for need in needs if need.could_run_at))
        if not values:
            return waiver
        return f"have a test reach that code on {self._axis} {', '.join(values)}, or {waiver}"


def excused(waiver: Waiver, cells: set[str], unmet: Sequence[Need]) -> set[Need]:
    """Return the needs of a suite, which has these cells, that a waiver excuses.

    A feature that never ran takes along the units that need it.
    """
    if not waiver.features:
        # A waiver of a whole suite's missing evidence has always excused its missing coverage too.
        is_about_coverage = not {UNCOVERED, Verdict.UNPROVEN}.isdisjoint(waiver.verdicts)
        return set(unmet) if is_about_coverage and cells <= waiver.covers else set()
    if cells.isdisjoint(waiver.covers):
        return set()
    named = {need for need in unmet if selects(waiver.features, filter(None, (need.name, need.symbol)))}
    features = {(need.file, need.name) for need in named if not need.needs}
    return named | {need for need in unmet if (need.file, need.needs) in features}
