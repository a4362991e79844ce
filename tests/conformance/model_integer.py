"""Integer, mask and data-movement instructions in scalar arithmetic, after Intel's manual."""

import operator
from functools import reduce

from tests.conformance.cases import ARITHMETIC_FLAGS, INDEX_ORIGIN, INDEX_SCALE
from tests.conformance.forms import BYTES
from tests.conformance.model import models
from tests.conformance.state import join, split

CARRY, ZERO = 1, 0x40
LOGIC = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor, "ADD": operator.add}
LOGIC |= {"ANDN": lambda a, b: ~a & b, "XNOR": lambda a, b: ~(a ^ b), "MULL": operator.mul}


def ones(bits):
    return (1 << bits) - 1


def saturate(value, bits, signed):
    low = -(1 << bits - 1) if signed else 0
    return max(low, min(value, low + ones(bits)))


def groups(elements, length):
    return [elements[at : at + length] for at in range(0, len(elements), length)]


def as_mask(truths):
    return sum(bool(truth) << at for at, truth in enumerate(truths))


def with_flags(o, flags):
    return {"flags": o.case.before.number("flags") & ~ARITHMETIC_FLAGS | flags}


@models(r"K(ANDN|AND|OR|XOR|XNOR|ADD)[BWDQ]")
def mask_logic(o, name):
    return LOGIC[name](o.whole(1), o.whole(2)) & ones(o.bits)


@models(r"K(MOV|NOT|SHIFTL|SHIFTR)[BWDQ]")
def mask_move(o, name):
    value = o.whole(1) & ones(o.bits)
    results = {"MOV": value, "NOT": ~value, "SHIFTL": value << o.immediate, "SHIFTR": value >> o.immediate}
    return results[name] & ones(o.bits)


@models(r"KUNPCK..")
def mask_unpack(o):
    half = o.bits // 2
    return (o.whole(1) & ones(half)) << half | o.whole(2) & ones(half)


@models(r"K(OR|)TEST.")
def mask_test(o, union):
    a, b = o.whole(0) & ones(o.bits), o.whole(1) & ones(o.bits)
    zero, carry = (a | b == 0, a | b == ones(o.bits)) if union else (a & b == 0, ~a & b == 0)
    return with_flags(o, ZERO * zero | CARRY * carry)


@models(r"VP(ANDN|AND|OR|XOR|MULL)[DQ]")
def logic(o, name):
    return o.each(LOGIC[name], o.a(), o.b())


@models(r"VPTERNLOG.")
def ternary_logic(o):
    def select(old, a, b):
        rows = (row for row in range(8) if o.immediate >> row & 1)
        return sum(
            (old if row & 4 else ~old) & (a if row & 2 else ~a) & (b if row & 1 else ~b) for row in rows
        )

    return o.each(select, o.old(), o.a(), o.b())


@models(r"VP(MAX|MIN)([SU])Q")
def extreme(o, name, sign):
    return o.each(max if name == "MAX" else min, o.a(signed=sign == "S"), o.b(signed=sign == "S"))


@models(r"VP(ABS|LZCNT|OPCNT)[BWDQ]")
def unary(o, name):
    functions = {"ABS": abs, "LZCNT": lambda b: o.bits - b.bit_length(), "OPCNT": int.bit_count}
    return o.each(functions[name], o.b(signed=name == "ABS"))


@models(r"VPCONFLICT.")
def conflict(o):
    b = o.b()
    return [as_mask(earlier == value for earlier in b[:at]) for at, value in enumerate(b)]


@models(r"VP(ROL|ROR|SRA|SRL|SLL)(V?)[WDQ]")
def shift(o, name, variable):
    def move(value, count):
        if name.startswith("RO"):
            return (value << o.bits | value) >> (count if name == "ROR" else -count) % o.bits
        return value << min(count, 64) if name == "SLL" else value >> min(count, 64)

    if o.form.has_immediate:
        return o.each(move, o.b(signed=name == "SRA"), [o.immediate] * o.count)
    return o.each(move, o.a(signed=name == "SRA"), o.b() if variable else o.b(8)[:1] * o.count)


@models(r"VPSH([LR])D(V?)[WDQ]")
def double_shift(o, direction, variable):
    def move(value, filler, count):
        if direction == "L":
            return (value << o.bits | filler) << count % o.bits >> o.bits
        return (filler << o.bits | value) >> count % o.bits

    return o.each(move, *((o.old(), o.a(), o.b()) if variable else (o.a(), o.b(), [o.immediate] * o.count)))


@models(r"VPCMP(U?)[BWDQ]")
def compare(o, unsigned):
    test = (operator.eq, operator.lt, operator.le, lambda a, b: False)[o.immediate & 3]
    negated = bool(o.immediate & 4)
    return o.each(lambda a, b: test(a, b) != negated, o.a(signed=not unsigned), o.b(signed=not unsigned))


@models(r"VPTEST(N?)M.")
def common_bits(o, negated):
    return o.each(lambda a, b: bool(a & b) != bool(negated), o.a(), o.b())


@models(r"VPMOV.2M")
def signs(o):
    return [b < 0 for b in o.b(signed=True)]


@models(r"VPMOVM2.")
def spread_mask(o):
    return [-(o.whole(1) >> at & 1) for at in range(o.count)]


@models(r"VPMOV(S|US|)[WDQ][BWD]")
def narrow(o, kind):
    return [saturate(b, o.bits, kind == "S") if kind else b for b in o.b(signed=kind == "S")]


@models(r"VPBROADCASTM([BW])2.")
def broadcast_mask(o, letter):
    return o.b(BYTES[letter])[:1] * o.count


@models(r"VPBROADCAST[BWDQ]")
def broadcast(o):
    return o.b()[:1] * o.count


@models(r"VBROADCAST[FI]..X(.)")
def broadcast_group(o, length):
    return o.b()[: int(length)] * (o.count // int(length))


@models(r"VMOVDQ[AU]\d+")
def move(o):
    return o.b()


@models(r"VMOVW")
def move_word(o):
    return o.b()[:1]


@models(r"VEXTRACT[FI]..X.")
def extract(o):
    parts = groups(o.b(), o.count)
    return parts[o.immediate % len(parts)]


@models(r"VINSERT[FI]..X(.)")
def insert(o, length):
    result, start = o.a(), o.immediate * int(length) % o.count
    result[start : start + int(length)] = o.b()
    return result


@models(r"VSHUF[FI]..X(.)")
def shuffle_lanes(o, length):
    a, b = groups(o.a(), int(length)), groups(o.b(), int(length))
    width = len(a) // 2
    lanes = [(a if at < width else b)[(o.immediate >> at * width) % len(a)] for at in range(len(a))]
    return [element for lane in lanes for element in lane]


@models(r"VALIGN.")
def align(o):
    return (o.b() + o.a())[o.immediate % o.count :][: o.count]


@models(r"VPERM(?:[BWDQ]|P[SD])")
def permute(o):
    table = o.b()
    return [table[index % o.count] for index in o.a()]


@models(r"VPERM([IT])2.*")
def permute_two(o, overwritten):
    indices, table = (o.old(), o.a() + o.b()) if overwritten == "I" else (o.a(), o.old() + o.b())
    return [table[index % len(table)] for index in indices]


def kept(o):
    return [0] * o.count if o.case.masking == "zero" else o.old()


@models(r"VP?BLENDM.*", uses_mask=True)
def blend(o):
    others = [0] * o.count if o.case.masking == "zero" else o.a()
    return [b if on else other for on, other, b in zip(o.enabled, others, o.b(), strict=True)]


@models(r"VP?COMPRESS.*", uses_mask=True)
def compress(o):
    chosen = [b for on, b in zip(o.enabled, o.b(), strict=True) if on]
    return chosen + kept(o)[len(chosen) :]


@models(r"VP?EXPAND.*", uses_mask=True)
def expand(o):
    source = iter(o.b())
    return [next(source) if on else old for on, old in zip(o.enabled, kept(o), strict=True)]


def addresses(o):
    indices = split(o.case.before.read("zmm0"), o.form.index_size, signed=True)
    return [INDEX_ORIGIN + INDEX_SCALE * index for index in indices[: o.count]]


@models(r"VP?GATHER.*", uses_mask=True)
def gather(o):
    old, memory = o.case.values
    rows = zip(o.enabled, addresses(o), range(0, 64, o.size), strict=False)
    loaded = b"".join((memory[at:] if on else old[own:])[: o.size] for on, at, own in rows)
    return {o.case.field(0): loaded.ljust(64, b"\0"), "k5": 0}


@models(r"VP?SCATTER.*", uses_mask=True)
def scatter(o):
    memory = bytearray(o.case.values[0])
    for on, at, value in zip(o.enabled, addresses(o), o.b(), strict=False):
        if on:
            memory[at : at + o.size] = join([value], o.size)
    return {"memory": memory, "k5": 0}


@models(r"VP2INTERSECT.")
def intersect(o):
    a, b = o.a(), o.b()
    return {"k2": as_mask(value in b for value in a), "k3": as_mask(value in a for value in b)}


@models(r"VPMULTISHIFTQB")
def multishift(o):
    data = o.b(8)
    return [(data[at // 8] << 64 | data[at // 8]) >> count % 64 for at, count in enumerate(o.a())]


@models(r"VPSHUFBITQMB")
def shuffle_bits(o):
    data = o.a(8)
    return [data[at // 8] >> bit % 64 & 1 for at, bit in enumerate(o.b())]


@models(r"VDBPSADBW")
def block_differences(o):
    words = groups(o.b(1), 4)
    shuffled = [byte for at in range(len(words)) for byte in words[at & ~3 | o.immediate >> at % 4 * 2 & 3]]
    return [
        sum(abs(a[at // 2 * 4 + step] - b[at + step]) for step in range(4))
        for a, b in zip(groups(o.a(1), 8), groups(shuffled, 8), strict=True)
        for at in range(4)
    ]


@models(r"VPDP([BW])([SU])([SU])D(S?)")
def dot_product(o, letter, a_sign, b_sign, saturating):
    size, signed = BYTES[letter], "S" in a_sign + b_sign
    products = list(map(operator.mul, o.a(size, a_sign == "S"), o.b(size, b_sign == "S")))
    sums = o.each(sum, groups(products, 4 // size), o.old(4, signed))
    return [saturate(total, 32, signed) for total in sums] if saturating else sums


@models(r"VPMADD52([HL])UQ")
def multiply_52(o, half):
    def add(old, a, b):
        return old + ((a & ones(52)) * (b & ones(52)) >> (52 if half == "H" else 0) & ones(52))

    return o.each(add, o.old(), o.a(), o.b())


def galois_product(a, b):
    product = reduce(operator.xor, (a << bit for bit in range(8) if b >> bit & 1), 0)
    for bit in range(14, 7, -1):
        product ^= 0x11B << bit - 8 if product >> bit & 1 else 0
    return product


POWERS_OF_THREE = reduce(lambda powers, _: [*powers, galois_product(powers[-1], 3)], range(254), [1])
GALOIS_INVERSE = {0: 0} | {power: POWERS_OF_THREE[-at] for at, power in enumerate(POWERS_OF_THREE)}


@models(r"V?GF2P8MULB")
def galois_multiply(o):
    return o.each(galois_product, o.a(), o.b())


@models(r"V?GF2P8AFFINE(INV|)QB")
def galois_affine(o, inverse):
    matrices = groups(o.b(), 8)
    values = [GALOIS_INVERSE[a] for a in o.a()] if inverse else o.a()
    return [
        as_mask((row & value).bit_count() & 1 for row in reversed(matrices[at // 8])) ^ o.immediate
        for at, value in enumerate(values)
    ]
