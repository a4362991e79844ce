"""Decide from the tools' report whether a cell's models were really checked, and give the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from orchestrator.axes.tosa import coverage, operators, rejects, run_writes, toolchains
from orchestrator.axes.tosa.cases import validation_case
from orchestrator.axes.tosa.inspection import Report
from orchestrator.axes.tosa.keys import SPECIAL_INPUTS, asks_for_whole_target
from orchestrator.axes.tosa.targets import PROFILES, Target, feature, witness_name
from orchestrator.errors import split_hint
from orchestrator.model import Case, CaseStatus, Cell, Evidence, Outcome, Verdict, Witness
from orchestrator.results import details
from orchestrator.support import globs
from orchestrator.support.text import listed

AXIS = "tosa"
_MOST_CASES_IN_A_REASON = 3
_CHECK_THE_TOOLCHAIN = (
    "check that `toolchain` names an mlir-opt or tosa-opt that has the TOSA passes, or remove the key to use "
    "the default"
)


def judge(cell: Cell, target: Target, outcome: Outcome) -> Evidence:
    report = outcome.inspected[AXIS]
    assert isinstance(report, Report)
    facts = {"toolchain": report.toolchain.name}
    if reference := report.toolchain.reference:
        facts["reference_model"] = reference.name
    blank = Evidence(axis=AXIS, verdict=Verdict.UNPROVEN, facts=facts | run_writes.facts(cell, outcome))
    if outcome.timed_out:
        return replace(blank, reason="no model was validated, since `run` timed out")
    if fault := next(_unmatched(cell, report, outcome), None):
        return replace(blank, verdict=Verdict.FAILED, reason=fault, summary="no models")
    return _fault_of_the_validator(blank, report) or _judge_models(blank, cell, target, report, outcome)


def _unmatched(cell: Cell, report: Report, outcome: Outcome) -> Iterator[str]:
    settings = cell.settings
    must_be_new = run_writes.MODELS in run_writes.kinds_of(cell)
    for link in filter(globs.matcher(settings.options["models"]), outcome.links):
        yield run_writes.describe_bad_link(f"the model {link}", must_be_new=must_be_new)
    for glob in globs.unmatched(settings.options["models"], [model.file for model in report.models]):
        yield f"{settings.place('models', glob)}: {glob!r} matches no file{' that `run` wrote' * must_be_new}"
    for each in rejects.unmatched(settings.options.get("rejects", ()), report.models):
        what = "chunk or function of a model" if each.names_a_part else "model"
        yield f"{settings.place('rejects', each.glob)}: {each.glob!r} matches no {what}"


def _fault_of_the_validator(blank: Evidence, report: Report) -> Evidence | None:
    name = report.toolchain.name
    hint = f"\nhint: {_CHECK_THE_TOOLCHAIN}"
    if error := report.no_validator:
        verdict = Verdict.FAILED if error.missing else Verdict.UNPROVEN
        return replace(
            blank,
            verdict=verdict if report.toolchain.is_the_users else Verdict.ERROR,
            reason=f"{name} is not a TOSA validator: when asked for its extensions, it said {error}{hint}",
            summary="no validator",
        )
    if report.unknown:
        reason = (
            f'{name} does not know {listed(report.unknown)}\nhint: use toolchain = "{toolchains.DEFAULT}"'
        )
        return replace(blank, verdict=Verdict.UNAVAILABLE, reason=reason)
    if report.control_fault:
        verdict = _verdict_of_a_crash(report) if report.control_crashed else Verdict.UNPROVEN
        reason = f"{name} {report.control_fault}, so its results for your models cannot be trusted{hint}"
        return replace(blank, verdict=verdict, reason=reason, summary="nothing checked")
    return None


def _verdict_of_a_crash(report: Report) -> Verdict:
    """Return `failed` if the user's own compiler crashed, and `error` if the validator that we built did."""
    return Verdict.FAILED if report.toolchain.is_the_users else Verdict.ERROR


def _judge_models(blank: Evidence, cell: Cell, target: Target, report: Report, outcome: Outcome) -> Evidence:
    rejections = cell.settings.options.get("rejects", ())
    cases = [
        report.executed.get(model)
        or validation_case(
            model, answer, target, report.toolchain.name, rejects.expected_of(model, rejections)
        )
        for model, answer in report.answers.items()
    ]
    needing = report.needing
    stated = cell.settings.witness.get(AXIS, ())
    default = [Witness(witness_name(name)) for name in target.features] if asks_for_whole_target(cell) else []
    used = {model.name: operators.used_by(answer.live) for model, answer in report.accepted.items()}
    counts = {witness.subject: _count(witness, report, used) for witness in (*default, *stated)}
    doubts = _unchecked_models(cases)
    if unused := [feature(witness.name) for witness in default if not counts[witness.subject]]:
        doubts.append(_describe_unused(listed(unused)))
    for witness in stated:
        if not witness.holds(counts[witness.subject]):
            doubts.append(_describe_unmet(witness, counts[witness.subject]))
    if old_models := run_writes.doubt(cell, outcome):
        doubts.append(old_models)
    verdict, reason = _verdict(report, cases, doubts)
    ops = sum((answer.checked_ops for answer in report.accepted.values()), Counter[str]())
    return replace(
        blank,
        verdict=verdict,
        reason=reason,
        summary=", ".join(_summary_parts(cell, target, report)),
        witnesses=counts,
        counts={**needing, **dict(sorted(ops.items()))},
        cases=tuple(cases),
        coverage=details.keep(coverage.of_cell(cell, target, used), outcome.evidence),
        notes=_notes(report),
    ).with_features(cell.axes[AXIS], needing, [name for name, count in needing.items() if count])


def _verdict(report: Report, cases: Sequence[Case], doubts: Sequence[str]) -> tuple[Verdict, str]:
    """Return the verdict and its reason. Failed cases are left out, since the cell's verdict lists them."""
    if crashes := [case for case in cases if case.status is CaseStatus.ERROR]:
        in_the_reference = any(case.status is CaseStatus.ERROR for case in report.executed.values())
        return Verdict.ERROR if in_the_reference else _verdict_of_a_crash(report), crashes[0].message
    if not doubts:
        return Verdict.PASSED, ""
    columns = zip(*map(split_hint, doubts), strict=True)
    causes, hints = ("; ".join(dict.fromkeys(filter(None, column))) for column in columns)
    return Verdict.UNPROVEN, f"{causes}\nhint: {hints}" if hints else causes


def _unchecked_models(cases: Sequence[Case]) -> list[str]:
    unchecked = [case for case in cases if case.status is CaseStatus.NOT_RUN]
    doubts = [f"{case.name}: {case.message}" for case in unchecked[:_MOST_CASES_IN_A_REASON]]
    if others := unchecked[_MOST_CASES_IN_A_REASON:]:
        doubts.append(f"{len(others)} more of the models could not be checked")
    return doubts


def _notes(report: Report) -> tuple[str, ...]:
    if not report.ignored_special_inputs:
        return ()
    names = listed([model.name for model in report.ignored_special_inputs], most=_MOST_CASES_IN_A_REASON)
    return (
        f"`run` does not read the input files of {names}, so special inputs were not tested; "
        f"{SPECIAL_INPUTS} = false saves the second run",
    )


def _count(witness: Witness, report: Report, used: Mapping[str, Set[str]]) -> int:
    if operators.is_operator(witness.name):
        return sum(operators.is_used(witness, names) for names in used.values())
    return report.needing.get(feature(witness.name), 0)


def _describe_unused(names: str) -> str:
    return (
        f"the target names {names}, which no accepted model needs to compute a result\n"
        f"hint: add a model that needs {names}, or use the target that `proofmatrix scan MODEL...` gives; "
        "to ask only that the models fit, set witness = []"
    )


def _describe_unmet(witness: Witness, count: int) -> str:
    models = "1 model needs" if count == 1 else f"{count} models need"
    if operators.is_operator(witness.name):
        hint = (
            "add a model whose result depends on it" if witness.is_positive else "take it out of the models"
        )
        return (
            f"the witness {witness} does not hold: {models} that operator to compute a result\nhint: {hint}"
        )
    kind = "profile" if feature(witness.name) in PROFILES else "extension"
    cause = f"the witness {witness} does not hold: {models} that {kind} to compute a result"
    if witness.is_positive:
        hint = f"add a model that needs {witness.name}; `proofmatrix scan` shows what each model needs"
    else:
        hint = f"`proofmatrix scan` shows which ops of a model need {witness.name}"
    return f"{cause}\nhint: {hint}"


def _summary_parts(cell: Cell, target: Target, report: Report) -> Iterator[str]:
    yield f"{len(report.accepted)} accepted"
    yield f"{sum(answer.refused_for_target for answer in report.answers.values())} refused"
    if report.toolchain.reference:
        good = sum(case.status is CaseStatus.PASSED for case in report.executed.values())
        yield f"{good} {'matched the reference model' if 'vectors' in cell.settings.options else 'executed'}"
    if report.had_special_inputs:
        yield f"{len(report.had_special_inputs)} also ran on special inputs"
    for name, count in report.needing.items():
        # The count of a target's only profile would repeat that of the accepted models.
        if target.profiles != {name}:
            yield f"{name} {count}"
