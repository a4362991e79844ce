"""For POWER, IBM Z, 32-bit Arm and LoongArch: how Linux announces each set, and code that needs it."""

from typing import NamedTuple


class Guest(NamedTuple):
    #: The names of the bits of AT_HWCAP, and from 64 those of AT_HWCAP2. A "-" announces no set.
    bits: dict[int, str]
    #: For each set: the bits that announce it, and code that needs it. The last few are on no chip.
    sets: dict[str, tuple[str, str]]
    #: What lets the assembler take every set.
    directives: str
    return_instruction: str


def numbered(names, start=0):
    return dict(enumerate(names.split(), start))


POWER = Guest(
    {7: "vsx", 8: "-", 10: "-", 27: "fpu", 28: "altivec", 30: "ppc64"}
    | numbered("mma arch_3_1 htm_no_suspend scv darn ieee128 arch_3_00 htm_nosc vcrypto - - ebb dscr htm", 81)
    | {95: "arch_2_07"},
    {
        "PPC64": ("ppc64", "add 3,3,3"),
        "FP": ("fpu", "xsadddp 0,0,0"),
        "ALTIVEC": ("altivec", "vadduwm 0,0,0"),
        "VSX": ("vsx", "xvadddp 0,0,0"),
        "P8_VECTOR": ("arch_2_07 vcrypto", "vpmsumd 0,0,0"),
        "P9_SCALAR": ("arch_3_00 darn ieee128", "maddld 3,3,3,3"),
        "P9_VECTOR": ("arch_3_00", "vabsdub 0,0,0"),
        "P10_SCALAR": ("arch_3_1", "pli 3,1"),
        "P10_VECTOR": ("arch_3_1", "xxblendvb 0,1,2,3"),
        "MMA": ("mma", "xvf32gerpp 0,32,33"),
    },
    ".machine power10",
    "blr",
)
IBM_Z = Guest(
    numbered("- zarch - - - - dfp edat - - te vx vxd vxe gs vxe2 vxp sort dflt vxp2 nnpa"),
    {
        "ZARCH": ("zarch", "agr %r2,%r2"),
        "FP": ("", "adbr %f0,%f0"),
        "VX": ("vx", "vaf %v0,%v0,%v0"),
        "VX_SCALAR": ("vx", "wfadb %v0,%v0,%v0"),
        "MIE2": ("", "msgrkc %r2,%r2,%r2"),
        "VXE": ("vxe", "vnn %v0,%v0,%v0"),
        "VXE_SCALAR": ("vxe", "wfasb %v0,%v0,%v0"),
        "MIE3": ("", "ncgrk %r2,%r2,%r2"),
        "VXE2": ("vxe2", "vlbrf %v0,0(%r15)"),
        "VXE2_SCALAR": ("vxe2", "wcefb %v0,%v0,0,0"),
        "VXD": ("vxd", "vlip %v0,1,0"),
    },
    ".machine z15",
    "br %r14",
)
ARM32 = Guest(
    numbered("- - thumb 26bit - fpa vfp - java iwmmxt crunch - neon vfpv3 - - vfpv4 idiva idivt - -")
    | numbered("aes pmull sha1 sha2 crc32", 64),
    {
        "A32": ("thumb", "add r0, r0, r0"),
        "VFP": ("vfp vfpv3", "vadd.f64 d0, d0, d0"),
        "NEON": ("neon", "vadd.i32 q0, q0, q0"),
        "VFPV4": ("vfpv4", "vfma.f32 s0, s0, s0"),
        "IDIV": ("idiva idivt", "udiv r0, r0, r1"),
        "CRC32": ("crc32", "crc32w r0, r0, r0"),
        "AES": ("aes pmull", "aese.8 q0, q0"),
    },
    ".syntax unified; .arch armv8-a; .arch_extension crc; .fpu crypto-neon-fp-armv8; .thumb",
    "bx lr",
)
LOONGARCH = Guest(
    numbered("cpucfg - - fpu lsx lasx - complex crypto lvz"),
    {
        "LA64": ("cpucfg", "add.d $a0, $a0, $a0"),
        "FP": ("fpu", "fadd.d $f0, $f0, $f0"),
        "LSX": ("lsx", "vadd.w $vr0, $vr0, $vr0"),
        "LASX": ("lasx", "xvadd.w $xr0, $xr0, $xr0"),
    },
    "",
    "ret",
)
GUESTS = {"ppc64el": POWER, "s390x": IBM_Z, "armhf": ARM32, "loong64": LOONGARCH}
