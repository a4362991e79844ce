"""Describe the 64-bit little-endian POWER architecture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import WORD, Step, top_bytes, words_with

_VECTOR_SETS = frozenset({"ALTIVEC", "VSX", "P8_VECTOR", "P9_VECTOR", "P10_VECTOR", "MMA"})

#: Primary opcodes, which are an instruction's top six bits.
_PREFIX, _BRANCH, _BRANCH_TO_REGISTER, _INDEXED, _SINGLE_OR_MATRIX = 1, 18, 19, 31, 59
_MOSTLY_VECTOR = (4, 6, 60, 61)
#: The extended opcodes of BCLR and BCCTR.
_RETURN_OR_JUMP = (16, 528)
#: Where an opcode is mostly scalar, the low five bits that the extended opcodes of its vector forms have.
_VECTOR_FORMS = {_INDEXED: (6, 7, 12, 13, 17, 19), _SINGLE_OR_MATRIX: range(8, 16)}
#: The prefix of a load or store whose address is relative to its own.
_RELATIVE_MASK, _RELATIVE = 0x01900000, 0x00100000
_OPCODES = (_PREFIX, _BRANCH, _BRANCH_TO_REGISTER, *_VECTOR_FORMS, *_MOSTLY_VECTOR)
_OF_INTEREST = top_bytes(*((0xFC, opcode << 2) for opcode in _OPCODES))


class Power(ForeignArchitecture):
    name = "ppc64el"
    title = "POWER"
    elf_machines = ("EM_PPC64",)
    tables = Path(__file__).parent
    triplet = "powerpc64le-linux-gnu"
    rust_target = "powerpc64le-unknown-linux-gnu"
    go_name = qemu_target = "ppc64le"
    build_chip = "power10"
    float_arithmetic = (
        *(f"XV*{name}*[SD]P" for name in ("ADD", "SUB", "MUL", "DIV", "SQRT")),
        *("VADDFP", "VSUBFP", "VMADDFP", "VNMSUBFP", "*XV*F[0-9]*GER*"),
    )
    no_arithmetic = ("*LXV*", "*STXV*", "LV*", "STV*", "*SPLT*", "XXPERMDI", "XXMRG*", "MTVSR*")
    traps = frozenset({"TRAP"})
    nicknames: Mapping[str, str] = {"ppc64le": "power8", "ppc64el": "power8", "power11": "power10"}
    source_signs: Mapping[str, SourceSign] = {
        "power8": SourceSign("ALTIVEC and VSX", r"altivec\.h|\bpowerpc64::|\blxv[dw][24]x\b"),
        "power9": SourceSign("P9_VECTOR", r"_arch_pwr9|__power9_vector__|arch_3_00|cpu=power9"),
        "power10": SourceSign("MMA", r"__builtin_mma_|_arch_pwr10|\bxvf(32|64)ger"),
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set in _VECTOR_SETS

    def c_library_may_run(self, counted_set: str) -> bool:
        return counted_set != "MMA"

    def instruction_at(self, region: Region, at: int) -> bytes:
        prefix, suffix = region.data[at : at + WORD], region.data[at + WORD : at + 2 * WORD]
        word = int.from_bytes(prefix, "little")
        if word >> 26 != _PREFIX:
            return prefix
        # The low half of each word holds the distance.
        return prefix[3:] + suffix[2:] if word & _RELATIVE_MASK == _RELATIVE else prefix + suffix

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        suffix_at = None
        for position, word in words_with(_OF_INTEREST, region.data, start, end):
            opcode, extended = word >> 26, word >> 1 & 0x3FF
            if position == suffix_at:
                continue
            if opcode == _PREFIX:
                suffix_at = position + WORD
                yield Step(position, int.from_bytes(region.data[position : suffix_at + WORD], "little"))
            elif opcode == _BRANCH or (opcode == _BRANCH_TO_REGISTER and extended in _RETURN_OR_JUMP):
                yield Step(position, None)
            elif opcode in _MOSTLY_VECTOR or extended % 32 in _VECTOR_FORMS.get(opcode, ()):
                yield Step(position, word)


ARCHITECTURE = Power()
