"""Choose the specification's accuracy rule for a model, in the form that `tosa_verify` reads.

The specification bounds the error of single operators only. The numbers are those of Arm's conformance tests.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from orchestrator.axes.tosa.graph import Op
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.tensors import ELEMENTS, Array, TensorType

Rule = Mapping[str, object]

# These only move, choose or compare values, or change their signs, so they never round.
_EXACT = {
    *("abs", "negate", "clamp", "maximum", "minimum", "max_pool2d", "reduce_max", "reduce_min", "argmax"),
    *(
        "select",
        "equal",
        "greater",
        "greater_equal",
        "logical_and",
        "logical_or",
        "logical_xor",
        "logical_not",
    ),
    *("identity", "concat", "pad", "reshape", "reverse", "slice", "tile", "transpose", "gather", "scatter"),
}
_FRACTION_BITS = {"float32": 23, "float16": 10, "bfloat16": 7, "float8_e4m3fn": 3, "float8_e5m2": 2}
_ULPS = {"ceil": 0.5, "floor": 0.5, "reciprocal": 1, "rsqrt": 2, "erf": 5}
_CONVOLUTIONS = ("conv2d", "conv3d", "transpose_conv2d", "depthwise_conv2d")
_DOT_PRODUCTS = (*_CONVOLUTIONS, "matmul", "avg_pool2d", "reduce_sum")


def is_exact(program: Program) -> bool:
    """Return whether the specification makes every operator of the model exact."""
    return all(
        op.name.removeprefix("tosa.") in _EXACT
        or (op.name == "tosa.resize" and "NEAREST_NEIGHBOR" in op.head)
        for op in program.operators
    )


def ignores_order(program: Program) -> bool:
    """Return whether the result is the same in any order of the arithmetic, even where that overflows."""
    names = [op.name.removeprefix("tosa.") for op in program.operators]
    sums = (*_DOT_PRODUCTS, "matmul_t", "avg_pool2d_adaptive", "reduce_product", "resize", "fft2d", "rfft2d")
    return is_exact(program) or (len(names) == 1 and names[0] not in sums)


def rule_of(program: Program, inputs: Sequence[Array], *, is_close: bool) -> Rule | None:
    """Return the rule, or None if there is none. `is_close` says that the output is within our tolerances."""
    if len(program.operators) != 1 or len(program.outputs) != 1 or is_exact(program):
        return None
    (op,), (output,) = program.operators, program.outputs
    if output.element.rtol:
        rule = _float_rule(op, output, inputs, is_close=is_close)
    elif op.name == "tosa.rescale" and "INEXACT_ROUND" in op.head:
        rule = _rule("RESCALE_INEXACT", unsigned_data="output_unsigned = true" in op.head)
    else:
        return None
    if rule is None:
        return None
    return {**rule, "data_type": output.element.tosa_name, "shape": list(output.shape)}


def needs_bounds(rule: Rule) -> bool:
    """Return whether the reference model must also compute a bound for the error of each element."""
    return rule["mode"] in ("ABS_ERROR", "DOT_PRODUCT", "PRECOMPUTED", "RESCALE_INEXACT")


def _rule(mode: str, **numbers: float) -> Rule:
    if not numbers:
        return {"mode": mode}
    return {"mode": mode, f"{mode.lower()}_info": numbers}


def _float_rule(op: Op, output: TensorType, inputs: Sequence[Array], *, is_close: bool) -> Rule | None:
    name, element = op.name.removeprefix("tosa."), output.element
    base = 3 if element.name == "float32" else 1
    match name:
        case "add" | "sub" | "mul":
            return _rule("ULP", ulp=1 if element.name == "bfloat16" else 0.5)
        case "cast":
            return _rule("ULP", ulp=0.5, ulp_lower=1)
        case "exp":
            return _rule("ABS_ERROR", base_bound=base)
        case "log":
            return _rule("ABS_ERROR", lower_bound=0.5)
        case "sigmoid":
            return _rule("ABS_ERROR")
        case "tanh":
            return _rule("ABS_ERROR", lower_bound=0.5, base_bound=4 * base)
        case "cos":
            return _rule("ABS_ERROR", bound_as_magnitude=True, normal_divisor=2, base_bound=1)
        case "sin":
            least = math.pi * element.least_normal
            return _rule(
                "ABS_ERROR", bound_as_magnitude=True, normal_divisor=2, base_bound=2, max_compare=least
            )
        case "pow":
            return _rule("PRECOMPUTED")
        case "reduce_product":
            return _rule("REDUCE_PRODUCT", n=_terms(op, output))
        case "resize" if len(inputs) == 1:
            sizes = np.abs(inputs[0].astype(np.float64))
            greatest = float(sizes.max(initial=0, where=np.isfinite(sizes)))
            return _rule("MAX_RELATIVE", max=greatest, scale=0.006, ulp_bound=20)
    if name in _ULPS:
        return _rule("ULP", ulp=_ULPS[name])
    if name in _DOT_PRODUCTS:
        return _dot_product(op, output, is_close=is_close)
    return None


def _dot_product(op: Op, output: TensorType, *, is_close: bool) -> Rule:
    stated = re.search(r"acc_type = (\w+)", op.head)
    accumulator = ELEMENTS[stated[1]] if stated else output.element
    spare_bits = _FRACTION_BITS[accumulator.name] - _FRACTION_BITS[output.element.name]
    has_bias = op.name.removeprefix("tosa.") in _CONVOLUTIONS
    terms = math.ceil(_terms(op, output) / 2 ** (spare_bits / 2)) + has_bias
    operand = TensorType.parse(op.operand_types[0]).element
    bound, variance = 2 * terms, 1.6 * terms
    if operand.name == "float32":
        bound = 6 * terms
    elif operand.dtype.itemsize == 1 and accumulator.name == "float32":
        bound, variance = 2 * max(terms, min(terms, 64) << 10), 1.6 * max(terms, min(terms, 64) << 20)
    # The limit on variance is meant for random data. A correct sum of equal terms can break it.
    if is_close:
        variance = bound**2
    return _rule("DOT_PRODUCT", s=-1, ksb=terms, abs_bound=bound, variance_error_bound=variance)


def _terms(op: Op, output: TensorType) -> int:
    """Return how many terms the operator sums or multiplies for each element of its output."""
    first = TensorType.parse(op.operand_types[0]).shape
    if op.name == "tosa.matmul":
        return first[-1]
    if op.name.startswith("tosa.reduce_"):
        return math.prod(first) // math.prod(output.shape)
    if kernel := re.search(r"kernel = array<i64: (\d+), (\d+)>", op.head):
        return int(kernel[1]) * int(kernel[2])
    weights = TensorType.parse(op.operand_types[1]).shape
    return math.prod(weights[:2] if op.name == "tosa.depthwise_conv2d" else weights[1:])
