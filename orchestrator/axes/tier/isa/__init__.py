"""List the architectures. To add one, define `ARCHITECTURE` in a module here, and name it in `_MODULES`."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from orchestrator.axes.tier.isa.protocol import Architecture, Chip
from orchestrator.errors import UsageError

__all__ = ["Architecture", "Chip", "architecture_of", "architectures", "find_chip", "for_elf_machine"]

_MODULES = [
    "x86",
    "arm",
    "riscv",
    "power",
    "ibmz",
    "arm32",
    "loongarch",
]


@cache
def architectures() -> Mapping[str, Architecture]:
    """Return every architecture by its name."""
    found = (import_module(f"{__name__}.{module}").ARCHITECTURE for module in _MODULES)
    return {architecture.name: architecture for architecture in found}


def architecture_of(chip: Chip) -> Architecture:
    return architectures()[chip.architecture]


def for_elf_machine(machine: str) -> Architecture | None:
    return next((each for each in architectures().values() if machine in each.elf_machines), None)


@cache
def find_chip(value: str) -> Chip:
    """Return the chip that an axis value names, with its modifiers applied."""
    flag, *modifiers = (part.strip() for part in value.strip().removeprefix("-").lower().split("+"))
    for architecture in architectures().values():
        if chip := architecture.chips().get(flag):
            return architecture.modified(chip, modifiers)
    raise UsageError(f"unknown chip {value!r}", _hint_for(flag))


@cache
def witness_names() -> frozenset[str]:
    return frozenset().union(*(architecture.witness_names for architecture in architectures().values()))


def all_chips() -> list[Chip]:
    """Return the chips of every architecture, without modifiers."""
    return [chip for architecture in architectures().values() for chip in architecture.chips().values()]


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _hint_for(value: str) -> str:
    wanted = _letters(value)
    spellings = {_letters(word): chip for chip in all_chips() for word in (chip.flag, chip.name)}
    for architecture in architectures().values():
        for isa_set in sorted(architecture.isa_sets):
            if _letters(isa_set) == wanted:
                example = architecture.having(isa_set)[0]
                return f"a tier is a chip, and {isa_set} is a witness; {example} is a chip that has it"
        spellings |= {
            _letters(name): architecture.chips()[flag] for name, flag in architecture.nicknames.items()
        }
    if nearest := difflib.get_close_matches(wanted, spellings, n=1):
        return f"did you mean {spellings[nearest[0]]}?"
    return f"choose from {', '.join(chip.flag for chip in all_chips())}"
