"""Turn the validator's answer for one model into a test case."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.axes.tosa import hints
from orchestrator.axes.tosa.answers import Answer, Diagnostic
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.rejects import Rejection
from orchestrator.axes.tosa.targets import Target
from orchestrator.model import Case, CaseStatus


def validation_case(
    model: Model, answer: Answer, target: Target, toolchain: str, expected: Mapping[str | None, Rejection]
) -> Case:
    """Return the model's case. `expected` comes from `rejects.expected_of`, and says what must be refused."""
    case = Case(name=model.name, status=CaseStatus.FAILED, detail="\n".join(map(str, answer.errors[:50])))
    if answer.crash:
        message = f"{toolchain} crashed on {answer.crash}\nhint: {hints.CRASH}"
        return replace(case, status=CaseStatus.ERROR, message=message, crashed=True)
    if answer.refused_for_target:
        status, message = _judge_refusal(model, answer, target, expected)
        return replace(case, status=status, message=message)
    if answer.errors:
        hint = hints.for_unreadable(toolchain, model, answer.errors[0].message)
        return replace(case, message=f"{toolchain} cannot read the model: {answer.errors[0]}\nhint: {hint}")
    if doubt := answer.doubt(target):
        return replace(case, status=CaseStatus.NOT_RUN, message=doubt)
    if expected:
        return replace(case, message=f"the model is in `rejects`, but {target} accepts it")
    return replace(case, status=CaseStatus.PASSED)


def _judge_refusal(
    model: Model, answer: Answer, target: Target, expected: Mapping[str | None, Rejection]
) -> tuple[CaseStatus, str]:
    by_function: dict[str | None, list[Diagnostic]] = {}
    for error in answer.errors:
        function = None if None in expected or not expected else model.function_at(error.line)
        if function is None and expected and None not in expected:
            return CaseStatus.NOT_RUN, (
                f"`rejects` names single functions, but this error has no line to tell them apart: {error}\n"
                "hint: remove the model's loc() attributes, or split its functions with // -----"
            )
        by_function.setdefault(function, []).append(error)
    for function, errors in by_function.items():
        if function not in expected:
            hint = hints.for_refusal(answer)
            return CaseStatus.FAILED, f"{errors[0]}\nhint: {hint}" if hint else str(errors[0])
    for function, rejection in expected.items():
        if function not in by_function:
            return CaseStatus.FAILED, f"@{function} is in `rejects`, but {target} accepts it"
        if not _matching_error(rejection, by_function[function]):
            return CaseStatus.FAILED, (
                f"the model must be refused because the target lacks {rejection.lack}, "
                f"but it was refused for another reason: {by_function[function][0]}"
            )
    function, rejection = next(iter(expected.items()))
    return CaseStatus.PASSED, f"refused, as expected: {_matching_error(rejection, by_function[function])}"


def _matching_error(rejection: Rejection, errors: Sequence[Diagnostic]) -> Diagnostic | None:
    return next((error for error in errors if not rejection.lack or rejection.lack in error.lacks), None)
