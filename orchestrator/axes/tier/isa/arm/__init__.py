"""Describe the 64-bit Arm architecture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import Chip, SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import WORD, Step, top_bytes, words_with
from orchestrator.errors import UsageError
from orchestrator.support.text import listed

#: CRC32 is not among these. Programs dispatch on it as they do on a vector set, and on x86 it is in SSE4.2.
_SCALAR_SETS = frozenset({"A64", "FP", "LSE", "RCPC", "JSCVT", "FRINTTS"})
_SVE_BITS = {"neoverse-v1": 256, "neoverse-n2": 128, "neoverse-v2": 128, "a64fx": 512}
_GLIBC_SETS = frozenset({"A64", "FP", "LSE", "RCPC", "NEON", "SVE", "SVE_LENGTH", "SME_STATE"})
#: Each is a mask and a value for the top byte of an instruction: SVE, SME, SIMD, and SIMD's loads and stores.
_VECTOR_BYTES = ((0x1E, 0x04), (0x9E, 0x80), (0x0E, 0x0E), (0xBE, 0x0C))
#: B and BL, and then the returns and other jumps to a register.
_DIRECT_JUMP, _INDIRECT_JUMP = (0x7C, 0x14), (0xFF, 0xD6)
#: The CRC32 instructions share their top bytes with plain integer ones, so their mask covers the whole word.
_CRC_BYTE, _CRC_MASK, _CRC_VALUE = (0x7F, 0x1A), 0x7FE0E000, 0x1AC04000
_JUMP_BITS = 26
_SVE_SOURCE = r"arm_sve\.h|\bptrue\s+p\d"
_VECTOR, _DIRECT, _MAYBE_CRC = top_bytes(*_VECTOR_BYTES), top_bytes(_DIRECT_JUMP), top_bytes(_CRC_BYTE)
_OF_INTEREST = _VECTOR + _DIRECT + _MAYBE_CRC + top_bytes(_INDIRECT_JUMP)


class Arm(ForeignArchitecture):
    name = "arm64"
    title = "AArch64"
    elf_machines = ("EM_AARCH64",)
    tables = Path(__file__).parent
    triplet = "aarch64-linux-gnu"
    rust_target = "aarch64-unknown-linux-gnu"
    build_chip = "neoverse-v2"
    ordinary_sets = preparing_sets = frozenset({"SVE_LENGTH", "SME_STATE"})
    float_arithmetic = (
        *(f"F{name}*" for name in ("ADD", "SUB", "MUL", "DIV", "SQRT", "ML", "MAD", "MOP", "DOT")),
        "BF[DM]*",
    )
    no_arithmetic = ("*MOV*", "LD*", "ST*", "DUP*", "INS", "PTRUE*", "WHILE*", "CNT?", "INC?")
    traps = frozenset({"UDF", "BRK"})
    nicknames: Mapping[str, str] = {
        "graviton2": "neoverse-n1",
        "graviton3": "neoverse-v1",
        "graviton4": "neoverse-v2",
        "grace": "neoverse-v2",
        "apple-m4": "sme2",
        "arm64": "cortex-a53",
        "aarch64": "cortex-a53",
    }
    source_signs: Mapping[str, SourceSign] = {
        "cortex-a53": SourceSign("NEON", r"arm_neon\.h|\baarch64::|\bv\d+\.(16b|4s|b16|s4)\b"),
        "neoverse-n1": SourceSign(
            "DOTPROD and FP16", r"dotprod|asimddp|asimdhp|vdotq?_|\b[su]dot\s+[v{]|fmaq_f16"
        ),
        "neoverse-v1": SourceSign("I8MM and BF16", r"i8mm|vmmlaq_|vbf(dot|mmla)q_|\b[su]mmla\b"),
        # SVE code is worth testing at two vector lengths.
        "neoverse-v2": SourceSign("SVE2 with 128-bit vectors", _SVE_SOURCE),
        "a64fx": SourceSign("SVE with 512-bit vectors", _SVE_SOURCE),
        "sme2": SourceSign("SME", r"arm_sme\.h|\bsmstart\b"),
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set not in _SCALAR_SETS

    def modified(self, chip: Chip, modifiers: Sequence[str]) -> Chip:
        found = super().modified(chip, modifiers)
        if {"page16k", "page64k"} <= set(found.modifiers):
            raise UsageError(f"{chip} cannot have two sizes of page", "remove +page16k or +page64k")
        return found

    def shows(self, mnemonic: str, isa_set: str) -> bool:
        # ADD, MOV and their like are mostly scalar.
        return super().shows(mnemonic, isa_set) and "A64" not in self.sets_of(mnemonic)

    def c_library_may_run(self, counted_set: str) -> bool:
        return counted_set in _GLIBC_SETS

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        for position, word in words_with(_OF_INTEREST, region.data, start, end):
            top = word >> 24
            if top in _VECTOR or word & _CRC_MASK == _CRC_VALUE:
                yield Step(position, word)
            elif top in _MAYBE_CRC:
                continue
            elif top not in _DIRECT or 0 <= position + _distance(word) <= len(region.data):
                yield Step(position, None)

    def in_context(self, function: dict[int, tuple[str, ...]]) -> dict[int, tuple[str, ...]]:
        """Count SVE instructions as SSVE in a function that uses SME, since it runs in streaming mode."""
        if not any(name.startswith("SME") for sets in function.values() for name in sets):
            return function
        streaming = {"SVE": "SSVE", "SVE_LENGTH": "SME_STATE"}
        return {
            position: tuple(streaming.get(name, name) for name in sets if name != "SVE2")
            for position, sets in function.items()
        }

    def is_lower(self, other: Chip, chip: Chip) -> bool:
        # The same SVE kernel at another vector length is another test, and not a fallback.
        lengths = {_SVE_BITS[each.base] for each in (other, chip) if "SVE" in each.sets}
        return len(lengths) < 2 and super().is_lower(other, chip)

    def alternatives(self, chip: Chip, wanted: frozenset[str]) -> str:
        if not any(map(self.is_vector, wanted)):
            return ""
        best = [
            name for name in ("SME2", "SSVE", "SVE2", "SVE", "I8MM", "DOTPROD", "NEON") if name in chip.sets
        ]
        return f"on {chip.flag}, kernels use {listed(best[:3], 'or')}"

    def why_refused(self, chip: Chip, mnemonic: str) -> str:
        if "SME" in chip.sets:
            return "SVE and SME instructions run only between SMSTART and SMSTOP, and NEON only outside them"
        return super().why_refused(chip, mnemonic)


def _distance(jump: int) -> int:
    words = jump % (1 << _JUMP_BITS)
    return (words - (words >> (_JUMP_BITS - 1) << _JUMP_BITS)) * WORD


ARCHITECTURE = Arm()
