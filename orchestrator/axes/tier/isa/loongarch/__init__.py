"""Describe the 64-bit LoongArch architecture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import Step, top_bytes, words_with

#: The top bytes of vector instructions: those with four operands, loads and stores, and all the rest.
_VECTOR = bytes([0x09, 0x0A, 0x0C, 0x0D, 0x2C, 0x38]) + top_bytes((0xFC, 0x30), (0xF8, 0x70))
#: JIRL, and then B with BL.
_JUMPS = top_bytes((0xFC, 0x4C), (0xF8, 0x50))


class LoongArch(ForeignArchitecture):
    name = "loong64"
    title = "LoongArch"
    elf_machines = ("EM_LOONGARCH",)
    tables = Path(__file__).parent
    triplet = "loongarch64-linux-gnu"
    rust_target = "loongarch64-unknown-linux-gnu"
    qemu_target = "loongarch64"
    has_packages = False
    build_chip = "la464"
    float_arithmetic = tuple(f"*VF*{name}.[SD]" for name in ("ADD", "SUB", "MUL", "DIV", "SQRT"))
    no_arithmetic = ("*VLD*", "*VST*", "*VREPL*", "*VINSGR2VR*", "*XOR*")
    traps = frozenset({"BREAK"})
    nicknames: Mapping[str, str] = {"loongarch64": "la464", "3a5000": "la464", "2k2000": "la364"}
    source_signs: Mapping[str, SourceSign] = {
        "la364": SourceSign("LSX", r"\blsxintrin\.h|lsx_v|\$vr\d"),
        "la464": SourceSign("LASX", r"\blasxintrin\.h|lasx_xv|\$xr\d"),
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set in ("LSX", "LASX")

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        for position, word in words_with(_VECTOR + _JUMPS, region.data, start, end):
            yield Step(position, None if word >> 24 in _JUMPS else word)


ARCHITECTURE = LoongArch()
