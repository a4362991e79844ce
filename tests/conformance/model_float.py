"""AVX-512's own floating-point instructions, FP16 and BF16 in scalar arithmetic, after Intel's manual."""

import math
from fractions import Fraction

from tests.conformance.forms import CONVERSION
from tests.conformance.model import models
from tests.conformance.model_integer import groups, with_flags
from tests.conformance.softfloat import DIVIDE_BY_ZERO, FORMATS, INEXACT, INVALID, TO_ZERO, Unit, scaled

HALF, SINGLE = FORMATS[2], FORMATS[4]


def on_numbers(unit, function):
    """Turn a function of floats into one of bit patterns, in which the first NaN wins."""
    return lambda *operands: unit.first_nan(*operands) or function(*map(unit.format.value, operands))


@models(r"V(ADD|SUB|MUL|DIV)[PS]H")
def arithmetic(o, name):
    unit = o.unit
    functions = {"ADD": lambda a, b: unit.fused(a, 1.0, b), "SUB": lambda a, b: unit.fused(a, 1.0, -b)}
    functions |= {"MUL": unit.multiply, "DIV": unit.divide}
    return o.each(on_numbers(unit, functions[name]), o.a(), o.b())


def root(x):
    # A double is wide enough to round to FP16 as the exact root would.
    return math.sqrt(x) if x >= 0 else math.nan


@models(r"VSQRT[PS]H")
def square_root(o):
    return o.each(on_numbers(o.unit, lambda b: o.unit.round(root(b))), o.b())


@models(r"V(RCP|RSQRT)(?:14[PS][SD]|[PS]H)")
def reciprocal(o, name):
    silent = Unit(o.unit.format)
    return o.each(on_numbers(silent, lambda b: silent.divide(1.0, b if name == "RCP" else root(b))), o.b())


@models(r"VF(N?)M(ADD|SUB|ADDSUB|SUBADD)(\d{3})[PS]H")
def fused(o, negated, name, order):
    def one(at, *operands):
        sign = -1 if (name[:3] if at % 2 else name[-3:]) == "SUB" else 1
        compute = on_numbers(o.unit, lambda x, y, z: o.unit.fused(-x if negated else x, y, sign * z))
        return compute(*(operands[int(digit) - 1] for digit in order))

    return o.each(one, range(o.count), o.old(), o.a(), o.b())


@models(r"VF(C?)M(ADD|UL)C[PS]H")
def complex_product(o, conjugate, name):
    unit = o.unit
    unit.format = HALF

    def part(old, first, second, sign):
        start = (
            on_numbers(unit, unit.fused)(*first, old)
            if name == "ADD"
            else on_numbers(unit, unit.multiply)(*first)
        )
        return on_numbers(unit, lambda x, y, z: unit.fused(sign * x, y, z))(*second, start)

    def one(old, a, b):
        real = part(old[0], (a[0], b[0]), (a[1], b[1]), 1 if conjugate else -1)
        return real | part(old[1], (a[1], b[0]), (a[0], b[1]), -1 if conjugate else 1) << 16

    return o.each(one, groups(o.old(), 2), groups(o.a(), 2), groups(o.b(), 2))


def relation(unit, a, b, signalling):
    """Return 0 for less, 1 for equal, 2 for greater, and 3 for unordered."""
    if unit.first_nan(a, b):
        unit.flags |= INVALID if signalling else 0
        return 3
    x, y = unit.format.value(a), unit.format.value(b)
    return (x >= y) + (x > y)


@models(r"V(MAX|MIN)[PS]H")
def extreme(o, name):
    return o.each(
        lambda a, b: a if relation(o.unit, a, b, True) == (2 if name == "MAX" else 0) else b, o.a(), o.b()
    )


@models(r"VCMP[PS]H")
def compare(o):
    holds = set(({1}, {0}, {0, 1}, {3})[o.immediate & 3])
    holds ^= {0, 1, 2, 3} if o.immediate & 4 else set()
    holds ^= {3} if o.immediate & 8 else set()
    signalling = (o.immediate & 3 in (1, 2)) != bool(o.immediate & 16)
    return o.each(lambda a, b: relation(o.unit, a, b, signalling) in holds, o.a(), o.b())


@models(r"V(U?)COMISH")
def compare_into_flags(o, quiet):
    return with_flags(o, (0x01, 0x40, 0, 0x45)[relation(o.unit, o.a()[0], o.b()[0], not quiet)])


@models(r"VMOVSH")
def move_half(o):
    return o.b()[:1]


@models(r"VFPCLASS..")
def classify(o):
    form = o.unit.format

    def one(b):
        x, signalling = form.value(b), form.is_signalling(b)
        classes = [form.is_nan(b) and not signalling, b == 0, b == form.sign, x == math.inf, x == -math.inf]
        classes += [0 < b & ~form.sign < 2 * form.quiet, -math.inf < x < 0, signalling]
        return any(member and o.immediate >> bit & 1 for bit, member in enumerate(classes))

    return o.each(one, o.b())


@models(r"VGETEXP..")
def get_exponent(o):
    def one(x):
        return o.unit.round(-math.inf if x == 0 else math.inf if math.isinf(x) else math.frexp(x)[1] - 1)

    return o.each(on_numbers(o.unit, one), o.b())


@models(r"VGETMANT..")
def get_mantissa(o):
    def one(x):
        if x < 0 and o.immediate & 8:
            return o.unit.invalid()
        mantissa = 1.0
        if x and math.isfinite(x):
            half, exponent = math.frexp(abs(x))
            mantissa = half if (False, exponent % 2 == 0, True, half >= 0.75)[o.immediate & 3] else 2 * half
        return o.unit.round(mantissa if o.immediate & 4 else math.copysign(mantissa, x))

    return o.each(on_numbers(o.unit, one), o.b())


@models(r"V(RNDSCALE|REDUCE)..")
def round_to_fraction_bits(o, name):
    unit, kept = o.unit, o.immediate >> 4
    unit.mode = unit.mode if o.immediate & 4 else o.immediate & 3

    def one(x):
        if math.isinf(x):
            return unit.round(x if name == "RNDSCALE" else 0.0)
        if name == "RNDSCALE":
            return unit.round(scaled(unit.integer(scaled(x, kept)), -kept) or math.copysign(0, x))
        return unit.fused(
            x, 1.0, -math.copysign(scaled(Unit(unit.format, unit.mode).integer(scaled(x, kept)), -kept), x)
        )

    results = o.each(on_numbers(unit, one), o.b())
    unit.flags &= ~INEXACT if o.immediate & 8 else -1
    return results


@models(r"VSCALEF..")
def scale(o):
    unit, form = o.unit, o.unit.format

    def numbers(x, y):
        if math.isinf(y):
            return unit.round(x * max(y, 0.0))
        return unit.round(scaled(x, max(-3000, min(math.floor(y), 3000))) if x and math.isfinite(x) else x)

    def one(a, b):
        if form.is_nan(a) and a & form.quiet and math.isinf(form.value(b)):
            return 0 if b & form.sign else form.infinity
        return on_numbers(unit, numbers)(a, b)

    return o.each(one, o.a(), o.b())


@models(r"VRANGE..")
def select_range(o):
    form = o.unit.format

    def order(bits):
        return abs(form.value(bits)) if o.immediate & 2 else form.value(bits), not bits & form.sign

    def one(a, b):
        if signalling := [bits for bits in (a, b) if form.is_signalling(bits)]:
            return o.unit.first_nan(*signalling)
        chosen = (
            a
            if form.is_nan(b)
            else b
            if form.is_nan(a)
            else (max if o.immediate & 1 else min)(a, b, key=order)
        )
        return chosen & ~form.sign | (a, chosen, 0, form.sign)[o.immediate >> 2 & 3] & form.sign

    return o.each(one, o.a(), o.b())


@models(r"VFIXUPIMM..")
def fix_up(o):
    form = o.unit.format
    constants = [Unit(form).round(x) for x in (-0.0, 0.0, -1.0, 1.0, 0.5, 90.0, math.pi / 2)]
    constants += [form.infinity - 1, form.sign | form.infinity - 1]
    invalid_bit = (0, 0x10, 0x02, 0x08, 0x20, 0x80, 0x40, 0)
    divide_bit = (0, 0, 0x01, 0x04, 0, 0, 0, 0)

    def one(old, a, table):
        x, signalling = form.value(a), form.is_signalling(a)
        tests = [
            form.is_nan(a) and not signalling,
            signalling,
            x == 0,
            x == 1,
            x == -math.inf,
            x == math.inf,
            x < 0,
        ]
        token = [*tests, True].index(True)
        o.unit.flags |= INVALID if o.immediate & invalid_bit[token] else 0
        o.unit.flags |= DIVIDE_BY_ZERO if o.immediate & divide_bit[token] else 0
        answers = [old, a, a | form.infinity | form.quiet, form.indefinite, form.sign | form.infinity]
        answers += [form.infinity, a & form.sign | form.infinity, *constants]
        return answers[table >> 4 * token & 15]

    return o.each(one, o.old(), o.a(), o.b())


def without_denormals(bits):
    return bits if bits & SINGLE.infinity else bits & SINGLE.sign


def to_bfloat(bits):
    return (
        bits >> 16 | 0x40
        if SINGLE.is_nan(bits)
        else without_denormals(bits) + 0x7FFF + (bits >> 16 & 1) >> 16
    )


@models(r"VCVTNE(2?)PS2BF16")
def convert_to_bfloat(o, both):
    return o.each(to_bfloat, o.b() + (o.a() if both else []))


@models(r"VDPBF16PS")
def bfloat_dot_product(o):
    silent = Unit(SINGLE)

    def one(total, a, b):
        for at in (1, 0):
            operands = map(without_denormals, (a[at] << 16, b[at] << 16, total))
            total = without_denormals(on_numbers(silent, silent.fused)(*operands))
        return total

    return o.each(one, o.old(), groups(o.a(2), 2), groups(o.b(2), 2))


def change_format(unit, source, bits):
    if not source.is_nan(bits):
        return unit.round(source.value(bits))
    target = unit.format
    unit.flags |= INVALID if source.is_signalling(bits) else 0
    payload = (bits & source.quiet - 1) << target.precision >> source.precision
    return (target.sign if bits & source.sign else 0) | target.infinity | target.quiet | payload


@models(r"V(?:CVTNE([EO])|BCSTNE)(BF16|PH|SH)2PS")
def widen_without_exceptions(o, parity, source):
    halves = o.b(2)[parity == "O" :: 2] if parity else o.b(2) * o.count
    return [half << 16 if source == "BF16" else change_format(Unit(SINGLE), HALF, half) for half in halves]


def to_integer(unit, x, bits, signed):
    low, trial = -(1 << bits - 1) if signed else 0, Unit(unit.format, unit.mode)
    if math.isfinite(x) and low <= (whole := trial.integer(Fraction(x))) < low + (1 << bits):
        unit.flags |= trial.flags
        return whole
    unit.flags |= INVALID
    return low or -1


@models(CONVERSION.pattern)
def convert(o, truncating, from_unsigned, _source, to_unsigned, target):
    unit, source = o.unit, FORMATS[o.form.source_element]
    if not o.form.reads_floats:
        return o.each(unit.round, o.b(signed=not from_unsigned))
    if target in ("DQ", "QQ", "W", "SI"):
        unit.mode = TO_ZERO if truncating else unit.mode
        return o.each(lambda b: to_integer(unit, source.value(b), o.bits, not to_unsigned), o.b())
    return o.each(lambda b: change_format(unit, source, b), o.b())
