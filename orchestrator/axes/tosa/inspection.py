"""Run the tools on a cell's models. This is all the work of a TOSA cell; `judge` only reads the report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from orchestrator.axes.tosa import batches, rejects
from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.controls import Controls
from orchestrator.axes.tosa.models import Model, models_in
from orchestrator.axes.tosa.needs import Needs
from orchestrator.axes.tosa.signatures import with_signatures_checked
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.validator import NoValidator, Validator
from orchestrator.model import Ask, Case, CaseStatus, Cell, Outcome
from orchestrator.support import globs

if TYPE_CHECKING:
    from orchestrator.axes.tosa.programs import Program


@dataclass
class Report:
    """The results of the tools. If the validator itself is faulty, the later fields stay empty."""

    toolchain: Toolchain
    models: Sequence[Model] = ()
    no_validator: NoValidator | None = None
    #: The extensions of the target that the validator does not know.
    unknown: Sequence[str] = ()
    #: What the validator got wrong about our own models, and whether it crashed on one.
    control_fault: str | None = None
    control_crashed: bool = False
    answers: Mapping[Model, Answer] = field(default_factory=dict)
    #: The models that the validator really checked and accepted, and that `rejects` does not name.
    accepted: Mapping[Model, Answer] = field(default_factory=dict)
    #: How many accepted models need each profile and extension.
    needing: Mapping[str, int] = field(default_factory=dict)
    #: The result of running each accepted model on the reference model, if the cell asks for that.
    executed: dict[Model, Case] = field(default_factory=dict)
    #: The program of each model that ran there and passed.
    programs: dict[Model, Program] = field(default_factory=dict)
    #: The models whose outputs were also judged on special inputs, and those for which `run` ignored them.
    had_special_inputs: list[Model] = field(default_factory=list)
    ignored_special_inputs: list[Model] = field(default_factory=list)


def inspect(cell: Cell, target: Target, toolchain: Toolchain, outcome: Outcome, ask: Ask) -> Report:
    report = Report(toolchain, _models(cell, outcome))
    if outcome.timed_out or not report.models:
        return report
    if runnable := _check(report, cell, target, outcome, ask):
        # Imported here, since they load numpy.
        from orchestrator.axes.tosa.execution import execute, reference_for
        from orchestrator.axes.tosa.programs import Program

        cases = execute(cell, reference_for(cell, target, toolchain, ask), dict(runnable.values()), outcome)
        for model, (version, answer) in runnable.items():
            report.executed[model] = replace(cases[version], name=model.name)
            if cases[version].status is CaseStatus.PASSED:
                report.programs[model] = Program.of(version, answer)
    return report


def seeded_inputs(
    cell: Cell, target: Target, toolchain: Toolchain, before: Outcome, ask: Ask
) -> Mapping[str, bytes]:
    """Return the input files of the models that have none. `before` holds the files that `run` will find."""
    from orchestrator.axes.tosa.execution import reference_for, seeded_files
    from orchestrator.axes.tosa.vectors import Vectors

    models = _models(cell, before)
    vectors = Vectors(cell, before, models)
    report = Report(toolchain, [model for model in models if not vectors.has_inputs(model)])
    runnable = _check(report, cell, target, before, ask) if report.models else {}
    return seeded_files(reference_for(cell, target, toolchain, ask), dict(runnable.values()), vectors)


def _models(cell: Cell, outcome: Outcome) -> list[Model]:
    files = filter(globs.matcher(cell.settings.options["models"]), outcome.paths())
    return [model for file in files for model in models_in(outcome.files / file, file)]


def _check(
    report: Report, cell: Cell, target: Target, outcome: Outcome, ask: Ask
) -> dict[Model, tuple[Model, Answer]]:
    """Validate the report's models, and return those that the cell executes, as `_runnable` does."""
    validator = Validator(report.toolchain, ask, print_only=target)
    if cell.settings.options.get("pin_batch"):
        static = _pinned(report.models, cell, outcome, validator)
        report.models = [static.get(model, model) for model in report.models]
    try:
        _validate(report, cell, target, validator)
    except NoValidator as error:
        report.no_validator = error
    if not (report.toolchain.reference and report.accepted):
        return {}
    return _runnable(report.accepted, cell, target, outcome, validator)


def _pinned(
    models: Sequence[Model], cell: Cell, outcome: Outcome, validator: Validator
) -> dict[Model, Model]:
    if "vectors" not in cell.settings.options:
        return batches.pinned(models, lambda model, argument: 1, validator)
    from orchestrator.axes.tosa.vectors import Vectors

    return batches.pinned(models, Vectors(cell, outcome, models).batch, validator)


def _runnable(
    accepted: Mapping[Model, Answer], cell: Cell, target: Target, outcome: Outcome, validator: Validator
) -> dict[Model, tuple[Model, Answer]]:
    """Return the version of each model to execute. The reference model cannot run a dynamic batch."""
    runnable = {model: (model, answer) for model, answer in accepted.items()}
    dynamic = [model for model, answer in accepted.items() if "tensor<?" in answer.printed]
    if static := _pinned(dynamic, cell, outcome, validator):
        answers = validator.validate({target: list(static.values())})
        for model, version in static.items():
            if not answers[version, target].errors:
                runnable[model] = version, answers[version, target]
    return runnable


def _validate(report: Report, cell: Cell, target: Target, validator: Validator) -> None:
    controls, needs = Controls(target), Needs(report.toolchain, target)
    raw = validator.validate({target: report.models}, needs.questions(report.models), controls.questions)
    report.unknown = sorted(target.extensions - validator.known)
    report.control_fault, report.control_crashed = controls.fault(raw), controls.crashed(raw)
    if report.unknown or report.control_fault:
        return
    needs.learn(raw)
    checked = with_signatures_checked(
        validator, {(model, target): raw[model, target] for model in report.models}
    )
    # A crash on a smaller target is the model's error too, since it hides what the model needs.
    crashes = {model: answer for (model, _), answer in raw.items() if answer.crash}
    report.answers = {model: crashes.get(model, answer) for (model, _), answer in checked.items()}
    rejections = cell.settings.options.get("rejects", ())
    report.accepted = {
        model: answer
        for model, answer in report.answers.items()
        if not (answer.errors or answer.doubt(target) or rejects.expected_of(model, rejections))
    }
    report.needing = needs.count(report.accepted, validator)
