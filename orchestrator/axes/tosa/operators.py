"""List the operators and types that a target allows, and find those that a model uses.

An operator in one type is named as in `tosa.matmul:bf16`.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from orchestrator.axes.tosa import targets
from orchestrator.axes.tosa.graph import Op, walk
from orchestrator.model import Witness

TABLE = Path(__file__).with_name("operators.toml")
#: A block-scaled type is named after its extension. This gives the type of its values.
BLOCK_SCALED = {
    "mx_fp8e4m3": "f8E4M3FN",
    "mx_fp8e5m2": "f8E5M2",
    "mx_fp6e2m3": "f6E2M3FN",
    "mx_fp6e3m2": "f6E3M2FN",
    "mx_fp4e2m1": "f4E2M1FN",
    "mx_int8": "mxint8",
}
ELEMENT_TYPES = (
    *("i1", "i4", "i8", "i16", "i32", "i48", "i64", "f16", "bf16", "f32", "f8E8M0FNU"),
    *BLOCK_SCALED.values(),
    *BLOCK_SCALED,
)
#: These stand for the type of an operator on shapes, and of a branch or a loop, which takes any.
SHAPE, ANY = "shape", "any"
TYPES = (*ELEMENT_TYPES, SHAPE, ANY)

_STORED_INTEGER = re.compile(r"(?:!quant\.\w+<[iu]|[<x][su]i)(\d+)")


@cache
def _table() -> Mapping[str, Mapping[str, list[str]]]:
    rows = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    return {f"tosa.{name}": types for name, types in rows.items()}


def is_operator(name: str) -> bool:
    return name.startswith("tosa.") and name in _table()


def names() -> list[str]:
    return list(_table())


@cache
def allowed(target: targets.Target) -> tuple[str, ...]:
    """Return each `OPERATOR:TYPE` that the target allows."""
    found = []
    for operator, types in _table().items():
        for name, smallest in types.items():
            if any(targets.parse(each).is_within(target) for each in smallest):
                found.append(f"{operator}:{name}")
    return tuple(found)


def used_by(live: Iterable[Op]) -> set[str]:
    """Return each `OPERATOR:TYPE` in a model's live code."""
    return {f"{op.name}:{_type_of(op)}" for op in walk(live) if is_operator(op.name)}


def is_used(witness: Witness, used: Iterable[str]) -> bool:
    """Return whether a model uses the witness's operator, in the type that it names, if any."""
    return any(fnmatchcase(name, f"{witness.name}:{witness.scope or '*'}") for name in used)


def _type_of(op: Op) -> str:
    """Return the element type of the data that an op works on, which is its first operand but a condition."""
    if op.regions:
        return ANY
    types = op.operand_types or op.result_types
    if op.name == "tosa.select":
        types = types[1:]
    return _element_of(types[0]) if types else ANY


@cache
def _element_of(tensor: str) -> str:
    if tensor.startswith("!tosa.shape"):
        return SHAPE
    if stored := _STORED_INTEGER.search(tensor):
        return f"i{stored[1]}"
    if "!tosa.block_scaled" in tensor:
        return next((name for name, values in BLOCK_SCALED.items() if values in tensor), ANY)
    # The element follows the dimensions, and an encoding may follow the element.
    element = tensor.removeprefix("tensor<").lstrip("0123456789?*x").partition(",")[0].rstrip(">")
    return element.removeprefix("!tosa.")
