"""Write the x86 mnemonics.toml: the mnemonics of each ISA set, as Intel's XED spells both.

The instructions come from iced-x86, which names CPUID features where XED names ISA sets. Only sets that some
chip has are kept. Run it from the repository's root: `python -m scripts.generate_mnemonics`.
"""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from iced_x86 import OpCodeInfo

from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.isa.x86.naming import MNEMONICS, forms, instruction_of, isa_set_of, pairs

TARGET = Path(chips.__file__).with_name("mnemonics.toml")


#: Oldest first. Wider operands do not move an instruction to a later one of these.
BASE_SETS = ("I86", "I186", "I286REAL", "I386", "I486REAL", "LONGMODE")

SPELLING = pairs("""
    CALL=CALL_NEAR RET=RET_NEAR RETF=RET_FAR WAIT=FWAIT XLATB=XLAT SAL=SHL RESERVEDNOP=NOP SYSEXITQ=SYSEXIT
    SYSRETQ=SYSRET64 GETSECQ=GETSEC PREFETCH=PREFETCH_EXCLUSIVE FNENI=FENI8087_NOP
    FNDISI=FDISI8087_NOP FNSETPM=FSETPM287_NOP
""")
CONDITIONS = pairs("A=NBE AE=NB E=Z NE=NZ G=NLE GE=NL")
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


def _spell(info: OpCodeInfo) -> str:
    name = MNEMONICS[info.mnemonic]
    if name in ("MOVSD", "CMPSD") and not instruction_of(info).is_string_instruction:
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
    if instruction_of(info).is_string_instruction:
        prefixes = ("REPE", "REPNE") if name.startswith(COMPARING_STRING_STEMS) else ("REP",)
        yield from (f"{prefix}_{name}" for prefix in prefixes)


def sets_by_mnemonic() -> dict[str, set[str]]:
    found = defaultdict(set)
    for info in forms():
        # A waiting x87 form is two instructions to XED: FWAIT and the form that does not wait.
        if not info.is_instruction or info.decoder_option or info.fwait:
            continue
        name = _spell(info)
        if (isa_set := isa_set_of(info)) in chips.isa_sets():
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
