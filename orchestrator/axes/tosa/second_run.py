"""Start `run` a second time with special values in its input files, and judge the outputs that it writes.

Only those outputs count. The suite's own tests may well expect the inputs that were there before.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.tosa import specials
from orchestrator.axes.tosa.execution import defined_results, reference_for
from orchestrator.axes.tosa.inspection import Report
from orchestrator.axes.tosa.keys import GIVE_INPUTS, SPECIAL_INPUTS
from orchestrator.axes.tosa.matching import Result, match
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.reference import Attempt, ReferenceModel
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.vectors import Vectors
from orchestrator.errors import split_hint
from orchestrator.model import Ask, Case, CaseStatus, Cell, Outcome, RunAgain

_LOG = "tosa/special-inputs.log"
_HINT = (
    f"the second run's log is evidence/{_LOG}; if the back end is not meant to handle infinities, NaNs "
    f"and the ends of each type, set {SPECIAL_INPUTS} = false"
)


def follow_up(cell: Cell, target: Target, outcome: Outcome, ask: Ask, run_again: RunAgain) -> Report:
    report = outcome.inspected["tosa"]
    assert isinstance(report, Report)
    if outcome.timed_out or not report.programs:
        return report
    first = Vectors(cell, outcome, [program.model for program in report.programs.values()])
    reference = reference_for(cell, target, report.toolchain, ask)
    results = defined_results(reference, _attempts(cell, report, first))
    if not results:
        return report
    files: dict[str, bytes] = {}
    for result in results:
        files |= first.input_files(result.program, result.inputs)
    with tempfile.TemporaryDirectory(prefix="proofmatrix-tosa-") as folder:
        again = run_again(files, Path(folder))
        (outcome.evidence / _LOG).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(again.log, outcome.evidence / _LOG)
        second = Vectors(cell, replace(again, evidence=outcome.evidence), [])
        cases = _judged(cell, results, first, second, reference)
    for model, program in report.programs.items():
        if case := cases.get(program.model):
            report.had_special_inputs.append(model)
            if case.status is not CaseStatus.PASSED:
                message = f"on {specials.NAME}, {split_hint(case.message)[0]}\nhint: {_HINT}"
                report.executed[model] = replace(report.executed[model], status=case.status, message=message)
        elif any(result.program is program for result in results):
            report.ignored_special_inputs.append(model)
    return report


def _attempts(cell: Cell, report: Report, vectors: Vectors) -> dict[Program, list[Attempt]]:
    """Choose the models that have passed, on input files that `run` was given."""
    options, attempts = cell.settings.options, {}
    for model, program in report.programs.items():
        was_given = options.get(GIVE_INPUTS) or vectors.had_inputs_before_run(program)
        is_chosen = was_given and report.executed[model].status is CaseStatus.PASSED
        if is_chosen and (ordinary := vectors.inputs(program)):
            attempts[program] = specials.attempts_for(program, ordinary, has_tolerance="tolerance" in options)
    return attempts


def _judged(
    cell: Cell, results: Sequence[Result], first: Vectors, second: Vectors, reference: ReferenceModel
) -> Mapping[Model, Case]:
    """Return the case of each model for which `run` did read the special inputs."""
    tolerance = cell.settings.options.get("tolerance")
    kept = [each for each in results if second.holds(second.input_files(each.program, each.inputs))]
    cases = match(kept, second, tolerance, reference)
    wrong = [each for each in kept if cases[each.program.model].status is not CaseStatus.PASSED]
    flushed = {}
    for result in wrong:
        program = result.program
        inputs = list(map(specials.flushed, program.inputs, result.inputs))
        if second.input_files(program, inputs) != second.input_files(program, result.inputs):
            flushed[program] = [Attempt(specials.NAME, inputs.__getitem__)]
    on_flushed = match(defined_results(reference, flushed), second, tolerance, reference, keeps_files=False)
    for result in wrong:
        model = result.program.model
        if model in on_flushed and on_flushed[model].status is CaseStatus.PASSED:
            cases[model] = on_flushed[model]
        elif second.holds(first.output_files(result.program)):
            # Nothing changed, so the back end has its inputs from elsewhere, such as its build.
            del cases[model]
    return cases
