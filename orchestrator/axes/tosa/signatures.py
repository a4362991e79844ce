"""Check the types in function signatures, which the validator ignores unless an op uses them.

Each such type goes through the validator as the operand of a `tosa.identity`. So the tool itself says whether
the target has the element type, the rank and the shape, in the same words as it uses for any op.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.axes.tosa.answers import Answer, Crash, Diagnostic, SignatureRefusal
from orchestrator.axes.tosa.graph import Op, walk
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.validator import Answers, Validator

# The validator accepts these ops with values of any type, so they do not show that a type is supported.
_ANY_TYPE = ("tosa.custom", "tosa.yield", "tosa.cond_if", "tosa.while_loop", "tosa.variable")


def with_signatures_checked(validator: Validator, answers: Answers) -> Answers:
    """Return the answers, with a refusal for each accepted model whose signatures do not fit."""
    unchecked = {
        (model, target): list(_unchecked_types(answer))
        for (model, target), answer in answers.items()
        if not answer.errors and not answer.doubt(target)
    }
    probes = {name: _probe(name) for types in unchecked.values() for _, name in types}
    if not probes:
        return answers
    targets: set[Target] = {target for (_, target), types in unchecked.items() if types}
    probed = validator.validate(dict.fromkeys(targets, tuple(probes.values())))
    checked = dict(answers)
    for (model, target), types in unchecked.items():
        answer = answers[model, target]
        errors = [
            _refusal(model, answer, function, name, error)
            for function, name in types
            for error in probed[probes[name], target].errors[:1]
        ]
        checked[model, target] = replace(answer, errors=tuple(errors)) if errors else answer
    return checked


def _unchecked_types(answer: Answer) -> Iterator[tuple[Op, str]]:
    for function in answer.functions:
        ops = (op for op in walk(function.body) if op.name.startswith("tosa."))
        checked = "\n".join(op.head for op in ops if not op.name.startswith(_ANY_TYPE))
        arguments, results = function.signature
        for name in dict.fromkeys([*arguments, *results]):
            is_checked = name.startswith("tensor<") and name in checked
            if not is_checked and not name.startswith("!tosa.shape"):
                yield function, name


def _probe(name: str) -> Model:
    # The attribute loads the TOSA dialect, and with it the dialects of the types that follow.
    text = f"""module attributes {{tosa.description = ""}} {{
        func.func @main(%x: {name}) -> ({name}) {{
            %y = "tosa.identity"(%x) : ({name}) -> ({name})
            return %y : {name}
        }}
    }}"""
    return Model(name, text.encode())


def _refusal(model: Model, answer: Answer, function: Op, name: str, error: Diagnostic) -> Diagnostic:
    line = answer.line_of(function)
    said = error.message.removeprefix("'tosa.identity' op ")
    kind = Crash if isinstance(error, Crash) else SignatureRefusal
    return kind(model.place(line), f"the signature of @{function.symbol} has {name}: {said}", line)
