"""Write orchestrator/axes/tier/mnemonics.toml: the mnemonics of each ISA set, as Intel's XED spells both.

The instructions come from iced-x86, which names CPUID features where XED names ISA sets. Only sets that some
chip has are kept. Run it from the repository's root: `python -m scripts.generate_mnemonics`.
"""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import iced_x86
from iced_x86 import EncodingKind, Instruction, OpCodeInfo

from orchestrator.axes.tier import chips

TARGET = Path(chips.__file__).with_name("mnemonics.toml")


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


SET_OF_FEATURE = _pairs("""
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
SET_OF_MNEMONIC = _pairs("""
    FCOMI=FCOMI FCOMIP=FCOMI FUCOMI=FCOMI FUCOMIP=FCOMI FXRSTOR64=FXSAVE64 FXSAVE64=FXSAVE64 LAHF=LAHF
    SAHF=LAHF LDMXCSR=SSEMXCSR STMXCSR=SSEMXCSR PREFETCHNTA=SSE_PREFETCH PREFETCHT0=SSE_PREFETCH
    PREFETCHT1=SSE_PREFETCH PREFETCHT2=SSE_PREFETCH PREFETCHW=PREFETCH_NOP PREFETCH_EXCLUSIVE=PREFETCH_NOP
    UD0=PPRO UD1=PPRO UD2=PPRO VMFUNC=VMFUNC
""")
#: The set of an SSE instruction's form on MMX registers.
MMX_SET = {"SSE2": "SSE2MMX", "SSSE3": "SSSE3MMX"}
#: Oldest first. Wider operands do not move an instruction to a later one of these.
BASE_SETS = ("I86", "I186", "I286REAL", "I386", "I486REAL", "LONGMODE")

SPELLING = _pairs("""
    CALL=CALL_NEAR RET=RET_NEAR RETF=RET_FAR WAIT=FWAIT XLATB=XLAT SAL=SHL RESERVEDNOP=NOP SYSEXITQ=SYSEXIT
    SYSRETQ=SYSRET64 GETSECQ=GETSEC PREFETCH=PREFETCH_EXCLUSIVE FNENI=FENI8087_NOP
    FNDISI=FDISI8087_NOP FNSETPM=FSETPM287_NOP
""")
CONDITIONS = _pairs("A=NBE AE=NB E=Z NE=NZ G=NLE GE=NL")
COMPARING_STRING_STEMS = ("CMPS", "SCAS")
ALL_CONDITIONS = "B BE L LE NB NBE NL NLE NO NP NS NZ O P S Z"
#: CCMP and CTEST have "true" and "false" in place of the parity conditions.
APX_CONDITIONS = ALL_CONDITIONS.replace("NP", "F").replace("P", "T")


def _each(stems: str, endings: str) -> str:
    return " ".join(stem + ending for stem in stems.split() for ending in endings.split())


#: What iced-x86 1.21 lacks, or does not tell apart.
ADDITIONS = {
    "I86": "CALL_FAR JMP_FAR MOV_CR MOV_DR",
    "SSE4": "PEXTRW_SSE4",
    "MPX": "BNDCL BNDCN BNDCU BNDLDX BNDMK BNDMOV BNDSTX",
    "IBHF": "IBHF",
    "MOVRS": "MOVRS PREFETCHRST2",
    "USER_MSR": "URDMSR UWRMSR",
    "AMX_AVX512": "TCVTROWD2PS TILEMOVROW " + _each("TCVTROWPS2BF16 TCVTROWPS2PH", "H L"),
    "AMX_FP8": "TDPBF8PS TDPBHF8PS TDPHBF8PS TDPHF8PS",
    "AMX_MOVRS": "TILELOADDRS TILELOADDRST1",
    "APX_F": " ".join(
        (
            "JMPABS POP2 POP2P POPP PUSH2 PUSH2P PUSHP",
            _each("CFCMOV", ALL_CONDITIONS),
            _each("CCMP CTEST", APX_CONDITIONS),
        )
    ),
    "APX_F_AMX": "LDTILECFG STTILECFG TILELOADD TILELOADDT1 TILESTORED",
    "APX_F_AMX_MOVRS": "TILELOADDRS TILELOADDRST1",
    "AVX10_2_BF16": " ".join(
        (
            _each("VADD VCMP VCOMIS VDIV VFPCLASS VGETEXP VGETMANT VMAX VMIN VMUL", "BF16"),
            _each("VRCP VREDUCE VRNDSCALE VRSQRT VSCALEF VSQRT VSUB", "BF16"),
            _each("VFMADD VFMSUB VFNMADD VFNMSUB", "132BF16 213BF16 231BF16"),
        )
    ),
    "AVX10_MOVRS": _each("VMOVRS", "B W D Q"),
    "AVX512_COM_EF": _each("VCOMX VUCOMX", "SD SH SS"),
    "AVX512_FP16_CONVERT": "VCVT2PS2PHX",
    "AVX512_FP8_CONVERT": "VCVTHF82PH " + _each("VCVTPH2 VCVT2PH2 VCVTBIASPH2", "BF8 BF8S HF8 HF8S"),
    "AVX512_MEDIAX": "VMPSADBW",
    "AVX512_MINMAX": _each("VMINMAX", "BF16 PD PH PS SD SH SS"),
    "AVX512_MOVZXC": "VMOVD VMOVW",
    "AVX512_SAT_CVT": _each("VCVTBF162 VCVTPH2 VCVTPS2 VCVTTBF162 VCVTTPH2 VCVTTPS2", "IBS IUBS"),
    "AVX512_SAT_CVT_DS": " ".join(
        (_each("VCVTTPD2 VCVTTPS2", "DQS QQS UDQS UQQS"), _each("VCVTTSD2 VCVTTSS2", "SIS USIS"))
    ),
    "AVX512_VNNI_FP16": "VDPPHPS",
    "AVX512_VNNI_INT16": _each("VPDPWSU VPDPWUS VPDPWUU", "D DS"),
    "AVX512_VNNI_INT8": _each("VPDPBSS VPDPBSU VPDPBUU", "D DS"),
}


def _names(enum: ModuleType) -> dict[int, str]:
    return {getattr(enum, name): name for name in dir(enum) if name.isupper()}


FEATURES, MNEMONICS, OPERANDS = map(
    _names, (iced_x86.CpuidFeature, iced_x86.Mnemonic, iced_x86.OpCodeOperandKind)
)


def _instruction(info: OpCodeInfo) -> Instruction:
    instruction = Instruction()
    instruction.code = info.code
    return instruction


def _spell(info: OpCodeInfo) -> str:
    name = MNEMONICS[info.mnemonic]
    if name in ("MOVSD", "CMPSD") and not _instruction(info).is_string_instruction:
        return f"{name}_XMM"
    for stem in ("J", "SET", "CMOV"):
        if name.startswith(stem) and (condition := CONDITIONS.get(name.removeprefix(stem))):
            return stem + condition
    return SPELLING.get(name, name)


def _with_prefixes(name: str, info: OpCodeInfo) -> Iterator[str]:
    """XED counts a locked or repeated instruction under a name of its own."""
    yield name
    if info.can_use_lock_prefix and name != "XCHG":
        yield f"{name}_LOCK"
    if _instruction(info).is_string_instruction:
        prefixes = ("REPE", "REPNE") if name.startswith(COMPARING_STRING_STEMS) else ("REP",)
        yield from (f"{prefix}_{name}" for prefix in prefixes)


def _isa_set(name: str, info: OpCodeInfo) -> str:
    if name in SET_OF_MNEMONIC:
        return SET_OF_MNEMONIC[name]
    needed = (FEATURES[feature] for feature in _instruction(info).cpuid_features())
    features = tuple(feature for feature in needed if feature != "AVX512VL")
    isa_set = SET_OF_FEATURES.get(features) or SET_OF_FEATURE.get(features[-1], features[-1])
    if info.encoding == EncodingKind.EVEX and not isa_set.startswith("AVX512"):
        return f"AVX512_{isa_set}"
    if isa_set == "AVX2" and "GATHER" in name:
        return "AVX2GATHER"
    if isa_set in MMX_SET and all(OPERANDS[kind].startswith(("MM_", "IMM")) for kind in info.op_kinds()):
        return MMX_SET[isa_set] if info.op_count else isa_set
    return isa_set


def sets_by_mnemonic() -> dict[str, set[str]]:
    found = defaultdict(set)
    for code in _names(iced_x86.Code).values():
        info = OpCodeInfo(getattr(iced_x86.Code, code))
        # A waiting x87 form is two instructions to XED: FWAIT and the form that does not wait.
        if not info.is_instruction or info.decoder_option or info.fwait:
            continue
        name = _spell(info)
        if (isa_set := _isa_set(name, info)) in chips.isa_sets():
            for spelling in _with_prefixes(name, info):
                found[spelling].add(isa_set)
    for isa_set, names in ADDITIONS.items():
        for name in names.split():
            found[name].add(isa_set)
    for sets in found.values():
        sets.difference_update([base for base in BASE_SETS if base in sets][1:])
    return found


def render() -> str:
    members = defaultdict(list)
    for name, sets in sorted(sets_by_mnemonic().items()):
        for isa_set in sets:
            members[isa_set].append(name)
    lines = ["# The mnemonics of each ISA set. Written by scripts/generate_mnemonics.py: change that.", ""]
    for isa_set, names in sorted(members.items()):
        text = " ".join(names)
        value = f'"{text}"' if len(isa_set + text) <= 105 else f'"""\n{textwrap.fill(text, 107)}"""'
        lines.append(f"{isa_set} = {value}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(render(), encoding="utf-8")
