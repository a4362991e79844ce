"""Chips, witnesses, plans and scans of Arm and RISC-V, as far as they need no container."""

from types import SimpleNamespace

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.errors import BrokenError, UnavailableError, UsageError
from orchestrator.matrix import load_matrix
from orchestrator.running.planning import plan_cell

SITE = SimpleNamespace(in_container=True, environ={"CC": "from-the-shell"})


@pytest.fixture
def load(tmp_path):
    def cells(chips, keys=""):
        text = f"axes.tier = {chips!r}\n[suite.s]\nover = 'tier'\nrun = './t'\n{keys}"
        return load_matrix(tmp_path / "matrix.toml", text).cells

    return cells


@pytest.mark.parametrize(
    ("value", "flag"),
    [
        ("rva23", "rva23+vlen128"),
        ("RVA23 + VLEN512", "rva23+vlen512"),
        ("Neoverse-V2", "neoverse-v2"),
        ("a64fx+page64k+no-atomics+no-LSE", "a64fx+no-lse+page64k"),
        ("rva23+strict-align+vlen256+no-v", "rva23+vlen256+no-rvv+strict-align"),
    ],
)
def test_a_chip_has_one_spelling(value, flag):
    assert isa.find_chip(value).flag == flag


@pytest.mark.parametrize(
    ("chips", "keys", "words"),
    [
        (["rva23+vlen2048"], "", "rva23+vlen1024"),
        (["rva23+vlen128+vlen256"], "", "give one vector length"),
        (["rv64gc+vlen128"], "", "does not take +vlen128"),
        (["rv64gc+strict-align"], "", "remove +strict-align"),
        (["rva23+page64k"], "", "does not take +page64k"),
        (["a64fx+page16k+page64k"], "", "two sizes of page"),
        (["neoverse-n1+no-sve"], "", "has no SVE to take away"),
        (["neoverse-n1+no-neon"], "", "does not take +no-neon"),
        (["neoverse-n1+no-dotprd"], "", "no-dotprod"),
        (["neoverse-v2+no-sve"], "witness = 'SVE2'", "cannot execute SVE2"),
        (["graviton3"], "", "did you mean neoverse-v1"),
        (["neoverse-n1"], "witness = 'SVE'", "neoverse-n1 cannot execute SVE"),
        (["a64fx"], "witness = 'UMMLA'", "a64fx cannot execute UMMLA"),
        (["neoverse-v2"], "witness = 'AVX2'", "AVX2 belongs to x86-64"),
        (["hsw"], "witness = 'vfmacc.vf'", "belongs to RISC-V"),
        (["neoverse-v2"], "sysroot = ['python3:arm64']", "no architecture after it"),
        (["neoverse-v2"], "apt = ['libz-dev:{cpu}']", "is not a package name"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(load, chips, keys, words):
    with pytest.raises(UsageError) as refusal:
        load(chips, keys)
    assert words in f"{refusal.value.cause} {refusal.value.hint}"


def test_each_architecture_has_one_build_with_its_own_packages(load):
    cells = load(["hsw", "skx", "neoverse-n1", "a64fx", "rva23"], "apt = ['libz-dev:{arch}']\nbuild = 'make'")
    plans = [plan_cell(cell, SITE) for cell in cells]
    assert [plan.image.apt[0][9:] for plan in plans] == ["amd64", "amd64", "arm64", "arm64", "riscv64"]
    assert len({(plan.image, repr(plan.build)) for plan in plans}) == 3
    assert [plan.build.env.get("CC") for plan in plans[1::2]] == [None, "aarch64-linux-gnu-gcc"]


@pytest.mark.parametrize(
    ("keys", "compiler"), [("build_env.CC = 'clang'", "clang"), ("pass_env = 'CC'", None)]
)
def test_the_users_compiler_wins(load, keys, compiler):
    (cell,) = load(["neoverse-v2"], f"build = 'make'\n{keys}")
    assert plan_cell(cell, SITE).build.env.get("CC") == compiler


def test_a_sysroot_is_installed_on_x86_and_needs_no_compiler_elsewhere(load):
    native, foreign = (plan_cell(cell, SITE) for cell in load(["hsw", "sme2"], "sysroot = 'python3'"))
    assert (native.image.apt, native.image.layers) == (("python3",), ())
    assert foreign.image.apt == ()
    assert [layer.title for layer in foreign.image.layers] == ["unpacking python3 for AArch64"]


def test_a_suite_for_x86_alone_gets_nothing_added(load):
    (cell,) = load(["hsw"], "apt = ['make']\nbuild = 'make'")
    plan = plan_cell(cell, SITE)
    assert (plan.image.layers, plan.image.apt, plan.build.command) == ((), ("make",), "make")


def test_an_x86_emulator_cannot_be_an_arm_chip(load):
    (cell,) = load(["neoverse-v2"], "engine = 'bochs'")
    with pytest.raises(UnavailableError, match="cannot emulate neoverse-v2"):
        plan_cell(cell, SITE)


@pytest.mark.parametrize("keys", ["apt = ['libz-dev:{arch}']", "sysroot = ['libz-dev']"])
def test_packages_that_debian_lacks_need_another_image(load, keys):
    (cell,) = load(["la464"], keys)
    with pytest.raises(UnavailableError, match="only compilers for LoongArch, so it lacks libz-dev"):
        plan_cell(cell, SITE)
    (cell,) = load(["la464"], f"{keys}\nimage = 'debian:sid'")
    assert plan_cell(cell, SITE).image.base == "debian:sid"


def test_a_failed_decoder_is_our_fault_and_never_an_empty_scan():
    region = Region(data=bytes.fromhex("0000a004"), address=0, bitness=64, linked=True)
    with pytest.raises(BrokenError, match="not found"):
        isa.architectures()["arm64"].vector_instructions([region], lambda *_: "sh: launch: not found\n")


ARM_ADD, ARM_RET, ARM_FMOPA, NO_INSTRUCTION = "0000a004", "c0035fd6", "00008080", "ffffff25"
ARM_CRC, ARM_CSEL = "005cc09a", "0000819a"
RVV_HALVES, RVV_WORDS, RVV_FADD, SHORT_RET = "577082cc", "577002cd", "57148402", "8280"


@pytest.mark.parametrize(
    ("name", "code", "functions", "expected"),
    [
        ("arm64", [ARM_ADD, ARM_RET], {}, {0: ("SVE",)}),
        # Constants follow the return, or hold a word that is no instruction.
        ("arm64", [ARM_RET, ARM_ADD], {0: 8}, {}),
        ("arm64", [ARM_ADD, NO_INSTRUCTION, ARM_RET], {}, {}),
        ("arm64", [ARM_ADD, NO_INSTRUCTION, ARM_RET], {0: 12}, {0: ("SVE",)}),
        ("arm64", [ARM_CRC, ARM_CSEL, ARM_RET], {}, {0: ("CRC32",)}),
        ("arm64", [ARM_FMOPA, ARM_ADD, ARM_RET], {0: 12}, {0: ("SME",), 4: ("SSVE",)}),
        (
            "riscv64",
            [SHORT_RET, RVV_HALVES, RVV_FADD, RVV_WORDS, RVV_FADD, SHORT_RET],
            {},
            {2: ("RVV_CONFIG",), 6: ("RVV", "ZVFH"), 10: ("RVV_CONFIG",), 14: ("RVV",)},
        ),
    ],
)
def test_a_scan_tells_code_from_constants(machine_of, name, code, functions, expected):
    data = bytes.fromhex("".join(code))
    region = Region(data=data, address=0, bitness=64, linked=True, functions=functions)
    (found,) = isa.architectures()[name].vector_instructions([region], machine_of(name).ask)
    assert found.instructions == expected
