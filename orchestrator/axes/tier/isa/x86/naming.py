"""Translate the CPUID features that iced-x86 names into XED's ISA sets, which our histograms use."""

from __future__ import annotations

from functools import cache
from types import ModuleType

import iced_x86
from iced_x86 import EncodingKind, Instruction, OpCodeInfo

from orchestrator.axes.tier.isa.x86 import chips

#: No Intel chip has these vector sets.
AMD_SETS = frozenset({"FMA4", "SSE4A", "XOP"})


def pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


SET_OF_FEATURE = pairs("""
    ADX=ADOX_ADCX AESKLE=KEYLOCKER CET_IBT=CET CET_SS=CET CPUID=I486REAL CX8=PENTIUMREAL FPU=X87 FPU287=X87
    FPU387=X87 FSGSBASE=RDWRFSGS FXSR=FXSAVE HLE_OR_RTM=RTM INTEL186=I186 INTEL286=I286REAL INTEL386=I386
    INTEL486=I486REAL INTEL8086=I86 INVEPT=VTX INVVPID=VTX KL=KEYLOCKER MMX=PENTIUMMMX MSR=PENTIUMREAL
    MULTIBYTENOP=FAT_NOP OSS=SGX_ENCLV PREFETCHITI=ICACHE_PREFETCH SGX1=SGX SMM=I486 SSE4_1=SSE4 SSE4_2=SSE42
    SYSCALL=LONGMODE TSC=PENTIUMREAL TSE=PBNDKB TSXLDTRK=TSX_LDTRK VMX=VTX WIDE_KL=KEYLOCKER_WIDE X64=LONGMODE
""")
#: Where an encoding needs several features, XED has a set for the combination.
SET_OF_FEATURES: dict[tuple[str, ...], str] = {
    ("AES", "AVX"): "AVXAES",
    ("AVX", "GFNI"): "AVX_GFNI",
    ("PCLMULQDQ", "AVX"): "AVX",
    ("FPU", "CMOV"): "FCMOV",
    ("FPU", "SSE3"): "SSE3X87",
}
SET_OF_MNEMONIC = pairs("""
    FCOMI=FCOMI FCOMIP=FCOMI FUCOMI=FCOMI FUCOMIP=FCOMI FXRSTOR64=FXSAVE64 FXSAVE64=FXSAVE64 LAHF=LAHF
    SAHF=LAHF LDMXCSR=SSEMXCSR STMXCSR=SSEMXCSR PREFETCHNTA=SSE_PREFETCH PREFETCHT0=SSE_PREFETCH
    PREFETCHT1=SSE_PREFETCH PREFETCHT2=SSE_PREFETCH PREFETCHW=PREFETCH_NOP PREFETCH=PREFETCH_NOP
    UD0=PPRO UD1=PPRO UD2=PPRO VMFUNC=VMFUNC
""")
#: These are the sets of the SSE instructions' forms that work on MMX registers.
MMX_SET = {"SSE2": "SSE2MMX", "SSSE3": "SSSE3MMX"}


def names_in(enum: ModuleType) -> dict[int, str]:
    return {getattr(enum, name): name for name in dir(enum) if name.isupper()}


FEATURES, MNEMONICS, OPERANDS = map(
    names_in, (iced_x86.CpuidFeature, iced_x86.Mnemonic, iced_x86.OpCodeOperandKind)
)


def instruction_of(info: OpCodeInfo) -> Instruction:
    instruction = Instruction()
    instruction.code = info.code
    return instruction


def isa_set_of(info: OpCodeInfo) -> str:
    name = MNEMONICS[info.mnemonic]
    if name in SET_OF_MNEMONIC:
        return SET_OF_MNEMONIC[name]
    needed = (FEATURES[feature] for feature in instruction_of(info).cpuid_features())
    features = tuple(feature for feature in needed if feature != "AVX512VL")
    isa_set = SET_OF_FEATURES.get(features) or SET_OF_FEATURE.get(features[-1], features[-1])
    if info.encoding == EncodingKind.EVEX and not isa_set.startswith("AVX512"):
        return f"AVX512_{isa_set}"
    if isa_set == "AVX2" and "GATHER" in name:
        return "AVX2GATHER"
    if isa_set in MMX_SET and all(OPERANDS[kind].startswith(("MM_", "IMM")) for kind in info.op_kinds()):
        return MMX_SET[isa_set] if info.op_count else isa_set
    return isa_set


@cache
def forms() -> tuple[OpCodeInfo, ...]:
    """Return every instruction form that iced-x86 knows."""
    return tuple(OpCodeInfo(getattr(iced_x86.Code, name)) for name in names_in(iced_x86.Code).values())


@cache
def vector_sets_by_code() -> dict[int, str]:
    """Return the ISA set of each vector instruction form."""
    found: dict[int, str] = {}
    for info in forms():
        isa_set = isa_set_of(info)
        if (
            info.is_instruction
            and not info.decoder_option
            and (chips.is_vector(isa_set) or isa_set in AMD_SETS)
        ):
            # What SSE added to MMX is counted as MMX when it runs.
            operands = {OPERANDS[kind].partition("_")[0] for kind in info.op_kinds()}
            if "MM" not in operands or "XMM" in operands:
                found[info.code] = isa_set
    return found
