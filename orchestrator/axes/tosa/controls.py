"""Provide models with known answers, which show that the validator checks what it is asked to check."""

from __future__ import annotations

from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.validator import Answers
from orchestrator.errors import split_hint


def _model(op: str, operands: int, element: str) -> Model:
    tensor = f"tensor<4x{element}>"
    call = f'"tosa.{op}"({", ".join(["%x"] * operands)}) : ({", ".join([tensor] * operands)}) -> {tensor}'
    text = f"func.func @main(%x: {tensor}) -> {tensor} {{\n%0 = {call}\nreturn %0 : {tensor}\n}}"
    return Model(f"{op} of {element}", text.encode())


class Controls:
    def __init__(self, target: Target) -> None:
        self._target = target
        # Every target accepts this model. It shows which target was used even if all the user's are refused.
        self._inside = _model("add", 2, "i32")
        # The second model lies just outside the target, so only a strict check of this target refuses it.
        lacks = {"f32": "FP" not in target.profiles, "i32": "INT" not in target.profiles}
        lacks["bf16"] = "bf16" not in target.extensions
        nearest = next(filter(lacks.get, lacks), None)
        # Even a lax check refuses f64, so strictness is then shown on the nearest smaller target.
        outside = {nearest: target} if nearest else {"f64": target, "bf16": target.without("bf16")}
        self._outside = {_model("abs", 1, element): against for element, against in outside.items()}
        self.questions = dict.fromkeys([target, *outside.values()], (self._inside, *self._outside))

    def crashed(self, answers: Answers) -> bool:
        return any(
            answers[model, target].crash for target, models in self.questions.items() for model in models
        )

    def fault(self, answers: Answers) -> str | None:
        """Return what the validator got wrong as the rest of a sentence that starts with its name, if any."""
        for model, target in self._outside.items():
            if not answers[model, target].refused_for_target:
                errors = answers[model, target].errors
                said = f"another error: {errors[0]}" if errors else "no error"
                return f"did not refuse our test model that lies outside {target} (it gave {said})"
        inside = answers[self._inside, self._target]
        if problem := next(iter(inside.errors), None) or inside.doubt(self._target):
            return f"did not accept our test model that fits {self._target} ({split_hint(str(problem))[0]})"
        return None
