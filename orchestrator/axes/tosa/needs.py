"""Find the models that need each profile and extension of a target: their live code is refused without it.

That takes one more validation for each of them, which would cost more than all the cell's other work. But
other cells often ask about the same model and the same smaller target, so the process keeps the answers.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from orchestrator.axes.tosa.answers import CONSTANTS, Answer
from orchestrator.axes.tosa.dead_code import text_of
from orchestrator.axes.tosa.graph import walk
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.validator import Answers, Validator

# For each toolchain, this says whether it refused a model (given by its digest) on a target.
_REFUSED: dict[Toolchain, dict[tuple[bytes, Target], bool]] = {}


class Needs:
    def __init__(self, toolchain: Toolchain, target: Target) -> None:
        # The same path may name a different tool of the user's in each cell.
        self._refused = {} if toolchain.is_the_users else _REFUSED.setdefault(toolchain, {})
        self._target = target
        self._smaller = {feature: target.without(feature) for feature in target.features}
        # No target is left without the only profile, so any model that computes something needs that one.
        self._only_profile = target.features[0] if len(target.profiles) == 1 else None
        if self._only_profile:
            del self._smaller[self._only_profile]

    def questions(self, models: Sequence[Model]) -> dict[Target, list[Model]]:
        """Return the validations whose answers are not known yet."""
        return {
            target: [model for model in models if (model.digest, target) not in self._refused]
            for target in self._smaller.values()
        }

    def learn(self, answers: Answers) -> None:
        """Remember the answers of a validator that has passed the checks of `Controls`."""
        for (model, target), answer in answers.items():
            if not answer.crash:
                self._refused[model.digest, target] = bool(answer.errors)

    def count(self, accepted: Mapping[Model, Answer], validator: Validator) -> dict[str, int]:
        """Return the number of accepted models that need each profile and extension."""
        computing = [model for model, answer in accepted.items() if _computes(answer)]
        needing = [model for model in computing if self._needed_by(model)]
        live = {model: _live_part(model, accepted[model]) for model in needing}
        if pruned := [part for model, part in live.items() if part is not model]:
            self.learn(validator.validate({self._target: pruned}, self.questions(pruned)))
        # If the tool cannot read the live part, its refusals say nothing of an extension.
        readable = [
            part
            for model, part in live.items()
            if part is model or self._refused.get((part.digest, self._target)) is False
        ]
        needed = [feature for part in readable for feature in self._needed_by(part)]
        counts = {feature: needed.count(feature) for feature in self._target.features}
        if self._only_profile:
            counts[self._only_profile] = len(computing)
        return counts

    def _needed_by(self, model: Model) -> list[str]:
        return [name for name, target in self._smaller.items() if self._refused.get((model.digest, target))]


def _computes(answer: Answer) -> bool:
    """Return whether a result depends on an op that the validator checks, other than a constant."""
    live = {op.name for op in walk(answer.live)}
    return bool(live.intersection(answer.checked_ops) - CONSTANTS)


def _live_part(model: Model, answer: Answer) -> Model:
    if len(list(walk(answer.live))) == answer.ops.total():
        return model
    return Model(f"{model.label} without its dead code", text_of(answer.live).encode())
