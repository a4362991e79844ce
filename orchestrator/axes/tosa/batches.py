"""Give a model whose batch size is dynamic a fixed one, as a compiler does before it runs the model.

The model is rewritten in generic form. The validator then checks every shape that this module worked out.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.axes.tosa.graph import Op, Region, parse, walk
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.validator import Validator

_SHAPE = re.compile(r"(?<=tensor<)(?:[\d?]+x)*")
_OUR_LOCATION = re.compile(r'loc\("[^"]*/given/\d+\.mlir":(\d+)')
# Converters write -1 for the batch in these operands, which hold the shape of the op's result.
_SHAPE_OPERAND = {"tosa.reshape": 1, "tosa.slice": 2}

#: This returns the batch size for a model, given the number of its first argument that has a dynamic one.
BatchOf = Callable[[Model, int], int]


def pinned(models: Sequence[Model], batch_of: BatchOf, validator: Validator) -> dict[Model, Model]:
    """Return a static version of each of the models that has a dynamic batch."""
    candidates = [model for model in models if not model.is_text or b"tensor<?" in model.content]
    found = {}
    for model, generic in validator.in_generic_form(candidates).items():
        code, marker, resources = generic.partition("\n{-#")
        ops = parse(_with_own_locations(code, model))
        functions = [op for op in walk(ops) if op.name == "func.func" and _batched_arguments(op)]
        for function in functions:
            _pin_function(function, batch_of(model, _batched_arguments(function)[0]))
        if functions:
            text = "\n".join(line for op in ops for line in op.lines())
            found[model] = replace(model, content=f"{text}{marker}{resources}".encode())
    return found


def _with_own_locations(code: str, model: Model) -> str:
    """Make errors name the lines of the user's file, since the rewritten model has other lines."""
    name = "".join(f"\\{byte:02X}" for byte in model.file.encode(errors="surrogateescape"))
    return _OUR_LOCATION.sub(lambda found: f'loc("{name}":{int(found[1]) + model.first_line - 1}', code)


def _batched_arguments(function: Op) -> list[int]:
    """Return the arguments whose first dimension is dynamic, or none if any other dimension is."""
    numbers = []
    for number, name in enumerate(function.signature[0]):
        if "?" in name.removeprefix("tensor<?") or "*" in name:
            return []
        if "?" in name:
            numbers.append(number)
    return numbers if function.body else []


def _pin_function(function: Op, batch: int) -> None:
    sizes: dict[str, int] = {}
    _pin_region(function.regions[0], sizes, batch)
    returned = [sizes.get(value, batch) for value in function.body[-1].operands]
    arguments, results = function.signature
    start = function.head.index("function_type")
    signature = _filled(function.head[start:], [*arguments, *results], [batch] * len(arguments) + returned)
    function.head = function.head[:start] + signature


def _pin_region(region: Region, sizes: dict[str, int], batch: int) -> None:
    """Fix the types of a region's values. `sizes` holds what each value's dynamic dimension became."""
    region.label = _SHAPE.sub(lambda found: found[0].replace("?", str(batch)), region.label)
    inferable = {op.results[0] for op in region.ops if op.name == "tosa.const_shape" and "-1" in op.head}
    ops = []
    for op in region.ops:
        for inner in op.regions:
            _pin_region(inner, sizes, batch)
        operand_sizes = [sizes.get(value.partition("#")[0], batch) for value in op.operands]
        size = _size_of_result(op, operand_sizes, batch)
        sizes.update(dict.fromkeys(op.results, size))
        types = [*op.operand_types, *op.result_types]
        line = _filled(op.tail or op.head, types, operand_sizes + [size] * len(op.result_types))
        op.head, op.tail = (op.head, line) if op.tail else (line, "")
        if op.name in _SHAPE_OPERAND and op.operands[_SHAPE_OPERAND[op.name]] in inferable:
            ops.append(_state_shape(op))
        ops.append(op)
    region.ops = ops


def _size_of_result(op: Op, operand_sizes: Sequence[int], batch: int) -> int:
    """Return the result's dynamic dimension. A reshape may fold other dimensions into the batch."""
    dynamic = [size for name, size in zip(op.operand_types, operand_sizes, strict=False) if "?" in name]
    if op.name == "tosa.reshape":
        elements = math.prod(_dimensions(op.operand_types[0], operand_sizes[0]))
        return elements // (math.prod(_dimensions(op.result_types[0], 1)) or 1)
    return max(dynamic, default=batch)


def _state_shape(op: Op) -> Op:
    """Give the op a new shape operand that has no -1, and return the constant that defines it."""
    shape, value = _dimensions(op.result_types[0], 1), f"%shape_of_{op.results[0][1:]}"
    old = f"({', '.join(op.operands)})"
    op.operands[_SHAPE_OPERAND[op.name]] = value
    op.head = op.head.replace(old, f"({', '.join(op.operands)})", 1)
    values = f"dense<{shape}> : tensor<{len(shape)}xindex>"
    head = f'{value} = "tosa.const_shape"() <{{values = {values}}}> : () -> !tosa.shape<{len(shape)}>'
    return Op("tosa.const_shape", [value], [], head)


def _filled(line: str, types: Sequence[str], sizes: Sequence[int]) -> str:
    """Put each size into its type. The types stand in the line in the order given."""
    for name, size in zip(types, sizes, strict=False):
        if "?" in name:
            line = line.replace(name, name.replace("?", str(size)), 1)
    return line


def _dimensions(name: str, dynamic: int) -> list[int]:
    found = _SHAPE.search(name)
    shape = found[0] if found else ""
    return [int(each) for each in shape.replace("?", str(dynamic)).split("x")[:-1]]
