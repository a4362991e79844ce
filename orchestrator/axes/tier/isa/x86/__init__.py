"""Describe the x86-64 architecture."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from orchestrator.axes.tier.isa.protocol import Architecture, Chip, SourceSign
from orchestrator.axes.tier.isa.x86 import chips, mnemonics
from orchestrator.axes.tier.isa.x86.modifiers import with_modifiers
from orchestrator.model import Ask
from orchestrator.support.text import listed

if TYPE_CHECKING:
    from orchestrator.axes.tier.isa.regions import Found, Region

#: For each kind of kernel: the sets that are made for it, best first, and those that it falls back on.
_KERNELS = {
    "int8": ("AMX_INT8 AVX512_VNNI_INT8 AVX512_VNNI AVX_VNNI_INT8 AVX_VNNI", "AVX512BW AVX2 SSSE3"),
    "int16": ("AVX512_VNNI_INT16 AVX_VNNI_INT16", "AVX512_VNNI AVX_VNNI AVX512BW AVX2 SSE2"),
    "fp16": ("AMX_FP16 AVX512_FP16 AVX_NE_CONVERT F16C", "AVX512F"),
    "bf16": ("AMX_BF16 AVX10_2_BF16 AVX512_BF16", "AVX_NE_CONVERT AVX512F FMA"),
}
_GENERAL_SETS = "AMX_TILE AVX512F AVX2 AVX SSE42 SSE4 SSSE3 SSE3 SSE2"
#: The vector sets above the baseline that glibc executes by itself.
GLIBC_SETS = frozenset(
    {"SSSE3", "SSE4", "SSE42", "AVX", "AVX2", "FMA", "AVX512F", "AVX512BW", "AVX512DQ", "AVX512CD"}
)
_GLIBC_SCALAR_SETS = frozenset({"BMI1", "BMI2", "LZCNT", "POPCNT"})
_WIDTHS = ("128", "256", "512")
_ALSO_SCALAR = {"AVX512F", "AVX512DQ", "AVX512ER", "AVX512_FP16", "AVX10_2_BF16", "AVX512_MINMAX"}
_ALSO_MASKS = {"AVX512F", "AVX512BW", "AVX512DQ"}
# XED splits these further, in ways that say nothing about the width.
_FINER_THAN_A_WIDTH = re.compile(r"(?<=_128)N$|(?<=_KOP)[BWDQ]$")


class X86(Architecture):
    name = chips.ARCHITECTURE
    title = "x86-64"
    elf_machines = ("EM_X86_64", "EM_386")
    ordinary_sets = frozenset({"SSE", "SSE2"})
    # Libraries configure and release tiles without computing on them.
    preparing_sets = frozenset({"AMX_TILE"})
    tidying_mnemonics = mnemonics.TIDYING
    float_arithmetic = (
        *(f"*{name}*P[SDH]" for name in ("ADD", "SUB", "MUL", "DIV", "SQRT", "DP")),
        *("VF*ADD*", "VF*SUB*", "VF*MUL*"),
    )
    no_arithmetic = (
        *("*MOV*", "*XOR*", "*BROADCAST*", "*INSERT*", "*PINSR*", "*UNPCK*", "LD*", "ST*"),
        *("*S[SD]", "*2SI", "*MXCSR", "CRC32"),
    )
    traps = frozenset({"UD0", "UD1", "UD2"})
    # What a compiler's -march calls Skylake Server is nearer in spelling to Skylake, which has no AVX-512.
    nicknames: Mapping[str, str] = {
        "skylake-avx512": "skx",
        "skylake-x": "skx",
        "graniterapids-d": "gnrd",
        "znver2": "zen2",
        "znver3": "zen3",
        "znver4": "zen4",
        "znver5": "zen5",
    }
    # A dispatcher has to name the feature that it tests for.
    source_signs: Mapping[str, SourceSign] = {
        "nhm": SourceSign("SSSE3 to SSE4.2", r"ssse3|sse4"),
        "hsw": SourceSign("AVX2", r"avx2"),
        "skx": SourceSign("AVX-512", r"avx[-_]?512|_mm512_|zmm\d"),
        "clx": SourceSign("AVX-512 VNNI", r"avx[-_]?512[-_]?vnni"),
        "icl": SourceSign(
            "GFNI, VAES, VPCLMULQDQ and VBMI", r"gfni|vaes(?![a-z])|vpclmul|vbmi|avx[-_]?512[-_]?ifma"
        ),
        "spr": SourceSign("AMX and AVX-512 FP16", r"amx[-_]?(int8|bf16|tile)|avx[-_]?512[-_]?fp16"),
        "adl": SourceSign("AVX-VNNI", r"avx[-_]?vnni(?![-_]?int)"),
        "srf": SourceSign("AVX-VNNI-INT8", r"avx[-_]?vnni[-_]?int8"),
    }
    usual_chips = ("hsw", "skx", "spr", "srf")

    def chips(self) -> Mapping[str, Chip]:
        return chips.by_flag()

    def sets_by_mnemonic(self) -> Mapping[str, frozenset[str]]:
        return mnemonics.sets_by_mnemonic()

    def is_vector(self, isa_set: str) -> bool:
        return chips.is_vector(isa_set)

    def vector_instructions(self, regions: Sequence[Region], ask: Ask | None) -> list[Found]:
        # The decoder is slow to import, and most commands never scan.
        from orchestrator.axes.tier.isa.x86.code import vector_instructions

        return vector_instructions(regions, ask)

    def modified(self, chip: Chip, modifiers: Sequence[str]) -> Chip:
        return with_modifiers(chip, modifiers) if modifiers else chip

    def without_width(self, isa_set: str) -> str:
        return chips.without_width(isa_set)

    def with_widths(self, isa_set: str) -> tuple[str, ...]:
        if not isa_set.startswith(("AVX512", "AVX10")):
            return ()
        widths = [*_WIDTHS, *["SCALAR"] * (isa_set in _ALSO_SCALAR), *["KOP"] * (isa_set in _ALSO_MASKS)]
        return tuple(f"{isa_set}_{width}" for width in widths)

    def witnessed_width(self, counted_set: str) -> str:
        return _FINER_THAN_A_WIDTH.sub("", counted_set)

    def mnemonic_of(self, counted_name: str) -> str:
        return mnemonics.mnemonic_of(counted_name)

    def c_library_may_run(self, counted_set: str) -> bool:
        return self.without_width(counted_set) in GLIBC_SETS | _GLIBC_SCALAR_SETS | self.ordinary_sets

    def is_lower(self, other: Chip, chip: Chip) -> bool:
        # A set that Intel dropped again, such as VP2INTERSECT, does not lift a chip above later ones.
        lasting = self.chips()["future"].vector_sets
        theirs, ours = other.vector_sets & lasting, chip.vector_sets & lasting
        order = list(self.chips())
        return theirs < ours or (theirs == ours and order.index(other.base) < order.index(chip.base))

    def alternatives(self, chip: Chip, wanted: frozenset[str]) -> str:
        def best(sets: str) -> list[str]:
            return [isa_set for isa_set in sets.split() if isa_set in chip.sets][:2]

        if not any(map(self.is_vector, wanted)):
            return ""
        for kind, (made_for_it, fallbacks) in _KERNELS.items():
            if not wanted.isdisjoint(made_for_it.split()) and (
                had := best(made_for_it) or best(fallbacks)[:1]
            ):
                return f"on {chip.flag}, {kind} kernels use {listed(had, 'or')}"
        had = best(_GENERAL_SETS)
        return f"on {chip.flag}, vector code uses {listed(had, 'or')}" if had else ""

    def why_refused(self, chip: Chip, mnemonic: str) -> str:
        if any(isa_set.startswith("AMX") for isa_set in self.sets_of(mnemonic)):
            return "a process must first ask for AMX with arch_prctl and load a valid tile configuration"
        return super().why_refused(chip, mnemonic)

    def sets_of(self, witness: str) -> frozenset[str]:
        # APX encodes older instructions again. A chip that has such a form always has the original too.
        sets = super().sets_of(witness)
        return frozenset(name for name in sets if not name.startswith("APX_F_")) or sets


ARCHITECTURE = X86()
