"""Seeded operand values, rich in the edges at which arithmetic goes wrong."""

import random
from functools import cache

from tests.conformance.softfloat import FORMATS
from tests.conformance.state import join

FLAVOURS = ("edges", "edges", "ordinary", "few", "tiny")
POOL = 4096


def some_integer(rng, size, flavour):
    bits = 8 * size
    if flavour == "few":
        return rng.choice((0, 1, 3, -1, 1 << bits - 1))
    if flavour == "tiny":
        return rng.choice((bits - 1, bits, rng.randint(0, bits + 1)))
    if flavour in ("ordinary", "positive") or rng.random() < 0.2:
        return rng.getrandbits(bits)
    near_power = rng.choice((1, -1)) * (1 << rng.choice((7, 8, 15, 16, 31, 32, bits - 1))) + rng.randint(
        -1, 1
    )
    return rng.choice((near_power, rng.randint(-2, bits + 2), rng.getrandbits(rng.randint(1, bits))))


def some_float(rng, size, flavour):
    form = FORMATS[size]
    top, dropped = 2 * form.bias + 1, rng.choice((0, rng.randint(0, form.precision)))
    fraction = rng.getrandbits(form.precision) >> dropped << dropped
    exponent = form.bias + rng.randint(-4, 7)
    if flavour == "positive":
        return (form.bias + rng.randint(-2, 4)) << form.precision | fraction
    if flavour == "few":
        exponent, fraction = rng.choice((0, form.bias, form.bias, top)), rng.choice((0, 0, 0, 1, form.quiet))
    elif flavour == "tiny":
        exponent = rng.choice((0, 1, 2, 2, 3, form.bias - 1))
    elif flavour == "edges":
        integer_limit = min(top, form.bias + rng.choice((-25, -15, 14, 15, 16, 30, 31, 32, 62, 63, 64)))
        exponent = rng.choice((0, 1, top - 1, top, exponent, max(0, integer_limit), rng.randint(0, top)))
        fraction = rng.choice((0, 2 * form.quiet - 1, fraction, fraction))
    return rng.choice((0, form.sign)) | exponent << form.precision | fraction


@cache
def pool(size, floats, flavour):
    rng = random.Random(f"{size} {floats} {flavour}")
    make = some_float if floats else some_integer
    if flavour == "some edges":
        # One element that a fast path leaves to the reference would hide all the others of its vector.
        flavours = rng.choices(("positive", "edges", "tiny"), weights=(12, 2, 1), k=POOL)
        return join([make(rng, size, each) for each in flavours], size)
    return join([make(rng, size, flavour) for _ in range(POOL)], size)


def some_vector(rng, size, floats, flavour):
    start = size * rng.randrange(POOL - 64)
    return pool(size, floats, flavour)[start : start + 64]
