"""Tell which functions are x86 kernels although they hold only SSE2, as ordinary code does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache

from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.scan.copies import x86_decoder_at
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.incidental import words_of

#: The sets for which these words of a name stand, from the newest to the oldest.
_NEWER_SETS = {
    "avx512": "AVX512F",
    "avx2": "AVX2",
    "avx": "AVX",
    "sse42": "SSE42",
    "sse41": "SSE4",
    "sse4": "SSE4",
    "ssse3": "SSSE3",
    "sse3": "SSE3",
}
#: Scalar code uses these to copy and clear memory, and for floats.
_ORDINARY = re.compile(
    r"MOV(?!MSK).*|PXOR|(XOR|AND|ANDN|OR)P[SD]|P?UNPCKL(Q?DQ|P[SD])|PSHUFD|SHUFPD|.*S[SD]|CVT.*2SI"
    r"|.*(MXCSR|FENCE)|PREFETCH.*|PAUSE"
)


def names_the_baseline(function: Function, architecture: Architecture) -> bool:
    """Say whether a name such as `add_sse2` shows that the function was written for a baseline set."""
    for name in function.names:
        words = words_of(name)
        for isa_set in map(str.lower, architecture.ordinary_sets):
            # `sse` is inside many words, and `sse2` in none.
            if isa_set in words or (not isa_set.isalpha() and isa_set in name.lower()):
                return True
    return False


def newer_set_named_by(function: Function) -> str:
    """Return the set that a name such as `sum_sse41` says the function was written for, or ""."""
    words = {word for name in function.names for word in words_of(name.replace("sse4_2", "sse42"))}
    return next((isa_set for word, isa_set in _NEWER_SETS.items() if word in words), "")


def computes(addresses: Iterable[int], regions: Sequence[Region]) -> bool:
    """Say whether any of these instructions works on packed data, which `has_avx2` or a wrapper does not."""
    ordinary = _ordinary_mnemonics()
    for address in addresses:
        for region in regions:
            at = address - region.address
            if 0 <= at < len(region.data) and x86_decoder_at(region, at).decode().mnemonic not in ordinary:
                return True
    return False


@cache
def _ordinary_mnemonics() -> frozenset[int]:
    from iced_x86 import Mnemonic

    return frozenset(number for name, number in vars(Mnemonic).items() if _ORDINARY.fullmatch(name))
