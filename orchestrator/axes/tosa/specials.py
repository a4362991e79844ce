"""Make inputs with the values on which back ends go wrong.

These are infinities, NaNs, signed zeros, subnormals and the ends of each type. A model may have no defined
result on all of them at once, so there are several sets, which are tried in turn.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from orchestrator.axes.tosa import accuracy
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.reference import Attempt
from orchestrator.axes.tosa.tensors import Array, Element, TensorType

NAME = "special inputs"
_MOST_INPUTS_VARIED = 4


class _Keep(Enum):
    ALL = auto()
    #: The least integer has no negative.
    ALL_BUT_THE_LEAST_INTEGER = auto()
    FINITE_FROM_ZERO_UP = auto()


@dataclass(frozen=True, kw_only=True)
class _Recipe:
    program: Program
    #: The inputs on which the model has run. They fill the places that get no special value.
    ordinary: Sequence[Array]
    #: Whether the specification fixes the result whatever the order of the arithmetic.
    is_strict: bool
    keep: _Keep
    #: The one input that gets special values, or None if all do.
    only: int | None = None
    zeros_elsewhere: bool = False

    def make(self, number: int) -> Array:
        tensor = self.program.inputs[number]
        array = self.ordinary[number].flatten()
        if self.only in (None, number):
            self._place(self._values(tensor.element), array, number)
        elif self.zeros_elsewhere:
            array = np.zeros_like(array)
        return array.reshape(tensor.shape)

    def _place(self, values: Array, array: Array, number: int) -> None:
        count = len(values)
        if not count or not array.size:
            return
        if self.is_strict:
            # Each input goes through the values at its own pace, so that two inputs meet in every pair.
            places = np.arange(min(array.size, count * count))
            array[places] = values[(places + number * (places // count)) % count]
        else:
            # A NaN spreads through a network, so each value gets only one place.
            places = np.arange(min(array.size, count)) * max(array.size // count, 1)
            array[places] = values[: len(places)]

    def _values(self, element: Element) -> Array:
        values = self._floats(element) if element.rtol else _integers(element)
        if self.keep is _Keep.ALL_BUT_THE_LEAST_INTEGER and not element.rtol:
            values = values[1:]
        elif self.keep is _Keep.FINITE_FROM_ZERO_UP:
            values = [value for value in values if 0 <= value < math.inf]
        return np.array(values).astype(element.dtype)

    def _floats(self, element: Element) -> Sequence[float]:
        """Return the most telling values first, since a small tensor holds only those."""
        import ml_dtypes

        limits = ml_dtypes.finfo(element.dtype)  # type: ignore[no-untyped-call]
        tiny, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
        greatest = float(limits.max)
        values = [math.inf, math.nan, -math.inf, -0.0, tiny, greatest, -greatest, 0.0, tiny - normal, normal]
        if not self.is_strict:
            # Whether a sum with these overflows depends on its order.
            values = [value for value in values if abs(value) != greatest]
        if element.name == "float8_e4m3fn":
            values = [value for value in values if not math.isinf(value)]
        if _casts_to_integers(self.program):
            # The integer of a NaN is not defined, and arithmetic turns infinities into NaNs.
            values = [v for v in values if math.isfinite(v) or (self.is_strict and math.isinf(v))]
        return values


def attempts_for(program: Program, ordinary: Sequence[Array], *, has_tolerance: bool) -> list[Attempt]:
    """Return the sets to try, with the harshest first. Inputs that are all booleans have none."""
    numbers = [number for number, tensor in enumerate(program.inputs) if tensor.element.dtype.kind != "b"]
    if not numbers:
        return []
    is_strict = not has_tolerance and accuracy.ignores_order(program)
    alone = numbers[:_MOST_INPUTS_VARIED] if len(numbers) > 1 else []
    choices = [(None, False), *((number, zeros) for zeros in (False, True) for number in alone)]
    attempts = []
    for keep in _Keep:
        for only, zeros in choices:
            recipe = _Recipe(
                program=program,
                ordinary=ordinary,
                is_strict=is_strict,
                keep=keep,
                only=only,
                zeros_elsewhere=zeros,
            )
            attempts.append(Attempt(NAME, recipe.make))
    return attempts


def flushed(tensor: TensorType, array: Array) -> Array:
    """Return an input as a back end sees it that flushes subnormals to zero, as the specification allows."""
    if not tensor.element.least_normal:
        return array
    wide = array.astype(np.float64)
    is_subnormal = np.abs(wide) < tensor.element.least_normal
    return np.where(is_subnormal, np.copysign(0.0, wide), wide).astype(array.dtype)


def _integers(element: Element) -> Sequence[float]:
    if element.dtype.kind == "b":
        return []
    least, greatest = element.limits
    # 0 and -1 are the ends of the same bits as an unsigned number.
    return [least, greatest, -1, 0, least + 1, 1]


def _casts_to_integers(program: Program) -> bool:
    casts = [op for op in program.operators if op.name == "tosa.cast"]
    return any("f" in op.operand_types[0] and "f" not in op.result_types[0] for op in casts)
