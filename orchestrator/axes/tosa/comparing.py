"""Compare one of the user's outputs with the reference model's."""

from __future__ import annotations

import numpy as np

from orchestrator.axes.tosa.keys import Tolerance
from orchestrator.axes.tosa.tensors import Array, Element

EXACT = Tolerance(rtol=0, atol=0)


def difference(theirs: Array, reference: Array, element: Element, stated: Tolerance | None) -> str | None:
    """Describe how the arrays differ by more than the tolerance, or return None if they do not."""
    actual, expected = _numbers(theirs, element), _numbers(reference, element)
    tolerance = EXACT if element.dtype.kind == "b" else stated or _default_tolerance(expected, element)
    with np.errstate(all="ignore"):
        is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        # The specification lets an implementation flush subnormal values to zero.
        is_same |= (actual == 0) & (np.abs(expected.astype(np.float64)) < element.least_normal)
        distance = _distance(actual, expected)
        allowed = tolerance.atol + tolerance.rtol * np.abs(expected.astype(np.float64))
        # No tolerance covers an infinity or a NaN on one side only.
        excess = np.where(np.isfinite(distance), distance - allowed, np.inf)
    differs = ~is_same & (excess > 0)
    if not differs.any():
        return None
    worst = int(np.where(differs, excess, -np.inf).argmax())
    index = [int(n) for n in np.unravel_index(worst, theirs.shape)]
    count = int(differs.sum())
    limit = "" if tolerance == EXACT else f" beyond rtol = {tolerance.rtol:g}, atol = {tolerance.atol:g}"
    return (
        f"{count} of {differs.size} elements differ{'s' * (count == 1)}{limit}; the worst is at {index}, "
        f"where yours is {theirs.flat[worst]!s} and the reference model's is {reference.flat[worst]!s}"
    )


def _numbers(array: Array, element: Element) -> Array:
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64 if element.rtol else np.int64).ravel()


def _distance(actual: Array, expected: Array) -> Array:
    if actual.dtype.kind == "f":
        return np.asarray(np.abs(actual - expected))
    # Floats would lose a small difference between large integers, and signed ones could overflow.
    larger, smaller = np.maximum(actual, expected), np.minimum(actual, expected)
    return np.asarray((larger - smaller).view(np.uint64), np.float64)


def _default_tolerance(expected: Array, element: Element) -> Tolerance:
    """Return the type's tolerance. `atol` shrinks with the values, so that zeros cannot match small ones."""
    if not element.rtol:
        return EXACT
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = min(1.0, float(np.median(sizes))) if sizes.size else 0.0
    # One step of an 8-bit float is already a large share of its value.
    return Tolerance(rtol=element.rtol, atol=0 if element.dtype.itemsize == 1 else element.rtol * typical)
