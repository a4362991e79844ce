"""Describe a model as the reference model sees it: as one function with named inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.axes.tosa.answers import CONSTANTS, Answer
from orchestrator.axes.tosa.graph import Op, walk
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.tensors import TensorType, UnsupportedType


class NotExecutable(Exception):
    """The reference model cannot run this model, which is no fault of the model."""


@dataclass(frozen=True, eq=False)
class Program:
    model: Model
    answer: Answer
    function: Op
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]

    @classmethod
    def of(cls, model: Model, answer: Answer) -> Program:
        if "tosa.custom" in answer.ops:
            raise NotExecutable("the reference model cannot run tosa.custom")
        if "func.call" in answer.ops:
            raise NotExecutable("the reference model cannot call functions\nhint: inline the calls")
        if len(answer.functions) != 1:
            hint = "put a line of // ----- between the functions"
            raise NotExecutable(
                f"the reference model runs one function, not {len(answer.functions)}\nhint: {hint}"
            )
        if answer.ops["builtin.module"] > 1:
            raise NotExecutable("the reference model cannot run a nested module\nhint: keep only one module")
        (function,) = answer.functions
        try:
            inputs, outputs = ([*map(TensorType.parse, types)] for types in function.signature)
        except UnsupportedType as error:
            raise NotExecutable(error) from None
        if not outputs:
            raise NotExecutable("its function returns nothing")
        return cls(model, answer, function, inputs, outputs)

    @property
    def operators(self) -> list[Op]:
        """Return the ops that compute the results. Constants and dead code are left out."""
        ops = (op for op in walk(self.answer.live) if op.name.startswith("tosa."))
        return [op for op in ops if op.name not in CONSTANTS]

    @property
    def input_names(self) -> list[str]:
        return [f"TosaInput_{number}" for number in range(len(self.inputs))]

    @property
    def output_names(self) -> list[str]:
        """Return the name of each result. An argument that is returned keeps its name as an input."""
        names = dict(zip(self.function.regions[0].arguments, self.input_names, strict=True))
        returned = self.function.body[-1].operands
        computed = dict.fromkeys(value for value in returned if value not in names)
        names |= {value: f"TosaOutput_{number}" for number, value in enumerate(computed)}
        return [names[value] for value in returned]

    def describe_op(self, number: int, name: str) -> str:
        """Name the op that the reference model logged, with its line if the logged number identifies it."""
        name, ops = f"tosa.{name.lower()}", self.function.body
        # The numbers start again in each branch and loop.
        is_certain = not any(op.regions for op in ops) and number < len(ops) and ops[number].name == name
        line = self.answer.line_of(ops[number]) if is_certain else None
        return f"{name} at {self.model.place(line)}" if line else name
