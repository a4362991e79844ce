"""Each chip against its table: what the system says that it has, what runs on it, and what is counted."""

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.emulators import histogram
from tests.cross.other_chips import GUESTS, numbered

#: The bits of AT_HWCAP, and from bit 64 those of AT_HWCAP2, by the names that Linux gives them.
HWCAP = """
    fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm jscvt fcma lrcpc dcpop sha3
    sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm ssbs sb paca pacg"""
HWCAP2 = """
    dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm svef64mm svebf16 i8mm
    bf16 dgh rng bti mte ecv afp rpres mte3 sme smei16i64 smef64f64 smei8i32 smef16f32 smeb16f32 smef32f32
    smefa64 wfxt ebf16 sveebf16 cssc rprfm sve2p1 sme2 sme2p1 smei16i32 smebi32i32"""
HWPROBE = """
    fd c v zba zbb zbs zicboz zbc zbkb zbkc zbkx zknd zkne zknh zksed zksh zkt zvbb zvbc zvkb zvkg zvkned
    zvknha zvknhb zvksed zvksh zvkt zfh zfhmin zihintntl zvfh zvfhmin zfa ztso zacas zicond zihintpause
    zve32x zve32f zve64x zve64f zve64d zimop zca zcb zcd zcf zcmop zawrs supm zicntr zihpm zfbfmin zvfbfmin
    zvfbfwma zicbom zaamo zalrsc zabha"""
#: Bits that announce no set: system features, hints, and the parts of a set that has another bit.
NO_SET = """
    evtstrm cpuid dcpop dit uscat ilrcpc flagm ssbs sb paca pacg dcpodp flagm2 svei8mm svebf16 dgh rng
    bti mte mte3 zkt zvkt zihintntl zihintpause zca zcd supm zicntr zihpm zaamo zalrsc"""

STREAMING = "smstart; {}; smstop"
HALVES = "vsetivli zero, 4, e16, m1, ta, ma; {}"
#: For each set: the bits that announce it, and code that needs it. The last few are on no chip.
ARM = {
    "A64": ("", "add x0, x0, x1"),
    "FP": ("fp", "fadd d0, d0, d0"),
    "NEON": ("asimd", "add v0.4s, v0.4s, v0.4s"),
    "AES": ("aes pmull", "aese v0.16b, v0.16b"),
    "SHA2": ("sha1 sha2", "sha256h q0, q1, v2.4s"),
    "CRC32": ("crc32", "crc32cx w0, w0, x0"),
    "LSE": ("atomics", "ldadd xzr, x0, [sp]"),
    "RCPC": ("lrcpc", "ldapr x0, [sp]"),
    "FP16": ("fphp asimdhp", "fmla v0.8h, v0.8h, v0.8h"),
    "RDM": ("asimdrdm", "sqrdmlah v0.4s, v0.4s, v0.4s"),
    "DOTPROD": ("asimddp", "udot v0.4s, v0.16b, v0.16b"),
    "JSCVT": ("jscvt", "fjcvtzs w0, d0"),
    "FCMA": ("fcma", "fcmla v0.4s, v1.4s, v2.4s, #0"),
    "FHM": ("asimdfhm", "fmlal v0.4s, v1.4h, v2.4h"),
    "SHA3": ("sha3 sha512", "eor3 v0.16b, v0.16b, v0.16b, v0.16b"),
    "SM4": ("sm3 sm4", "sm4e v0.4s, v0.4s"),
    "I8MM": ("i8mm", "ummla v0.4s, v1.16b, v2.16b"),
    "BF16": ("bf16", "bfmmla v0.4s, v1.8h, v2.8h"),
    "FRINTTS": ("frint", "frint32x d0, d0"),
    "SVE": ("sve", "add z0.s, z0.s, z0.s"),
    "SVE_LENGTH": ("sve", "cntb x0"),
    "SVE2": ("sve2", "eortb z0.s, z0.s, z0.s"),
    "SVE2_AES": ("sveaes svepmull", "aese z0.b, z0.b, z0.b"),
    "SVE2_BITPERM": ("svebitperm", "bext z0.s, z0.s, z0.s"),
    "SVE2_SHA3": ("svesha3", "rax1 z0.d, z0.d, z0.d"),
    "SVE2_SM4": ("svesm4", "sm4e z0.s, z0.s, z0.s"),
    "SME_STATE": ("sme", "rdsvl x0, #1"),
    "SME": (
        "smei8i32 smef16f32 smeb16f32 smef32f32",
        STREAMING.format("fmopa za0.s, p0/m, p0/m, z0.s, z0.s"),
    ),
    "SSVE": ("sme", STREAMING.format("eortb z0.s, z0.s, z0.s")),
    "SME2": ("sme2 smei16i32 smebi32i32", STREAMING.format("zero {zt0}")),
    "SME_F64F64": ("smef64f64", STREAMING.format("fmopa za0.d, p0/m, p0/m, z0.d, z0.d")),
    "SME_I16I64": ("smei16i64", STREAMING.format("smopa za0.d, p0/m, p0/m, z0.h, z0.h")),
    "F32MM": ("svef32mm", "fmmla z0.s, z1.s, z2.s"),
    "SVE2P1": ("sve2p1", "dupq z0.s, z0.s[0]"),
    "SME_FA64": ("smefa64", STREAMING.format("add v0.4s, v0.4s, v0.4s")),
}
RISCV = {
    "RV64IMAC": ("c", "c.add a0, a1"),
    "RVFD": ("fd", "fadd.d ft0, ft0, ft0"),
    "ZAWRS": ("zawrs", "wrs.sto"),
    "ZBA": ("zba", "sh1add a0, a0, a0"),
    "ZBB": ("zbb", "andn a0, a0, a0"),
    "ZBS": ("zbs", "bset a0, a0, a0"),
    "ZCB": ("zcb", "c.not a0"),
    "ZCMOP": ("zcmop", "c.mop.3"),
    "ZFA": ("zfa", "fround.d ft0, ft0"),
    "ZFH": ("zfh", "fadd.h ft0, ft0, ft0"),
    "ZFHMIN": ("zfhmin", "fcvt.s.h ft0, ft0"),
    "ZICBOM": ("zicbom", "cbo.clean (sp)"),
    "ZICBOZ": ("zicboz", "addi a0, sp, -256; cbo.zero (a0)"),
    "ZICOND": ("zicond", "czero.eqz a0, a0, a0"),
    "ZIMOP": ("zimop", "mop.r.0 a0, a0"),
    "RVV_CONFIG": ("v", HALVES.format("nop")),
    "RVV": ("v zve32x zve32f zve64x zve64f zve64d", HALVES.format("vadd.vv v8, v8, v8")),
    "ZVBB": ("zvbb zvkb", HALVES.format("vclz.v v8, v8")),
    "ZVFH": ("zvfh", HALVES.format("vfadd.vv v8, v8, v8")),
    "ZVFHMIN": ("zvfhmin", HALVES.format("vfwcvt.f.f.v v10, v8")),
    "ZBC": ("zbc", "clmul a0, a0, a0"),
    "ZVKNED": ("zvkned", "vsetivli zero, 4, e32, m1, ta, ma; vaesz.vs v8, v9"),
}
TABLES = {"arm64": ARM, "riscv64": RISCV} | {name: guest.sets for name, guest in GUESTS.items()}
EXTENSIONS = {
    "arm64": ".arch armv9.4-a+crypto+sha3+sm4+sve2-aes+sve2-bitperm+sve2-sha3+sve2-sm4+f32mm+sve2p1+sme2"
    "+sme-f64f64+sme-i16i64",
    "riscv64": ".option arch, "
    + ", ".join(["+v", *(f"+{name.lower()}" for name in RISCV if name[0] == "Z")]),
}
VECTOR_BITS = {
    **dict.fromkeys(["cortex-a53", "cortex-a72", "cortex-a76", "neoverse-n1", "rv64gc"], 0),
    "neoverse-v1": 256,
    "neoverse-n2": 128,
    "neoverse-v2": 128,
    "a64fx": 512,
    "sme2": 512,
    **{f"rva23+vlen{bits}": bits for bits in (128, 256, 512, 1024)},
    **{flag: 0 for name in GUESTS for flag in isa.architectures()[name].chips()},
    "cortex-a9+no-neon": 0,
}
BIT_NAMES = {
    "arm64": numbered(HWCAP) | numbered(HWCAP2, 64),
    "riscv64": numbered(HWPROBE),
    **{name: guest.bits for name, guest in GUESTS.items()},
}


def without_each_set():
    """Return each `+no-SET` on the first of these chips that has the set, with its vector length."""
    found = {}
    for name in TABLES:
        for modifier in isa.architectures()[name].modifiers.known:
            for flag in (isa.architectures()[name].build_chip, "sme2"):
                if modifier.isa_set in isa.find_chip(flag).sets:
                    chip = isa.find_chip(f"{flag}+{modifier.spelling}")
                    found[chip.flag] = VECTOR_BITS[flag] if chip.sets & {"SVE", "SME", "RVV"} else 0
                    break
    return found


VECTOR_BITS |= without_each_set()


def probes(name):
    guest = GUESTS.get(name)
    directives, back = (guest.directives, guest.return_instruction) if guest else (EXTENSIONS[name], "ret")
    functions = "".join(
        f".type {isa_set}_probe, %function; {isa_set}_probe: {code}; {back}\n"
        for isa_set, (_, code) in TABLES[name].items()
    )
    rows = "".join(f'.dc.a 1f, {each}_probe; .data 1; 1: .asciz "{each}"; .data\n' for each in TABLES[name])
    stack = '.section .note.GNU-stack, ""\n'
    return f"{directives}\n{functions}.data\n.balign 8\n.globl probes\nprobes:\n{rows}.dc.a 0\n{stack}"


@pytest.fixture(scope="module")
def answers(machine_of):
    found = {}
    for name in TABLES:
        script = "$CC -O1 features.c probes.S -o features\n" + "".join(
            f"echo == {flag}; $launch -{flag} -omix mix -- ./features; echo == {flag} counts; cat mix\n"
            for flag in VECTOR_BITS
            if isa.find_chip(flag).architecture == name
        )
        found |= machine_of(name).sections(script, {"probes.S": probes(name)})
    return found


def test_every_chip_and_every_set_is_tried():
    for name, table in TABLES.items():
        architecture = isa.architectures()[name]
        assert architecture.isa_sets <= table.keys()
        removable = {modifier.isa_set for modifier in architecture.modifiers.known}
        always = {"A64", "FP", "NEON", "RV64IMAC", "RVFD"}
        if name not in GUESTS:
            assert architecture.isa_sets - removable - architecture.preparing_sets <= always | {"SSVE"}
        assert {isa.find_chip(flag).flag for flag in architecture.chips()} <= VECTOR_BITS.keys()


@pytest.mark.parametrize("flag", VECTOR_BITS)
def test_the_system_announces_the_sets_of_the_table_and_no_others(answers, flag):
    chip = isa.find_chip(flag)
    first, second, vector_bits = map(int, answers[flag].split()[:3])
    names = BIT_NAMES[chip.architecture]
    announced = {names.get(bit, bit) for bit in range(128) if (second << 64 | first) >> bit & 1}
    expected = {bit for isa_set in chip.sets for bit in TABLES[chip.architecture][isa_set][0].split()}
    assert announced - {"-", *NO_SET.split()} == expected
    assert vector_bits == VECTOR_BITS[flag]


@pytest.mark.parametrize("flag", VECTOR_BITS)
def test_the_sets_of_the_table_run_and_the_others_are_illegal(answers, flag):
    assert set(answers[flag].split()[3:]) == isa.find_chip(flag).sets


@pytest.mark.parametrize("flag", VECTOR_BITS)
def test_what_ran_is_counted_under_its_set_and_a_refused_probe_is_not(answers, flag):
    chip = isa.find_chip(flag)
    architecture = isa.architecture_of(chip)
    counted = histogram.parse(answers[f"{flag} counts"].splitlines(), architecture)
    assert set(counted.sets) == chip.sets
    assert [name for name in counted.mnemonics if chip.sets.isdisjoint(architecture.sets_of(name))] == []
