"""Judge a stored run again, after an edit to keys that change only the questions and not what runs."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.axes import axes_of
from orchestrator.axes.abilities import JudgesAgain
from orchestrator.errors import UnavailableError
from orchestrator.gate.standing import FLAKY, is_fresh
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.model import Cell, Evidence, Outcome, Plan, Record, Verdict
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.running.planning import plan_cell
from orchestrator.running.verdict import judge
from orchestrator.runtimes.log import LOG
from orchestrator.units import MIN_SHARE, MUST_CATCH, MUST_RUN, Fate, Unit

_FILE = "outcome.json"
_QUESTIONS = frozenset({"witness", "min_cases", MUST_RUN, MIN_SHARE})
#: With one of these facts, the verdict rests on more than the last outcome, or the stored files are masked.
_BEYOND_THE_OUTCOME = ("attempts", FLAKY, "absent_inputs", "passed_env")


@dataclass(frozen=True)
class _Stored:
    outcome: Outcome
    #: The keys with which the cell ran, and its witnesses by axis.
    keys: dict[str, Any]
    witnesses: dict[str, list[str]]


@dataclass(frozen=True)
class _Site:
    in_container: bool
    environ: Mapping[str, str]


def keep(cell: Cell, plan: Plan, outcome: Outcome, folder: Path) -> None:
    """Write the outcome into the cell's folder, where its log, reports and evidence already are."""
    # Without an axis or a report, the one case answers no question but the default `min_cases`.
    has_answers = axes_of(cell) or cell.settings.junit or cell.settings.min_cases > 1
    if plan.passed_env or plan.args or not has_answers:
        return
    import msgspec

    stored = _Stored(replace(outcome, inspected={}), dict(cell.settings.stated), _witnesses(cell))
    # The paths are left out, since the folder may move.
    (folder / _FILE).write_text(json.dumps(msgspec.to_builtins(stored, enc_hook=lambda path: "")))


def judge_again(cell: Cell, project: Project, store: Store) -> Record | None:
    """Store and return a new record, if the cell's last run can answer its keys as they are now."""
    if not (store.cell_folder(cell.slug) / _FILE).exists():
        return None
    keys = fingerprint(cell, project.inputs_of(cell)).keys
    with store.lock(cell.slug):
        old = store.read(cell.slug)
        if old is None or old.fingerprint.keys == keys or not _rests_on_its_outcome(old):
            return None
        record = replace(old, fingerprint=replace(old.fingerprint, keys=keys))
        stored = _load(store.cell_folder(cell.slug))
        if stored is None or not is_fresh(record, cell, project, [store]):
            return None
        try:
            plan = plan_cell(cell, _Site(old.facts.get("runtime") != "host", os.environ), (), project)
        except UnavailableError:
            return None
        if (evidence := _evidence(cell, plan, stored, old)) is None:
            return None
        judgement = judge(cell, plan, stored.outcome, evidence)
        # It is still the same run, so the failures that counted against it still do.
        carried = [each for each in old.failures if each.fingerprint == old.fingerprint]
        others = [each for each in old.failures if each not in carried]
        record = replace(
            record,
            verdict=judgement.verdict,
            reason=judgement.reason,
            cases=judgement.cases,
            evidence=judgement.evidence,
            failures=(*others, *(replace(each, fingerprint=record.fingerprint) for each in carried)),
        )
        store.write(record)
    return record


def _rests_on_its_outcome(record: Record) -> bool:
    was_judged = record.finished and record.verdict not in (Verdict.ERROR, Verdict.UNAVAILABLE)
    was_rerun = any(case.flaky for case in record.cases)
    return was_judged and not was_rerun and record.facts.keys().isdisjoint(_BEYOND_THE_OUTCOME)


def _load(folder: Path) -> _Stored | None:
    import msgspec

    try:
        data = json.loads((folder / _FILE).read_bytes())
        stored = msgspec.convert(data, _Stored, dec_hook=lambda kind, text: Path())
    except (OSError, ValueError, RecursionError):
        return None
    outcome = replace(stored.outcome, log=folder / LOG, files=folder / "files", evidence=folder / "evidence")
    return replace(stored, outcome=outcome)


def _evidence(cell: Cell, plan: Plan, stored: _Stored, old: Record) -> list[Evidence] | None:
    stated, witnesses = cell.settings.stated, _witnesses(cell)
    changed = {key for key in {*stated, *stored.keys} if stated.get(key) != stored.keys.get(key)}
    earlier = {evidence.axis: evidence for evidence in old.evidence}
    axes = list(axes_of(cell))
    if earlier.keys() != {axis.name for axis in axes}:
        return None
    answerable = set(_QUESTIONS)
    for axis in axes:
        if isinstance(axis, JudgesAgain):
            answerable.update(axis.judged_keys)
        elif MUST_RUN in changed or witnesses.get(axis.name) != stored.witnesses.get(axis.name):
            return None
    if not changed <= answerable:
        return None
    found = []
    for axis in axes:
        evidence: Evidence | None = earlier[axis.name]
        if isinstance(axis, JudgesAgain):
            evidence = axis.judge_again(cell, plan, stored.outcome, earlier[axis.name], stored.keys)
        if evidence is None:
            return None
        # The mutants were tried against the same tests, but another key may change which code they spoil.
        coverage = earlier[axis.name].coverage if changed <= {*_QUESTIONS, MUST_CATCH} else None
        units = coverage.units if coverage else ()
        if MUST_CATCH in changed:
            units = tuple(map(_without_catches, units))
        found.append(details.with_mutants(evidence, units))
    return found


def _without_catches(unit: Unit) -> Unit:
    """A catch that the gate relies on must happen twice, so it is tried again."""
    return replace(unit, mutants=tuple(each for each in unit.mutants if each.fate is not Fate.CAUGHT))


def _witnesses(cell: Cell) -> dict[str, list[str]]:
    return {axis: list(map(str, witnesses)) for axis, witnesses in cell.settings.witness.items()}
