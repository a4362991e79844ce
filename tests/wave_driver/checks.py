"""The conformance shaders: each GLSL expression beside the value that Vulkan says it has."""

import operator
from dataclasses import replace
from functools import reduce
from math import ceil, floor, prod, trunc

from tests.wave_driver.model import POISON, WORDS, Shader


def mask(lanes):
    return sum(1 << lane for lane in lanes)


def both_halves(ballot, lanes):
    return {
        f"bits({ballot})": lambda me: mask(lanes(me)),
        f"pack64({ballot}.zw)": lambda me: mask(lanes(me)) >> 64,
    }


def odd_lanes(me):
    return [lane for lane, x in me.wave.items() if x & 1]


def below(me, end):
    return [x for lane, x in me.wave.items() if lane < end]


def cluster(me, size):
    return [x for lane, x in me.wave.items() if lane // size == me.lane // size]


def signed(value, width):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


IDENTITY = {
    "lanes": lambda me: me.lanes,
    "lane": lambda me: me.lane,
    "gl_SubgroupID": lambda me: me.subgroup,
    "gl_NumSubgroups": lambda me: -(-me.workgroup // me.lanes),
    "subgroupAdd(1)": lambda me: len(me.wave),
}

BALLOTS = {
    **both_halves("subgroupBallot(true)", lambda me: me.wave),
    **both_halves("subgroupBallot(odd)", odd_lanes),
    "subgroupBallotBitCount(subgroupBallot(odd))": lambda me: len(odd_lanes(me)),
    "subgroupBallotInclusiveBitCount(subgroupBallot(true))": lambda me: len(below(me, me.lane + 1)),
    "subgroupBallotExclusiveBitCount(subgroupBallot(true))": lambda me: len(below(me, me.lane)),
    "subgroupBallotFindLSB(subgroupBallot(odd))": lambda me: min(odd_lanes(me), default=None),
    "subgroupBallotFindMSB(subgroupBallot(odd))": lambda me: max(odd_lanes(me), default=None),
    "subgroupBallotBitExtract(subgroupBallot(odd), x % lanes)": lambda me: me.x % me.lanes in odd_lanes(me),
    "subgroupInverseBallot(uvec4(words[0], words[1], words[2], words[3]))": lambda me: (
        WORDS[me.lane // 32] >> me.lane % 32 & 1
    ),
    **both_halves("gl_SubgroupEqMask", lambda me: [me.lane]),
    **both_halves("gl_SubgroupLtMask", lambda me: range(me.lane)),
    **both_halves("gl_SubgroupLeMask", lambda me: range(me.lane + 1)),
    **both_halves("gl_SubgroupGtMask", lambda me: range(me.lane + 1, me.lanes)),
    **both_halves("gl_SubgroupGeMask", lambda me: range(me.lane, me.lanes)),
    "subgroupElect()": lambda me: me.lane == min(me.wave),
    "subgroupAny(lane == lanes - 1)": lambda me: me.lanes - 1 in me.wave,
    "subgroupAll(lane != lanes - 1)": lambda me: me.lanes - 1 not in me.wave,
    "subgroupAllEqual(lane / (lanes / 2))": lambda me: len({n // (me.lanes // 2) for n in me.wave}) == 1,
}

SHUFFLES = {
    "subgroupBroadcastFirst(x)": lambda me: me.wave[min(me.wave)],
    "subgroupBroadcast(x, lanes - 1)": lambda me: me.read(me.lanes - 1),
    "subgroupShuffle(x, x % lanes)": lambda me: me.read(me.x % me.lanes),
    "subgroupShuffleXor(x, lanes / 2)": lambda me: me.read(me.lane ^ me.lanes // 2),
    "subgroupShuffleUp(x, 1)": lambda me: me.read(me.lane - 1),
    "subgroupShuffleDown(x, 2)": lambda me: me.read(me.lane + 2),
    "subgroupRotate(x, 3)": lambda me: me.read((me.lane + 3) % me.lanes),
    "subgroupQuadBroadcast(x, 2)": lambda me: me.read(me.lane & ~3 | 2),
    "subgroupQuadSwapDiagonal(x)": lambda me: me.read(me.lane ^ 3),
    # Reads beyond the wave, and of a value that every lane has, are poisoned too.
    "subgroupShuffle(x, x % 256)": lambda me: me.read(me.x % 256),
    "subgroupShuffle(words[0], x % lanes)": lambda me: WORDS[0] if me.x % me.lanes in me.wave else POISON,
}

SCANS = {
    "subgroupAdd(x)": lambda me: sum(me.wave.values()) % 2**32,
    "subgroupMul(x | 1)": lambda me: prod(x | 1 for x in me.wave.values()) % 2**32,
    "subgroupMin(x)": lambda me: min(me.wave.values()),
    "subgroupMax(int(x))": lambda me: max(signed(x, 32) for x in me.wave.values()),
    "subgroupXor(x)": lambda me: reduce(operator.xor, me.wave.values()),
    "subgroupOr(1ul << lane / 2)": lambda me: mask({lane // 2 for lane in me.wave}),
    "subgroupAnd(~(1ul << lane % 64))": lambda me: ~mask({lane % 64 for lane in me.wave}),
    "subgroupInclusiveAdd(x)": lambda me: sum(below(me, me.lane + 1)) % 2**32,
    "subgroupExclusiveAdd(x)": lambda me: sum(below(me, me.lane)) % 2**32,
    "subgroupExclusiveMax(x)": lambda me: max(below(me, me.lane), default=0),
    "subgroupClusteredAdd(x, 4)": lambda me: sum(cluster(me, 4)) % 2**32,
}


def turn_of_own_value(me):
    return list(dict.fromkeys(x % 16 for x in me.wave.values())).index(me.x % 16)


def ballot_of_own_branch(me):
    def branch(x):
        return {3: 0, 1: 1}.get(x & 3, 2)

    return mask(lane for lane, x in me.wave.items() if branch(x) == branch(me.x)) + branch(me.x)


FLOW = {
    "lanesLeftInEachRound()": lambda me: sum(min(x % 8, me.x % 8) for x in me.wave.values()),
    "turnOfOwnValue()": turn_of_own_value,
    "ballotOfOwnBranch()": ballot_of_own_branch,
    "uniformStore()": lambda me: me.subgroup + 7,
}


def rotated(me):
    return me.wave[(me.lane + me.subgroup % 3 + 1) % len(me.wave)]


MEMORY = {
    "mirroredInWorkgroup()": lambda me: me.mirror.x,
    "rotatedInSubgroupsThenMirrored()": lambda me: rotated(me.mirror),
    "sharedAtomicSum()": lambda me: sum(WORDS[me.group * me.workgroup :][: me.workgroup]) % 2**32,
}

IMAGES = {
    "imageLoad(image, scattered()).r": lambda me: WORDS[me.x % 4096],
    "packUnorm4x8(texelFetch(colours, scattered(), 0))": lambda me: WORDS[me.x % 4096],
    "packUnorm4x8(textureLod(colours, (scattered() + 0.5) / vec2(64, 128), 0))": lambda me: WORDS[
        me.x % 4096
    ],
    "imageSize(image).y + textureSize(colours, 0).x + lane": lambda me: 128 + 64 + me.lane,
    "storedByMirror()": lambda me: (me.mirror.x + me.mirror.lane) % 2**32,
}


def typed(name, expression, value, wrap=int):
    """Operations on `expression`, which is `value` of a lane's word. `wrap` is the type's overflow."""

    def moved(me):
        source = me.wave.get(me.x % me.lanes)
        return None if source is None else value(source)

    checks = {
        "int64_t(subgroupAdd(v))": lambda me: wrap(sum(map(value, me.wave.values()))),
        "int64_t(subgroupMax(v))": lambda me: max(map(value, me.wave.values())),
        "int64_t(subgroupInclusiveAdd(v))": lambda me: wrap(sum(map(value, below(me, me.lane + 1)))),
        "int64_t(subgroupShuffle(v, x % lanes))": moved,
        "int64_t(subgroupBroadcastFirst(v))": lambda me: value(me.wave[min(me.wave)]),
        "int64_t(v * v + v)": lambda me: wrap(value(me.x) ** 2 + value(me.x)),
    }
    return Shader(name=name, checks=checks, declarations=f"#define v ({expression})", workgroups=(164,))


def small(x):
    """Sums of these are exact in 16-bit floats, in any order."""
    return x % 16 - 8


SMALL = "(int((x) % 16) - 8)"

TYPES = [
    typed("int8", "int8_t(x)", lambda x: signed(x, 8), lambda n: signed(n, 8)),
    typed("uint16", "uint16_t(x)", lambda x: x % 2**16, lambda n: n % 2**16),
    typed("uint64", "pack64(uvec2(x, ~x))", lambda x: x | (~x % 2**32) << 32),
    *(typed(f"float{width}", f"float{width}_t{SMALL}", small) for width in (16, 32, 64)),
]


def rounded(function, oracle):
    """In quarters, so that there are ties. The doubles are past what a float holds."""
    return {
        f"int64_t({function}(float(x % 4000) / 4 - 500))": lambda me: oracle(me.x % 4000 / 4 - 500),
        f"int64_t(4 * {function}(double(int(x)) / 4))": lambda me: 4 * oracle(signed(me.x, 32) / 4),
    }


ROUNDING = {
    **rounded("roundEven", round),
    **rounded("trunc", trunc),
    **rounded("floor", floor),
    **rounded("ceil", ceil),
}


def matrix(factor, total, expression, value):
    def cell(me, shift, row, column):
        return value(WORDS[me.group * 64 + 8 * row + column] >> shift)

    def multiplied(factors_by_columns=False, sums_by_columns=False):
        def oracle(me):
            # `own` is where the result lies in memory, so by columns it is the transposed cell.
            own = divmod(me.index, 8)
            row, column = reversed(own) if sums_by_columns else own
            order = -1 if factors_by_columns else 1
            products = (
                cell(me, 0, *(row, k)[::order]) * cell(me, 8, *(k, column)[::order]) for k in range(8)
            )
            return sum(products) + cell(me, 16, *own)

        return oracle

    return Shader(
        name=f"matrix-{factor}-to-{total}",
        checks={
            "byRows()": multiplied(),
            "factorsByColumns()": multiplied(factors_by_columns=True),
            "sumsByColumns()": multiplied(sums_by_columns=True),
            "eachElementTripled()": lambda me: 3 * value(me.x >> 16),
            "elementsInEachLane()": lambda me: 64 // me.lanes,
        },
        declarations=f"#define FACTOR {factor}_t\n#define SUM {total}_t\n#define VALUE(x) {expression}\n"
        '#include "matrix.glsl"',
        workgroups=(64,),
        sizes=(8, 16, 32, 64),
    )


MATRICES = [
    matrix("float16", "float16", SMALL, small),
    matrix("float16", "float32", SMALL, small),
    matrix("uint8", "uint32", "uint8_t(x)", lambda x: x % 256),
    matrix("int8", "int32", "int8_t(x)", lambda x: signed(x, 8)),
]

LANEWISE = [
    Shader(name="ballots", checks=BALLOTS),
    Shader(name="shuffles", checks=SHUFFLES),
    Shader(name="scans", checks=SCANS),
    Shader(name="flow", checks=FLOW, declarations='#include "flow.glsl"'),
]

SHADERS = [
    Shader(name="identity", checks=IDENTITY, workgroups=(1, 3, 31, 33, 100, 1024)),
    *LANEWISE,
    *(replace(s, name=f"divergent-{s.name}", divergent=True, workgroups=(164,)) for s in LANEWISE),
    Shader(name="memory", checks=MEMORY, declarations='#include "memory.glsl"', workgroups=(3, 200)),
    Shader(name="images", checks=IMAGES, declarations='#include "images.glsl"'),
    *TYPES,
    Shader(name="rounding", checks=ROUNDING, workgroups=(100,)),
    *MATRICES,
]
