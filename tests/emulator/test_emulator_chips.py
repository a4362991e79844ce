"""Each chip is what the chip table says: in what it tells a program, and in what it will run."""

import csv
import json
from functools import cache

import pytest

from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.support.tools import tools_folder
from tests.emulator.forms import expected_sets, instruction_forms, is_vector

with (tools_folder() / "bochs" / "chips.tsv").open() as table:
    SERVED = {row["flag"]: row for row in csv.DictReader(table, delimiter="\t")}

# By leaf, subleaf and register: the bit that announces each ISA set, from Intel's manual.
CPUID_BITS = {
    ("1.0", "edx"): "SSE=25 SSE2=26",
    ("1.0", "ecx"): "SSE3=0 PCLMULQDQ=1 SSSE3=9 FMA=12 SSE4=19 SSE42=20 MOVBE=22 POPCNT=23 AES=25 XSAVE=26 "
    "AVX=28 F16C=29 RDRAND=30",
    ("7.0", "ebx"): "BMI1=3 AVX2=5 BMI2=8 AVX512F=16 AVX512DQ=17 RDSEED=18 ADOX_ADCX=19 AVX512_IFMA=21 "
    "CLFLUSHOPT=23 CLWB=24 AVX512PF=26 AVX512ER=27 AVX512CD=28 SHA=29 AVX512BW=30",
    (
        "7.0",
        "ecx",
    ): "AVX512_VBMI=1 AVX512_VBMI2=6 GFNI=8 VAES=9 VPCLMULQDQ=10 AVX512_VNNI=11 AVX512_BITALG=12 "
    "AVX512_VPOPCNTDQ=14",
    ("7.0", "edx"): "AVX512_4VNNIW=2 AVX512_4FMAPS=3 AVX512_VP2INTERSECT=8 AMX_BF16=22 AVX512_FP16=23 "
    "AMX_TILE=24 AMX_INT8=25",
    ("7.1", "eax"): "SHA512=0 SM3=1 SM4=2 AVX_VNNI=4 AVX512_BF16=5 CMPCCXADD=7 AMX_FP16=21 AVX_IFMA=23",
    ("7.1", "edx"): "AVX_VNNI_INT8=4 AVX_NE_CONVERT=5 AMX_COMPLEX=8 AVX_VNNI_INT16=10",
    ("80000001.0", "ecx"): "LZCNT=5",
}
BITS = {
    name: (*place, int(bit))
    for place, pairs in CPUID_BITS.items()
    for name, bit in (pair.split("=") for pair in pairs.split())
}

# Sets that have no bit of their own.
IMPLIED = {
    "AVX2GATHER": {"AVX2"},
    "AVXAES": {"AVX", "AES"},
    "AVX_GFNI": {"AVX", "GFNI"},
    "AVX512_GFNI": {"AVX512F", "GFNI"},
    "AVX512_VAES": {"AVX512F", "VAES"},
    "AVX512_VPCLMULQDQ": {"AVX512F", "VPCLMULQDQ"},
}

STATES_OF_XCR0 = {"XSAVE": 0x3, "AVX": 0x4, "AVX512F": 0xE0, "AMX_TILE": 0x60000}
VECTOR_STATES = sum(STATES_OF_XCR0.values())

# A chip without these takes them for BSR and BSF.
NEVER_ILLEGAL = ("lzcnt", "tzcnt")


@cache
def forms():
    """Each form's bytes, its text and the sets of which it needs one."""
    chosen = {one.code: (code, one) for code, one in instruction_forms() if is_vector(one)}
    return [
        (code, str(one), set(map(chips.without_width, expected_sets(one))))
        for code, one in chosen.values()
        if not str(one).startswith(NEVER_ILLEGAL)
    ]


@pytest.fixture(scope="module", params=SERVED)
def booted(request, shell):
    """A chip of the table, and what the probe found on it."""
    lines = "".join(f"{code.hex()}\n" for code, _, _ in forms())
    run = shell(f"launch -{request.param} -- probe <forms", files={"forms": lines})
    assert (run.status, run.stderr) == (0, b"")
    return chips.by_flag()[request.param], json.loads(run.stdout)


def test_every_promised_chip_is_served():
    promised = "nhm snb ivb hsw bdw skx clx icl icx tgl adl arl srf spr emr gnr gnrd"
    assert set(promised.split()) <= SERVED.keys()


def test_cpuid_announces_the_tables_sets_and_no_others(booted):
    chip, found = booted
    announced = {name for name, (leaf, register, bit) in BITS.items() if found[leaf][register] >> bit & 1}
    announced |= {name for name, needs in IMPLIED.items() if needs <= announced}
    assert announced == chip.vector_sets | (chip.sets & BITS.keys())


def test_the_kernel_saves_the_registers_of_those_sets(booted):
    chip, found = booted
    assert found["xcr0"] & VECTOR_STATES == sum(STATES_OF_XCR0.get(name, 0) for name in chip.sets)


def test_the_model_number_and_the_avx10_version(booted):
    chip, found = booted
    assert found["1.0"]["eax"] == int(SERVED[chip.flag]["signature"], 16)
    has_avx10 = found["7.1"]["edx"] >> 19 & 1
    assert (has_avx10, found["24.0"]["ebx"] & 0xFF) == ((1, 1) if chip.flag in ("gnr", "gnrd") else (0, 0))


def test_exactly_the_instructions_of_those_sets_run(booted):
    chip, found = booted
    assert len(forms()) > 2000
    wrong = [
        f"{text} ({'illegal' if illegal == '1' else 'ran'})"
        for (_, text, sets), illegal in zip(forms(), found["illegal"], strict=True)
        if (illegal == "1") != chip.sets.isdisjoint(sets)
    ]
    assert not wrong, "\n".join(wrong)
