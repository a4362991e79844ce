"""Work out which features and units a suite's fresh, passing cells must run between them, and did not."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from orchestrator.axes import machines_of
from orchestrator.gate.standing import Standing, State
from orchestrator.model import Cell, Evidence, Waiver
from orchestrator.support.names import selects
from orchestrator.support.text import listed
from orchestrator.units import Need

UNCOVERED = "uncovered"
_MOST_NAMED = 10
_LEARN_AGAIN = "once it runs, `proofmatrix learn --replace` gives it a witness"
_LEAVE_OUT = (
    "only for code that need not run, such as a fallback that the compiler vectorised, "
    'put "!NAME" in must_run'
)
_Key = tuple[str, str, str, str]


def _key(need: Need) -> _Key:
    return need.file, need.name, need.needs, need.machine


@dataclass
class SuiteNeeds:
    """Gathers the needs of one suite's cells, which are added one at a time."""

    suite: str
    _axis: str = ""
    _noun: str = "unit"
    _needs: dict[_Key, Need] = field(default_factory=dict)
    _met: set[_Key] = field(default_factory=set)
    #: For each need, the ids of the cells that ran it but did not pass.
    _met_without_passing: dict[_Key, list[str]] = field(default_factory=dict)
    #: The axis values at which a fresh cell of the suite gave evidence.
    _values: set[str] = field(default_factory=set)
    #: The machine and the name of each feature that ran, in whatever file.
    _ran: set[tuple[str, str]] = field(default_factory=set)
    #: Those of them that ran in a cell that cannot tell files apart. They count for each file of the machine.
    _ran_in_unknown_file: set[tuple[str, str]] = field(default_factory=set)

    def add(self, standing: Standing, evidence: Evidence) -> None:
        """Take in the evidence that one axis gave for a fresh cell."""
        machine = machines_of(standing.axes).get(evidence.axis, "")
        self._values.add(standing.axes.get(evidence.axis, ""))
        # The needs of a failed cell count too, since its build may hold code that no other build does.
        for need in evidence.needs or [Need(file="", name=n, machine=machine) for n in evidence.required]:
            self._axis = evidence.axis
            self._noun = evidence.coverage.noun if evidence.coverage else self._noun
            self._needs.setdefault(_key(need), need)
        if standing.state is State.PASSED:
            self._met.update(_key(need) for need in evidence.needs if need.met)
            ran = {(machine, name) for name in evidence.covered}
            self._ran |= ran
            if evidence.coverage is None:
                self._ran_in_unknown_file |= ran
        else:
            for need in filter(attrgetter("met"), evidence.needs):
                self._met_without_passing.setdefault(_key(need), []).append(standing.id)

    def unmet(self) -> list[Need]:
        """Return what has not run, file by file, with a file's features before its units."""
        unmet = [need for need in self._needs.values() if not self._is_met(need)]
        # A feature that is listed with its file need not be listed again without one.
        with_file = {(need.machine, need.name) for need in unmet if need.file and not need.needs}
        unmet = [n for n in unmet if n.file or n.needs or (n.machine, n.name) not in with_file]
        return sorted(
            unmet, key=lambda need: (need.file, bool(need.needs), need.name, need.needs, need.machine)
        )

    def explained(self, unmet: Sequence[Need], cells: Iterable[Cell]) -> Iterator[tuple[str, str]]:
        """Yield a reason and a remedy for each file's features, and for its units.

        `cells` are the suite's planned cells. What ran in a cell that did not pass is kept apart, since
        nothing is wrong with how it is reached.
        """
        planned = {cell.axes.get(self._axis, "") for cell in cells}

        def group_of(need: Need) -> tuple[str, bool, bool]:
            return need.file, _key(need) in self._met_without_passing, bool(need.needs)

        for (_, has_run, are_units), group in groupby(sorted(unmet, key=group_of), key=group_of):
            needs = list(group)
            reason = self._units_reason(needs) if are_units else self._features_reason(needs)
            if has_run:
                ids = sorted({cell for need in needs for cell in self._met_without_passing[_key(need)]})
                where = f"this code ran only in {listed(ids, most=_MOST_NAMED)}, which did not pass"
                yield f"{reason}\n{where}", f"get {listed(ids, 'or', most=_MOST_NAMED)} to pass"
            else:
                yield reason, self._remedy(needs, planned)

    def _is_met(self, need: Need) -> bool:
        if _key(need) in self._met:
            return True
        ran = self._ran_in_unknown_file if need.file else self._ran
        return not need.needs and (need.machine, need.name) in ran

    def _label(self, need: Need) -> str:
        """Return a feature's name, with its machine if another machine of the suite has such a feature."""
        known = self._ran | {(each.machine, each.name) for each in self._needs.values()}
        is_shared = any(name == need.name and machine != need.machine for machine, name in known)
        return f"{need.name} ({need.machine})" if is_shared and need.machine else need.name

    def _features_reason(self, needs: Sequence[Need]) -> str:
        place = f" in {needs[0].file}" if needs[0].file else ""
        reason = f"no fresh, passing cell executed {', '.join(map(self._label, needs))}{place}"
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

    def _remedy(self, needs: Sequence[Need], planned: set[str]) -> str:
        names = list(dict.fromkeys(need.name for need in needs))
        waiver = f"add a waiver with features = {json.dumps(names) if len(names) <= 3 else '[...]'}"
        if not needs[0].file:
            scan = "`proofmatrix scan` on the must_cover files shows which can"
            return f"add a cell that executes it ({scan}), or {waiver}"
        if not (steps := list(self._ways_to_run(needs, planned))):
            return waiver
        if not needs[0].needs:
            return "; ".join([*steps, f"only for code that need not run, {waiver}"])
        return "; ".join([*steps, _LEARN_AGAIN, f"{_LEAVE_OUT}, or {waiver}"])

    def _ways_to_run(self, needs: Sequence[Need], planned: set[str]) -> Iterator[str]:
        """Yield advice for the axis values that suit the needs, starting with the values that have run."""
        by_value: dict[str, list[str]] = {}
        for need in filter(attrgetter("could_run_at"), needs):
            by_value.setdefault(need.could_run_at, []).append(need.name)
        code_at = {value: listed(names, most=2) for value, names in by_value.items()}
        if goals := [f"{value} runs {code}" for value, code in code_at.items() if value in self._values]:
            yield f"fix the dispatcher or add a test, so that {self._axis} {', and '.join(goals)}"
        for value, code in code_at.items():
            if value in planned - self._values:
                yield f"get a fresh result for {self._axis} {value}, which may run {code}"
            elif value not in self._values:
                yield f"add {value} to the suite's {self._axis} values, and check that a test reaches {code}"


def excused(waiver: Waiver, cells: set[str], unmet: Sequence[Need]) -> set[Need]:
    """Return the unmet needs that a waiver excuses. `cells` holds the ids of the suite's cells.

    Excusing a feature that never ran also excuses the units that need it.
    """
    if not waiver.features:
        return set(unmet) if UNCOVERED in waiver.verdicts and cells <= waiver.covers else set()
    if cells.isdisjoint(waiver.covers):
        return set()
    named = {need for need in unmet if selects(waiver.features, filter(None, (need.name, need.symbol)))}
    features = {(need.file, need.name) for need in named if not need.needs}
    return named | {need for need in unmet if (need.file, need.needs) in features}
