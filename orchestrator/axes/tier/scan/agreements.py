"""Read from debug information which callee-saved registers a compiled function need not keep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from orchestrator.axes.tier.scan.lines import entries_of_function

#: LLVM's numbers for calling conventions.
_SWIFT, _REGCALL, _PRESERVE_NONE, _SWIFT_TAIL = 0xC8, 0xCB, 0xCD, 0xCF
_RESERVING_OPTIONS = ("-ffixed-", "-fcall-used-")
#: A location that is one of these operations alone is the register with that index.
_IN_REGISTER = range(0x50, 0x70)
#: The callee-saved general registers by DWARF's numbers, where they are not `r` and that number.
_REGISTER_NAMES = {
    "x64": {3: "rbx", 6: "rbp"},
    "AArch64": {number: f"x{number}" for number in range(19, 30)},
    "RISC-V": {8: "s0", 9: "s1", **{16 + number: f"s{number}" for number in range(2, 12)}},
    "LoongArch": {22: "fp", **{23 + number: f"s{number}" for number in range(9)}},
}


@dataclass(frozen=True, kw_only=True)
class Agreement:
    has_own_convention: bool = False
    pops_arguments: bool = False
    #: The registers that the function's source file leaves to global variables.
    reserved: frozenset[str] = frozenset()


def agreement_at(data: bytes, address: int) -> Agreement | None:
    """Return None where the function has no debug information. It may raise any of `DAMAGE`."""
    if not (entries := entries_of_function(data, address)):
        return None
    conventions = {_value(entry, "DW_AT_calling_convention") for entry in entries}
    reserved: set[str] = set()
    # After link-time optimisation, the source file's own unit is that of the function's origin.
    for unit in {entry.cu for entry in entries}:
        reserved |= _reserved_by_options(unit) | _reserved_by_variables(unit)
    return Agreement(
        has_own_convention=bool(conventions & {_SWIFT, _REGCALL, _PRESERVE_NONE, _SWIFT_TAIL}),
        pops_arguments=_SWIFT_TAIL in conventions,
        reserved=frozenset(reserved),
    )


def _value(entry: Any, attribute: str) -> Any:
    return entry.attributes[attribute].value if attribute in entry.attributes else None


def _reserved_by_options(unit: Any) -> set[str]:
    command = _value(unit.get_top_DIE(), "DW_AT_producer") or b""
    names = set()
    for option in command.decode(errors="replace").split():
        if option.startswith(_RESERVING_OPTIONS):
            names.add(option.rpartition("-")[2])
    return names


def _reserved_by_variables(unit: Any) -> set[str]:
    known = _REGISTER_NAMES.get(unit.dwarfinfo.config.machine_arch, {})
    names = set()
    for entry in unit.get_top_DIE().iter_children():
        match entry.tag, _value(entry, "DW_AT_location"):
            case "DW_TAG_variable", [operation] if operation in _IN_REGISTER:
                number = _IN_REGISTER.index(operation)
                names.add(known.get(number, f"r{number}"))
    return names
