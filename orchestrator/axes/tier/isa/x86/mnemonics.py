"""List the instructions that a witness can name, as Intel's XED spells them."""

from __future__ import annotations

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

#: A compiler puts these before each return from AVX code, whether or not any of that code ran.
TIDYING = frozenset({"VZEROALL", "VZEROUPPER"})


@cache
def sets_by_mnemonic() -> Mapping[str, frozenset[str]]:
    """Return, for each mnemonic, the ISA sets that have a form of it."""
    table = tomllib.loads(Path(__file__).with_name("mnemonics.toml").read_text(encoding="utf-8"))
    found = defaultdict(set)
    for isa_set, names in table.items():
        for name in names.split():
            found[name].add(isa_set)
    return {name: frozenset(sets) for name, sets in found.items()}


def is_mnemonic(name: str) -> bool:
    """Say whether a name is a mnemonic. One that is also a set's name, such as POPCNT, means the mnemonic."""
    return name in sets_by_mnemonic()


def sets_of(witness: str) -> frozenset[str]:
    """Return the ISA sets that provide this mnemonic or set. A chip needs one of them to execute it."""
    return sets_by_mnemonic().get(witness, frozenset({witness}))


def mnemonic_of(form: str) -> str:
    """Return a form's mnemonic.

    `VADDPS_YMMqq_YMMqq_YMMqq` is a VADDPS, but `ADD_LOCK_MEMv_GPRv` is an ADD_LOCK.
    """
    name = form
    while "_" in name and not is_mnemonic(name):
        name = name.rpartition("_")[0]
    # An instruction newer than our table keeps its whole name, unless operands plainly follow.
    return name if is_mnemonic(name) or not form.isupper() else form
