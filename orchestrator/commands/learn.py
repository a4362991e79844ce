"""Write the witnesses that the last run saw into the text of `matrix.toml`, for `proofmatrix learn`."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from orchestrator.axes import axes_of
from orchestrator.axes.abilities import LearnedWitnesses, Learns, ProposesValues
from orchestrator.errors import UsageError
from orchestrator.matrix import Matrix, load_matrix
from orchestrator.matrix.edit import with_key, with_list
from orchestrator.model import Cell, Record, Verdict, Witness
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.support.text import listed
from orchestrator.units import Coverage


@dataclass
class LearnResult:
    """This holds the new text of the matrix file, and says what could not be learned."""

    text: str
    #: This says, by cell id, why nothing was written for a cell.
    notes: dict[str, str] = field(default_factory=dict)
    #: This is true if some selected cell is left without witnesses that its last run met.
    incomplete: bool = False


@dataclass
class _Changes:
    """This holds the witnesses and the other keys to write for one cell."""

    #: The witnesses are listed by axis.
    witnesses: dict[str, tuple[Witness, ...]] = field(default_factory=dict)
    keys: dict[str, list[str]] = field(default_factory=dict)


def learn(
    matrix: Matrix,
    cells: Sequence[Cell],
    fresh: Mapping[Cell, Record],
    store: Store,
    *,
    replace: bool,
    accept: bool = False,
    adds_values: bool = False,
) -> LearnResult:
    """With `accept`, a unit that never ran does not stand in the way of a witness."""
    result = LearnResult(matrix.text)
    suites = defaultdict(list)
    for cell in matrix.cells:
        suites[cell.suite].append(cell)
    changes: dict[Cell, _Changes] = defaultdict(_Changes)
    for cell in cells:
        for axis in (axis for axis in axes_of(cell) if isinstance(axis, Learns)):
            learned = _learn_from(
                axis, cell, fresh.get(cell), suites[cell.suite], store, replace=replace, accept=accept
            )
            if learned.witnesses or learned.needs_none:
                changes[cell].witnesses[axis.name] = learned.witnesses
                unset = learned.keys.keys() - cell.settings.options.keys()
                changes[cell].keys.update((key, list(learned.keys[key])) for key in sorted(unset))
            else:
                result.notes[cell.id] = learned.note
                result.incomplete |= not learned.settled
    if changes:
        result.text = _edited(matrix, dict(changes), suites)
    for suite in suites.values() if adds_values else ():
        _add_values(result, matrix, suite, fresh, store)
    return result


def _add_values(
    result: LearnResult, matrix: Matrix, suite: Sequence[Cell], fresh: Mapping[Cell, Record], store: Store
) -> None:
    """Add the axis values that the suite's units call for, unless the suite's selectors leave them out."""
    for axis in axes_of(suite[0]):
        if not isinstance(axis, ProposesValues):
            continue
        having = list(dict.fromkeys(cell.axes[axis.name] for cell in suite))
        for value in axis.values_to_add(_coverages(axis.name, suite, fresh, store), having):
            values = load_matrix(matrix.path, result.text).vocabulary.axes[axis.name]
            if value in values:
                continue
            try:
                text = with_list(result.text, ["axes", axis.name], [*values, value])
                cells = load_matrix(matrix.path, text).cells
            except UsageError as error:
                result.notes[value] = f"the binaries call for it, but it cannot be added: {error.cause}"
                continue
            added = [cell for cell in cells if cell.suite == suite[0].suite and cell.axes[axis.name] == value]
            # A value that has a record was in the matrix before, and the user took it out.
            if added and not any(store.read(cell.slug) for cell in added):
                result.text = text


def _coverages(
    axis: str, suite: Sequence[Cell], fresh: Mapping[Cell, Record], store: Store
) -> list[Coverage]:
    found = []
    for cell in suite:
        for evidence in fresh[cell].evidence if cell in fresh else ():
            if evidence.axis == axis and evidence.coverage:
                with suppress(UsageError):
                    found.append(details.load(evidence.coverage, store.cell_folder(cell.slug)))
    return found


def _learn_from(
    axis: Learns,
    cell: Cell,
    record: Record | None,
    suite: Sequence[Cell],
    store: Store,
    *,
    replace: bool,
    accept: bool,
) -> LearnedWitnesses:
    if record is None:
        return LearnedWitnesses(note="it has no fresh record; run it first")
    evidence = next((each for each in record.evidence if each.axis == axis.name), None)
    if evidence is None or record.verdict not in (Verdict.PASSED, Verdict.UNPROVEN):
        return LearnedWitnesses(
            note=f"its last run was {record.verdict}; fix that and run it again, or take the cell out"
        )
    stated = cell.settings.witness.get(axis.name, ())
    prohibitions = [
        each for each in stated if not each.is_positive and not evidence.witnesses.get(each.subject)
    ]
    keeps_witnesses = len(prohibitions) < len(stated) and not replace
    if keeps_witnesses and evidence.verdict is not Verdict.PASSED:
        advice = "fix the code, or use --replace if what runs now is right"
        return LearnedWitnesses(note=f"it keeps its witnesses, which do not hold; {advice}")
    try:
        coverage = evidence.coverage and details.load(evidence.coverage, store.cell_folder(cell.slug))
    except UsageError as error:
        return LearnedWitnesses(note=f"{error.cause}; run it again", settled=keeps_witnesses)
    learned = axis.learn(cell, dataclasses.replace(evidence, coverage=coverage), suite)
    if accept and coverage and not (learned.witnesses or learned.needs_none):
        live = dataclasses.replace(coverage, units=tuple(unit for unit in coverage.units if unit.ran_at))
        learned = axis.learn(cell, dataclasses.replace(evidence, coverage=live), suite)
    if learned.needs_none and (stated or len(record.evidence) > 1):
        # An empty list would also take away the witnesses that the cell has.
        learned = LearnedWitnesses(note=f"your code has no path for this {axis.name}; set witness = []")
    elif learned.needs_none and axis.name in cell.settings.witness:
        return LearnedWitnesses(note="it needs no witness", settled=True)
    if keeps_witnesses:
        return LearnedWitnesses(note=_note_on_kept(stated, learned.witnesses), settled=True)
    return (
        dataclasses.replace(learned, witnesses=(*learned.witnesses, *prohibitions))
        if learned.witnesses
        else learned
    )


def _note_on_kept(stated: Sequence[Witness], learned: Sequence[Witness]) -> str:
    """Mention what now runs without a witness, such as a kernel that the user has just brought to life."""
    note = "it keeps its witnesses, which hold"
    known = {each.subject for each in stated}
    if new := [each.subject for each in learned if each.subject not in known]:
        note += f"; it also ran {listed(new)}, which --replace would ask for"
    return note


def _edited(matrix: Matrix, changes: Mapping[Cell, _Changes], suites: Mapping[str, Sequence[Cell]]) -> str:
    """Return the text of the matrix with the changes in it.

    The first try writes one `when` entry for each axis value whose cells agree. If a later entry of the
    user's would override one of those, the second try writes an entry for each cell.
    """
    wanted = {cell.id: _after_change(cell, changes.get(cell, _Changes())) for cell in matrix.cells}
    for by_value in (True, False):
        text, rules = matrix.text, dict(_rules(changes, suites, wanted, by_value=by_value))
        # The keys of a whole suite go first, so that they stand above its rules.
        for suite, selector, key in sorted(rules, key=lambda rule: bool(rule[1])):
            text = with_key(text, suite, selector, key, rules[suite, selector, key])
        if {cell.id: cell.settings.witness for cell in load_matrix(matrix.path, text).cells} == {
            cell_id: after.witnesses for cell_id, after in wanted.items()
        }:
            return text
    hint = "remove the witness key from that entry, and run learn again"
    raise UsageError("a later `when` entry would override the learned witnesses", hint)


def _after_change(cell: Cell, change: _Changes) -> _Changes:
    return _Changes({**cell.settings.witness, **change.witnesses}, change.keys)


def _rules(
    changes: Mapping[Cell, _Changes],
    suites: Mapping[str, Sequence[Cell]],
    wanted: Mapping[str, _Changes],
    *,
    by_value: bool,
) -> Iterator[tuple[tuple[str, str, str], list[str]]]:
    """Yield a suite, a selector and a key, with the list to write. An empty selector is the whole suite."""
    for cell, change in changes.items():
        terms = {axis: cell.axes[axis] for axis in change.witnesses}
        peers = [other for other in suites[cell.suite] if terms.items() <= other.axes.items()]
        is_shared = by_value and all(wanted[other.id] == wanted[cell.id] for other in peers)
        selector = ",".join(f"{axis}={value}" for axis, value in terms.items()) if is_shared else cell.id
        for key, items in change.keys.items():
            is_everywhere = all(wanted[other.id].keys.get(key) == items for other in suites[cell.suite])
            yield (cell.suite, "" if is_everywhere else selector, key), items
        witnesses = [str(each) for listed in wanted[cell.id].witnesses.values() for each in listed]
        yield (cell.suite, selector, "witness"), witnesses
