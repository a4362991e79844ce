"""Have `init` ask by name for each kernel that a project's sources declare.

`must_run = ["*"]` asks only for the kernels that are in the binary. A compiler discards a kernel that nothing
calls, and may inline one into its dispatcher, so a dead kernel can vanish. A name that matches nothing fails
the cell instead.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from orchestrator.axes.starting import Suite
from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage.keys import MUST_RUN

#: Compilers spell most features as we spell sets, apart from case and punctuation.
_OUR_SPELLINGS = {"SSE41": "SSE4", "CRC": "CRC32", "V": "RVV"}
_NOTE = (
    "must_run names each #[target_feature] function, so that a cell fails if the compiler discards one or "
    "inlines it into its caller. Mark them #[inline(never)], above all the NEON ones, which rustc otherwise "
    "inlines. Take out the names of mere helpers, and of functions that this build leaves out."
)


def with_named_kernels(suite: Suite, flags: Sequence[str]) -> Suite:
    """Name the kernels of each architecture under its last chip. The other chips' runs count for them too."""
    last_chips = {isa.find_chip(flag).architecture: flag for flag in flags}
    keys = {}
    for architecture, flag in last_chips.items():
        if names := [glob for glob, used in suite.kernels.items() if _architectures(used) == {architecture}]:
            keys[f'when."{AXIS}={flag}".{MUST_RUN}'] = ["*", *names]
    if not keys or MUST_RUN not in suite.keys:
        return suite
    return replace(suite, keys={**suite.keys, **keys}, notes=[*suite.notes, _NOTE])


def _architectures(features: Collection[str]) -> set[str]:
    """Return the architectures on which a function that enables these features would be a kernel."""
    enabled = {_OUR_SPELLINGS.get(word, word) for word in map(_letters_and_digits, features)}
    # Both x86 and Arm have a feature named AES, so the function's other features have to decide.
    known = {
        each.name: len(enabled & set(map(_letters_and_digits, each.isa_sets)))
        for each in isa.architectures().values()
    }
    # A function that enables NEON together with another feature is about that other one.
    wanted = enabled - {"NEON"} or enabled
    return {
        each.name
        for each in isa.architectures().values()
        if known[each.name] == max(known.values())
        for name in each.isa_sets - each.ordinary_sets
        if each.is_vector(name) and _letters_and_digits(name) in wanted
    }


def _letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name.upper()))
