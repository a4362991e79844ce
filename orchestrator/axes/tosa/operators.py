"""Name the operators that a witness may ask for, and find the types in which a model uses each."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from orchestrator.axes.tosa.graph import Op, walk
from orchestrator.model import Witness

_NAMES = """
    abs add argmax arithmetic_right_shift avg_pool2d avg_pool2d_adaptive bitwise_and bitwise_not bitwise_or
    bitwise_xor cast cast_from_block_scaled cast_to_block_scaled ceil clamp clz concat cond_if conv2d
    conv2d_block_scaled conv3d cos depthwise_conv2d dim equal erf exp fft2d floor gather greater greater_equal
    identity intdiv log logical_and logical_left_shift logical_not logical_or logical_right_shift logical_xor
    matmul matmul_t matmul_t_block_scaled max_pool2d max_pool2d_adaptive maximum minimum mul negate pad pow
    reciprocal reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum rescale reshape
    reshape_block_scaled resize reverse rfft2d row_gather row_gather_block_scaled rsqrt scatter select sigmoid
    sin slice sub table tanh tile transpose transpose_conv2d variable_read variable_write while_loop
"""
OPERATORS = frozenset(f"tosa.{name}" for name in _NAMES.split())
TYPES = (
    *("i1", "i4", "i8", "i16", "i32", "i48", "i64", "f16", "bf16", "f32"),
    *("f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN", "mxint8"),
)


def is_used(witness: Witness, live: Iterable[Op]) -> bool:
    """Return whether a model's live code has the witness's operator, in the type that it names, if any."""
    return any(
        op.name == witness.name and fnmatchcase(_type_of(op), witness.scope or "*") for op in walk(live)
    )


def _type_of(op: Op) -> str:
    """Return the element type of the data that an op works on, which is its first operand but a condition."""
    types = op.operand_types + op.result_types
    if op.name in ("tosa.select", "tosa.cond_if"):
        types = types[1:]
    data = types[0].rstrip(">") if types else ""
    for name in TYPES:
        # The element ends the type, after a dimension, or after the scale of a block-scaled type.
        if data.endswith(tuple(before + name for before in "<x:.")):
            return name
    return ""
