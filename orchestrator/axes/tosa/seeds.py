"""Make inputs for a model that has none of its own.

A good model may have no defined result for some inputs: a divisor may be zero, an index out of range or a sum
too large. So there are several kinds of input, which are tried in turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from orchestrator.axes.tosa.tensors import Array, TensorType

# Sums and products of wide integers overflow if these take their whole range.
_WIDE_INTEGER_LIMIT = 127
_MOST_INPUTS_VARIED = 4

_Maker = Callable[[TensorType, np.random.RandomState], Array]


def _random(tensor: TensorType, random: np.random.RandomState) -> Array:
    if tensor.element.rtol:
        return np.asarray(random.uniform(-1, 1, tensor.shape))
    is_wide = tensor.element.dtype.itemsize > 2
    least, greatest = (-_WIDE_INTEGER_LIMIT, _WIDE_INTEGER_LIMIT) if is_wide else tensor.element.limits
    return random.randint(least, greatest + 1, tensor.shape, dtype=np.int32)


def _small(tensor: TensorType, random: np.random.RandomState) -> Array:
    return random.randint(1, 8, tensor.shape, dtype=np.int32)


def _ascending(tensor: TensorType, random: np.random.RandomState) -> Array:
    """Count from zero along the last axis, which gives distinct indices."""
    steps = np.arange(math.prod(tensor.shape[-1:]), dtype=np.int32).reshape(tensor.shape[-1:])
    greatest = _WIDE_INTEGER_LIMIT if tensor.element.rtol else min(tensor.element.limits[1], 1 << 30)
    return np.broadcast_to(steps % (greatest + 1), tensor.shape)


def _constant(value: int) -> _Maker:
    return lambda tensor, random: np.full(tensor.shape, value, np.int32)


@dataclass(frozen=True)
class Kind:
    name: str
    maker: _Maker
    #: The number of the one input that is made differently, and the function that makes it.
    exception: tuple[int, _Maker] | None = None

    def make(self, tensor: TensorType, number: int) -> Array:
        """Return the input with this number. `RandomState` gives the same values in every numpy release."""
        maker = self.exception[1] if self.exception and self.exception[0] == number else self.maker
        return maker(tensor, np.random.RandomState(number)).astype(tensor.element.dtype)


def kinds_for(inputs: Sequence[TensorType]) -> list[Kind]:
    """Return the kinds to try, with those that exercise a model best coming first."""
    if not inputs:
        return [Kind("its constants", _random)]
    integers = [number for number, tensor in enumerate(inputs) if not tensor.element.rtol]
    varied = integers[:_MOST_INPUTS_VARIED] if len(inputs) > 1 else []
    return [
        Kind("random inputs", _random),
        Kind("small positive inputs", _small),
        *(Kind(f"small positive inputs, with input {n} ascending", _small, (n, _ascending)) for n in varied),
        *(Kind(f"small positive inputs, with input {n} zero", _small, (n, _constant(0))) for n in varied),
        Kind("ascending inputs", _ascending),
        Kind("inputs of ones", _constant(1)),
        Kind("inputs of zeros", _constant(0)),
    ]
