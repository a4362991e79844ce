"""`learn`: from the last records to a new text of `matrix.toml`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.axes import axes_of
from orchestrator.axes.abilities import Learns
from orchestrator.errors import UsageError
from orchestrator.matrix import Matrix, load_matrix
from orchestrator.matrix.edit import with_witnesses
from orchestrator.model import Cell, Record, Verdict, Witness

#: Axis -> witnesses.
_Witnesses = dict[str, tuple[Witness, ...]]


@dataclass
class Learnt:
    text: str
    #: Cell id -> why nothing was written for it.
    notes: dict[str, str] = field(default_factory=dict)
    #: Whether some selected cell is left without witnesses that hold.
    incomplete: bool = False


def learn(matrix: Matrix, cells: Sequence[Cell], fresh: Mapping[Cell, Record], *, replace: bool) -> Learnt:
    learnt = Learnt(matrix.text)
    suites = defaultdict(list)
    for cell in matrix.cells:
        suites[cell.suite].append(cell)
    new: dict[Cell, _Witnesses] = {}
    for cell in cells:
        if found := _learn_cell(cell, fresh.get(cell), suites[cell.suite], learnt, replace=replace):
            new[cell] = found
    if new:
        learnt.text = _edited(matrix, new, suites)
    return learnt


def _learn_cell(
    cell: Cell, record: Record | None, suite: Sequence[Cell], learnt: Learnt, *, replace: bool
) -> _Witnesses:
    def pass_over(note: str, *, settled: bool = False) -> None:
        learnt.notes[cell.id] = note
        learnt.incomplete |= not settled

    found: _Witnesses = {}
    for axis in axes_of(cell):
        if not isinstance(axis, Learns):
            continue
        evidence = next((e for e in record.evidence if e.axis == axis.name), None) if record else None
        stated = cell.settings.witness.get(axis.name, ())
        if record is None:
            pass_over("no fresh record; run it first")
        elif evidence is None or record.verdict not in (Verdict.PASSED, Verdict.UNPROVEN):
            pass_over(f"its last run was {record.verdict}; mend that first")
        elif any(w.is_positive or evidence.witnesses.get(w.name) for w in stated) and not replace:
            holds = evidence.verdict is Verdict.PASSED
            state = "hold" if holds else "do not hold: mend the code, or weaken them with --replace"
            pass_over(f"keeps its witnesses, which {state}", settled=holds)
        elif not (lesson := axis.learn(cell, evidence, suite)).witnesses:
            pass_over(lesson.note)
        else:
            bans = [w for w in stated if not w.is_positive and not evidence.witnesses.get(w.name)]
            found[axis.name] = (*lesson.witnesses, *bans)
    return found


def _edited(matrix: Matrix, new: Mapping[Cell, _Witnesses], suites: Mapping[str, Sequence[Cell]]) -> str:
    """One rule for each axis value, where its cells agree and no later rule wins; else one a cell."""
    wanted = {cell.id: {**cell.settings.witness, **new.get(cell, {})} for cell in matrix.cells}
    for by_value in (True, False):
        rules: dict[tuple[str, str], list[str]] = {}
        for cell, found in new.items():
            terms = {axis: cell.axes[axis] for axis in found}
            peers = [other for other in suites[cell.suite] if terms.items() <= other.axes.items()]
            shared = by_value and all(wanted[other.id] == wanted[cell.id] for other in peers)
            selector = ",".join(f"{axis}={value}" for axis, value in terms.items()) if shared else cell.id
            rules[cell.suite, selector] = [str(w) for listed in wanted[cell.id].values() for w in listed]
        text = matrix.text
        for (suite, selector), witnesses in rules.items():
            text = with_witnesses(text, suite, selector, witnesses)
        if {cell.id: cell.settings.witness for cell in load_matrix(matrix.path, text).cells} == wanted:
            return text
    raise UsageError(
        "a later `when` would override the learnt witnesses", "remove its witness, and learn again"
    )
