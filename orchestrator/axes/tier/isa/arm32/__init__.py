"""Describe 32-bit Arm, as Debian's armhf has it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.axes.tier.isa.arm32 import code
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import Step

_SCALAR_SETS = frozenset({"A32", "VFP", "IDIV", "ARMV8"})


class Arm32(ForeignArchitecture):
    name = "armhf"
    title = "32-bit Arm"
    elf_machines = ("EM_ARM",)
    tables = Path(__file__).parent
    triplet = "arm-linux-gnueabihf"
    rust_target = "armv7-unknown-linux-gnueabihf"
    go_name = qemu_target = "arm"
    build_chip = "cortex-a15"
    float_arithmetic = tuple(f"V*{name}.F*" for name in ("ADD", "SUB", "MUL", "ML[AS]", "F*M[AS]"))
    no_arithmetic = ("VLD*", "VST*", "VMOV", "VMOV.*", "VDUP*")
    traps = frozenset({"UDF", "UDF.W", "BKPT", "TRAP"})
    nicknames: Mapping[str, str] = {"armv7": "cortex-a9", "armhf": "cortex-a9", "cortex-a7": "cortex-a15"}
    # AArch64 has the same intrinsics, so only what is written for 32 bits alone is a sign.
    source_signs: Mapping[str, SourceSign] = {
        "cortex-a9": SourceSign("32-bit NEON", r"\.fpu\s+neon|mfpu=neon|hwcap_(arm_)?neon|\bvld1\.\d"),
        "cortex-a15": SourceSign("VFPV4", r"vfpv4|\bvfma\.f32"),
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set not in _SCALAR_SETS

    def c_library_may_run(self, counted_set: str) -> bool:
        return counted_set != "VFPV4"

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        return code.steps(region.data, start, end, region.is_thumb.get(start))


ARCHITECTURE = Arm32()
