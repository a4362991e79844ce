"""Validate a cell's models, and decide whether the validator really checked them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.axes.tosa import toolchains
from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.inspection import Report
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.needs import Needs
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.validator import CRASH_HINT, NoValidator, first_crash
from orchestrator.model import Case, CaseStatus, Cell, Evidence, Outcome, Verdict
from orchestrator.support import globs

AXIS = "tosa"


def judge(cell: Cell, target: Target, outcome: Outcome) -> Evidence:
    report = outcome.inspected[AXIS]
    assert isinstance(report, Report)
    toolchain = report.toolchain
    blank = Evidence(axis=AXIS, verdict=Verdict.UNPROVEN, facts={"toolchain": toolchain.name})
    if outcome.status is None:
        return replace(blank, reason="no model was validated, since run did not end")
    files = _matching(cell.settings.options["models"], outcome.paths())
    if fault := _unmatched(cell, files, outcome):
        return replace(blank, verdict=Verdict.FAILED, reason=fault, summary="no models")
    if report.no_validator:
        return _no_validator(blank, toolchain, report.no_validator)
    models, answers, needs = report.models, report.answers, report.needs
    assert needs
    if unknown := sorted(target.extensions - report.known):
        reason = f'{toolchain.name} does not know {", ".join(unknown)}\nhint: "{toolchains.DEFAULT}" does'
        return replace(blank, verdict=Verdict.UNAVAILABLE, reason=reason)
    if crash := first_crash(answers):
        # Ours is no part of what the user tests. Their own compiler is.
        verdict = Verdict.FAILED if toolchain.is_the_users else Verdict.ERROR
        reason = f"{toolchain.name} crashed on {crash}\nhint: {CRASH_HINT}"
        return replace(blank, verdict=verdict, reason=reason, summary="the validator crashed")
    if fault := report.control_fault:
        return replace(blank, reason=f"{toolchain.name} {fault}", summary="nothing checked")
    return _weigh(blank, cell, target, toolchain, {model: answers[model, target] for model in models}, needs)


def _matching(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    return list(filter(globs.matcher(patterns), paths))


def _unmatched(cell: Cell, files: Sequence[str], outcome: Outcome) -> str | None:
    for link in _matching(cell.settings.options["models"], outcome.links):
        return f"the model {link} is a link to no file of the workspace"
    for key, among in (("models", "file"), ("rejects", "model")):
        for glob in globs.unmatched(cell.settings.options.get(key, ()), files):
            return f"{cell.settings.place(key, glob)}: {glob!r} matches no {among}"
    return None


def _no_validator(blank: Evidence, toolchain: Toolchain, error: NoValidator) -> Evidence:
    verdict = Verdict.FAILED if error.missing else Verdict.UNPROVEN
    reason = f"{toolchain.name} is no TOSA validator: asked for its extensions, it said {error}"
    return replace(
        blank,
        verdict=verdict if toolchain.is_the_users else Verdict.ERROR,
        reason=reason,
        summary="no validator",
    )


def _weigh(
    blank: Evidence,
    cell: Cell,
    target: Target,
    toolchain: Toolchain,
    answers: Mapping[Model, Answer],
    needs: Needs,
) -> Evidence:
    must_refuse = globs.matcher(cell.settings.options.get("rejects", ()))
    cases = {m: _case(m, answers[m], target, toolchain, must_refuse=must_refuse(m.file)) for m in answers}
    accepted = [m for m in answers if cases[m].status is CaseStatus.PASSED and not must_refuse(m.file)]
    needing = needs.count(accepted)
    witnesses = cell.settings.witness.get(AXIS, ())
    unchecked = [case for case in cases.values() if case.status is CaseStatus.NOT_RUN]
    doubts = [f"{case.name}: {case.message}" for case in unchecked[:3]]
    doubts += [
        f"sought {witness}, and {needing.get(witness.name, 0)} models need it"
        for witness in witnesses
        if not witness.holds(needing.get(witness.name, 0))
    ]
    ops = sum((answers[model].checked_ops for model in accepted), Counter[str]())
    refused = sum(answer.refused_for_target for answer in answers.values())
    tally = [
        f"{len(accepted)} accepted",
        f"{refused} refused",
        *(f"{name} {n}" for name, n in needing.items()),
    ]
    return replace(
        blank,
        verdict=Verdict.UNPROVEN if doubts else Verdict.PASSED,
        reason="; ".join(doubts),
        summary=", ".join(tally),
        witnesses={witness.name: needing.get(witness.name, 0) for witness in witnesses},
        counts=needing | dict(sorted(ops.items())),
        cases=tuple(cases.values()),
        covered=tuple(name for name, count in needing.items() if count),
        uncovered=tuple(name for name, count in needing.items() if not count),
    )


def _case(model: Model, answer: Answer, target: Target, toolchain: Toolchain, *, must_refuse: bool) -> Case:
    case = Case(name=model.name, status=CaseStatus.FAILED, detail="\n".join(map(str, answer.errors[:50])))
    if answer.refused_for_target:
        if must_refuse:
            return replace(
                case, status=CaseStatus.PASSED, message=f"refused, as expected: {answer.errors[0]}"
            )
        return replace(case, message=str(answer.errors[0]))
    if answer.errors:
        hint = toolchains.hint_for_unreadable(toolchain.name, answer.errors[0].message)
        return replace(case, message=f"{toolchain.name} cannot read it: {answer.errors[0]}\nhint: {hint}")
    if doubt := answer.doubt(target):
        return replace(case, status=CaseStatus.NOT_RUN, message=doubt)
    if must_refuse:
        return replace(case, message=f"it is in rejects, and {target} accepts it")
    return replace(case, status=CaseStatus.PASSED)
