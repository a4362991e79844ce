"""Judge the user's outputs: exactly, by the specification's accuracy rules, or within a tolerance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orchestrator.axes.tosa import accuracy
from orchestrator.axes.tosa.comparing import EXACT, difference
from orchestrator.axes.tosa.keys import GIVE_INPUTS, Tolerance
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.reference import Attempt, ReferenceModel
from orchestrator.axes.tosa.tensors import Array
from orchestrator.axes.tosa.vectors import Vectors, WrongVectors
from orchestrator.axes.tosa.verifying import Check, Ruling, verify
from orchestrator.model import Case, CaseStatus

_OWN_TOLERANCE = "to judge it by bounds of your own, set `tolerance`"


@dataclass(frozen=True, eq=False)
class Result:
    """What the reference model computed for a model, and the passing case that this gave the model."""

    program: Program
    attempt: Attempt
    outputs: Sequence[Array]
    case: Case
    is_seeded: bool = field(kw_only=True)

    @property
    def inputs(self) -> list[Array]:
        return [self.attempt.make_input(number) for number in range(len(self.program.inputs))]


def match(
    results: Sequence[Result],
    vectors: Vectors,
    stated: Tolerance | None,
    reference: ReferenceModel,
    *,
    keeps_files: bool = True,
) -> dict[Model, Case]:
    """Return the case of each model, now that its outputs have been judged."""
    cases: dict[Model, Case] = {}
    checks: dict[Result, Check] = {}
    for result in results:
        program = result.program
        try:
            theirs = vectors.outputs(program)
        except WrongVectors as error:
            cases[program.model] = _case(result, [str(error)])
            continue
        faults = _differences(result, theirs, vectors, stated)
        inputs = result.inputs
        if stated is None and (rule := accuracy.rule_of(program, inputs, is_close=not faults)):
            checks[result] = Check(program=program, inputs=inputs, output=theirs[0], rule=rule)
        else:
            cases[program.model] = _case(result, faults)
    for result, ruling in zip(checks, verify(reference, list(checks.values())), strict=True):
        cases[result.program.model] = _ruled_case(result, ruling, vectors)
    for result in results:
        case = cases[result.program.model]
        if keeps_files and case.status is CaseStatus.FAILED:
            kept = vectors.keep(result.program, result.inputs, result.outputs)
            saved = f"the inputs and the reference model's outputs are saved in the cell's folder, in {kept}"
            cases[result.program.model] = replace(case, message=f"{case.message}\n{saved}")
    return cases


def _differences(
    result: Result, theirs: Sequence[Array], vectors: Vectors, tolerance: Tolerance | None
) -> list[str]:
    if tolerance is None and accuracy.is_exact(result.program):
        tolerance = EXACT
    faults = []
    for number, tensor in enumerate(result.program.outputs):
        if found := difference(theirs[number], result.outputs[number], tensor.element, tolerance):
            faults.append(f"{vectors.name_of_output(result.program, number)}: {found}")
    if faults and tolerance is EXACT:
        faults.append(f"the specification makes this model's operators exact; {_OWN_TOLERANCE}")
    return faults


def _ruled_case(result: Result, ruling: Ruling, vectors: Vectors) -> Case:
    if ruling.complies:
        return result.case
    rule = f"the specification's accuracy rule for {result.program.operators[0].name}"
    if ruling.complies is None:
        message = f"tosa_verify could not apply {rule} ({ruling.said})\nhint: {_OWN_TOLERANCE}"
        return replace(result.case, status=CaseStatus.NOT_RUN, message=message)
    fault = f"{vectors.name_of_output(result.program, 0)} breaks {rule}: {ruling.said}"
    return _case(result, [fault, _OWN_TOLERANCE])


def _case(result: Result, faults: Sequence[str]) -> Case:
    if not faults:
        return result.case
    lines = list(faults)
    if result.is_seeded and result.program.inputs:
        lines.append(f"the model has no input files, so it ran on seeded {result.attempt.name}")
        lines.append(f"{GIVE_INPUTS} = true writes those into the model's folder before `run` starts")
    return replace(result.case, status=CaseStatus.FAILED, message="\n".join(lines))
