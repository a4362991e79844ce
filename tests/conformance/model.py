"""The registry of scalar models, and the operands that a model gets from a case."""

import re
from functools import cache

from tests.conformance.cases import ROUNDING_SHIFT
from tests.conformance.softfloat import FORMATS, Unit
from tests.conformance.state import number, split

MODELS = []


def models(pattern, uses_mask=False):
    """The function gets `Operands` and the pattern's groups, and returns the destination's elements.

    A mask or general register may be returned as a number, and anything else as a dictionary of fields.
    """

    def register(function):
        MODELS.append((re.compile(pattern), function, uses_mask))
        return function

    return register


@cache
def model_of(mnemonic):
    for pattern, function, uses_mask in MODELS:
        if match := pattern.fullmatch(mnemonic):
            return function, match.groups(), uses_mask
    return None


class Operands:
    """`old` is the destination before; `a` and `b` are the last two operands."""

    def __init__(self, case):
        self.case, self.form, self.immediate = case, case.form, case.immediate
        self.size, self.count = case.form.element, case.form.count
        self.bits = 8 * self.size
        self.enabled = [bool(case.mask >> at & 1) for at in range(self.count)]
        self.unit = Unit(FORMATS.get(self.size), case.effective_mxcsr >> ROUNDING_SHIFT & 3)

    def elements(self, position, size=None, signed=False):
        data = self.case.values[position][: self.form.data_size(position)]
        return split(data, size or self.form.source_element, signed)

    def whole(self, position):
        return number(self.case.values[position][: self.form.data_size(position)])

    def old(self, size=None, signed=False):
        return self.elements(0, size, signed)

    def a(self, size=None, signed=False):
        return self.elements(-2, size, signed)

    def b(self, size=None, signed=False):
        return self.elements(-1, size, signed)

    def each(self, function, *columns):
        """Elements that are masked off are not computed, and so raise no exception."""
        return [function(*row) if on else 0 for on, *row in zip(self.enabled, *columns, strict=False)]
