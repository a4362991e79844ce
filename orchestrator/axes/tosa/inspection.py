"""Run the tools on a cell's models. This is all the work of a TOSA cell; `judge` only reads its report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from orchestrator.axes.tosa.controls import Controls
from orchestrator.axes.tosa.models import Model, models_in
from orchestrator.axes.tosa.needs import Needs
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.validator import Answers, NoValidator, Validator, first_crash
from orchestrator.model import Ask, Cell, Outcome
from orchestrator.support import globs


@dataclass
class Report:
    toolchain: Toolchain
    models: Sequence[Model] = ()
    no_validator: NoValidator | None = None
    known: frozenset[str] = frozenset()
    answers: Answers = field(default_factory=dict)
    control_fault: str | None = None
    needs: Needs | None = None


def inspect(cell: Cell, target: Target, toolchain: Toolchain, outcome: Outcome, ask: Ask) -> Report:
    files = filter(globs.matcher(cell.settings.options["models"]), outcome.paths())
    models = [model for file in files for model in models_in(outcome.files / file, file)]
    if outcome.timed_out or not models:
        return Report(toolchain)
    controls, needs = Controls(target), Needs(toolchain, models, target)
    validator = Validator(toolchain, ask)
    try:
        answers = validator.validate({target: models}, needs.questions(), controls.questions)
    except NoValidator as error:
        return Report(toolchain, no_validator=error)
    fault = controls.fault(answers)
    if not fault and not first_crash(answers) and target.extensions <= validator.known:
        needs.learn(answers)
    return Report(toolchain, models, None, validator.known, answers, fault, needs)
