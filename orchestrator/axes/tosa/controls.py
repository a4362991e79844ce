"""Provide models with known answers, which show that the validator checks what it is asked to check."""

from __future__ import annotations

from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.validator import Answers


def _model(op: str, operands: int, element: str) -> Model:
    tensor = f"tensor<4x{element}>"
    call = f'"tosa.{op}"({", ".join(["%x"] * operands)}) : ({", ".join([tensor] * operands)}) -> {tensor}'
    text = f"func.func @main(%x: {tensor}) -> {tensor} {{\n%0 = {call}\nreturn %0 : {tensor}\n}}"
    return Model(f"{op} of {element}", text.encode())


class Controls:
    def __init__(self, target: Target) -> None:
        self._target = target
        # Both profiles have it. It proves the target where every model of the user's is refused.
        self._inside = _model("add", 2, "i32")
        # This one lies just outside the target, so only a strict check against this very target refuses it.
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
        """Say what the tool got wrong, in words that follow its name."""
        for model, target in self._outside.items():
            if not answers[model, target].refused_for_target:
                said = next(iter(answers[model, target].errors), "no error")
                return f"did not refuse a model that is outside {target} as such ({said})"
        inside = answers[self._inside, self._target]
        if problem := next(iter(inside.errors), None) or inside.doubt(self._target):
            return f"did not pass a model that is inside {self._target} ({problem})"
        return None
