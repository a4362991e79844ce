"""IEEE 754 by exact fractions, with x86's choice of NaNs. Numbers come and go as bit patterns."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction

INVALID, DIVIDE_BY_ZERO, OVERFLOW, INEXACT = 1, 4, 8, 32
MODELLED_FLAGS = INVALID | DIVIDE_BY_ZERO | OVERFLOW | INEXACT
NEAREST, DOWN, UP, TO_ZERO = range(4)
ROUNDERS = (round, math.floor, math.ceil, math.trunc)


class Format:
    def __init__(self, size, precision, letter):
        self.size, self.precision, self.packer = size, precision, struct.Struct("<" + letter)
        self.sign, self.quiet = 1 << 8 * size - 1, 1 << precision - 1
        self.bias = (self.sign >> precision + 1) - 1
        self.infinity = self.sign - (1 << precision)
        self.indefinite = self.sign | self.infinity | self.quiet

    def value(self, bits):
        return self.packer.unpack(bits.to_bytes(self.size, "little"))[0]

    def bits(self, value):
        return int.from_bytes(self.packer.pack(value), "little")

    def is_nan(self, bits):
        return bits & ~self.sign > self.infinity

    def is_signalling(self, bits):
        return self.is_nan(bits) and not bits & self.quiet


FORMATS = {2: Format(2, 10, "e"), 4: Format(4, 23, "f"), 8: Format(8, 52, "d")}


def scaled(value, power):
    return Fraction(value) * (1 << power) if power >= 0 else Fraction(value) / (1 << -power)


@dataclass
class Unit:
    """A floating-point unit for one format: its rounding mode, and the exceptions so far."""

    format: Format
    mode: int = NEAREST
    flags: int = 0

    def invalid(self):
        self.flags |= INVALID
        return self.format.indefinite

    def first_nan(self, *operands):
        """Return the result if an operand is a NaN, and otherwise None."""
        nans = [bits for bits in operands if self.format.is_nan(bits)]
        if any(map(self.format.is_signalling, nans)):
            self.flags |= INVALID
        return nans[0] | self.format.quiet if nans else None

    def integer(self, exact):
        whole = ROUNDERS[self.mode](exact)
        self.flags |= INEXACT if whole != exact else 0
        return whole

    def round(self, exact):
        """Zeros, infinities and NaNs come as floats."""
        form = self.format
        if isinstance(exact, float) and not (exact and math.isfinite(exact)):
            return self.invalid() if math.isnan(exact) else form.bits(exact)
        exact = Fraction(exact)
        if not exact:
            return 0
        exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
        exponent = max(exponent - (abs(exact) < scaled(1, exponent)), 1 - form.bias)
        significand = abs(self.integer(scaled(exact, form.precision - exponent)))
        bits = (exponent + form.bias - 1 << form.precision) + significand
        if bits >= form.infinity:
            self.flags |= OVERFLOW | INEXACT
            bits = form.infinity - (self.mode not in (NEAREST, DOWN if exact < 0 else UP))
        return bits | (form.sign if exact < 0 else 0)

    def multiply(self, x, y):
        return self.round(product(x, y))

    def fused(self, x, y, z):
        """Return x * y + z, rounded once."""
        term = product(x, y)
        if isinstance(term, float) and (term != 0 or z == 0):
            return self.round(-(-term - z) if self.mode == DOWN else term + z)
        if math.isinf(z):
            return self.round(z)
        return self.round(Fraction(term) + Fraction(z) or (-0.0 if self.mode == DOWN else 0.0))

    def divide(self, x, y):
        if y == 0:
            self.flags |= DIVIDE_BY_ZERO if x and math.isfinite(x) else 0
            return self.round(x * math.copysign(math.inf, y))
        return self.round(Fraction(x) / Fraction(y) if x and math.isfinite(x) and math.isfinite(y) else x / y)


def product(x, y):
    return Fraction(x) * Fraction(y) if x and y and math.isfinite(x) and math.isfinite(y) else x * y
