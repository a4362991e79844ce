"""Arm and RISC-V cells from end to end: with real cross compilers and QEMU. One run serves all."""

import json

import pytest

from tests.cross.conftest import PROGRAMS

MATRIX = """
[axes]
tier = ["neoverse-n1", "neoverse-v2", "a64fx", "sme2", "rv64gc", "rva23", "rva23+vlen256"]

[defaults]
inputs = ["*.c"]
build = '''
$CC -O1 -g kernels.c -o kernels
$CC -O2 copy.c -o copy
$CC -O2 -static copy.c -o copy-static
$CC -O2 -static -s copy.c -o copy-stripped
$CC -O1 counted.c -o counted
echo "$MATRIX_ARCH" >built-for
cp /usr/bin/true native
cp kernels foreign
printf '(' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
'''

[suite.width]
over = "tier"
run = 'test "$(cat built-for)" = "$MATRIX_ARCH" && ./kernels add'
exclude = "tier=sme2"
when."tier=neoverse-v2".witness = ["SVE in add_one >= 3", "ST1W", "SVE2 == 0"]
when."tier=a64fx".witness = ["SVE"]
when."tier=neoverse-n1".witness = ["NEON"]
when."tier=rva23*".witness = ["RVV in add_one", "VADD.VI"]

[suite.sme]
over = "tier"
only = "tier=sme2"
run = "./kernels sme"
witness = ["SME in outer_product", "FMOPA", "SSVE", "SVE == 0"]

[suite.pipeline]
over = "tier"
only = ["tier=neoverse-n1", "tier=sme2"]
run = "./kernels add 2>/dev/null | cat"
witness = []

[suite.length]
over = "tier"
only = ["tier=neoverse-v2", "tier=rva23+vlen256"]
run = "./kernels length"
when."tier=neoverse-v2".witness = ["SVE"]
when."tier=rva23+vlen256".witness = ["RVV"]

[suite.memcpy]
over = "tier"
only = "tier=neoverse-v2"
run = "./copy && ./copy-static && ./copy-stripped"
witness = ["SVE", "NEON"]

[suite.libc]
over = "tier"
only = "tier=neoverse-v2"
run = "./copy"
code = "/usr/**/libc.so.6"
witness = ["SVE", "NEON"]

[suite.lanes]
over = "tier"
only = "tier=rva23"
run = "./kernels lanes"
witness = "RVV"

[suite.crash]
over = "tier"
only = "tier=neoverse-v2"
run = "./kernels null"
witness = "SVE"

[suite.killed]
over = "tier"
only = "tier=neoverse-v2"
run = "./counted kill || true; ./counted"
witness = ["SDOT >= 1000", "SVE2 == 0"]

[suite.native]
over = "tier"
only = "tier=neoverse-v2"
run = "./kernels add && ./native"
witness = "SVE"

[suite.foreign]
over = "tier"
only = "tier=neoverse-v2"
run = "./kernels add && ./foreign | cat"
witness = "SVE"

[suite.own-qemu]
over = "tier"
only = "tier=neoverse-v2"
run = 'cp native "$TMPDIR/qemu-aarch64" && "$TMPDIR/qemu-aarch64" ./kernels sme && ./kernels add'
witness = "SVE"

[suite.piped-crash]
over = "tier"
only = "tier=neoverse-v2"
run = "./kernels add && ./kernels null | tee log"
witness = "SVE"

[suite.nothing]
over = "tier"
only = "tier=neoverse-v2"
run = "ls"
witness = []

[suite.cover]
over = "tier"
only = "tier=neoverse-v2"
run = "./kernels add"
witness = "SVE"
must_cover = "kernels"
must_run = "*"
artifacts = "kernels"
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for source in PROGRAMS.iterdir():
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def evidence(project, slug):
    (found,) = project.record(slug)["evidence"]
    return found


@pytest.mark.parametrize(
    ("narrow", "wide"), [("neoverse-v2", "a64fx"), ("rva23+vlen128", "rva23+vlen256")], ids=["arm", "riscv"]
)
def test_a_kernel_that_assumes_128_bits_fails_only_on_wider_vectors(project, narrow, wide):
    assert project.verdict(f"width-{narrow}")[0] == "passed"
    assert project.verdict(f"width-{wide}")[0] == "failed"
    assert evidence(project, f"width-{wide}")["verdict"] == "passed"


def test_an_sme_kernel_is_proven(project):
    assert project.verdict("sme-sme2")[0] == "passed"
    assert evidence(project, "sme-sme2")["witnesses"].items() >= {"FMOPA": 1, "SVE": 0}.items()


@pytest.mark.parametrize(
    ("slug", "words"),
    [
        ("width-neoverse-n1", "illegal instruction PTRUE in add_one"),
        ("pipeline-neoverse-n1", "it needs SVE, which neoverse-n1 (Neoverse N1) lacks"),
        ("pipeline-sme2", "illegal instruction PTRUE in add_one"),
        ("width-rv64gc", "illegal instruction VSETVLI in add_one"),
        ("crash-neoverse-v2", "segmentation fault at LD1W in add_one"),
        ("crash-neoverse-v2", "kernels.c:"),
        ("piped-crash-neoverse-v2", "kernels crashed, and it was started by"),
    ],
)
def test_a_crash_fails_with_its_instruction_and_function(project, slug, words):
    verdict, reason = project.verdict(slug)
    assert verdict == "failed"
    assert words in reason


@pytest.mark.parametrize("chip", ["neoverse-v2", "rva23+vlen256"])
def test_reading_the_vector_length_proves_no_kernel(project, chip):
    assert project.log(f"length-{chip}").endswith({"neoverse-v2": "16\n", "rva23+vlen256": "32\n"}[chip])
    assert project.verdict(f"length-{chip}")[0] == "unproven"


def test_the_c_librarys_own_vector_code_is_no_evidence_however_it_is_linked(project):
    assert project.verdict("memcpy-neoverse-v2")[0] == "unproven"
    assert evidence(project, "memcpy-neoverse-v2")["witnesses"] == {"SVE": 0, "NEON": 0}
    assert project.verdict("libc-neoverse-v2")[0] == "passed"


def test_agnostic_tails_and_masked_lanes_are_filled_with_ones(project):
    assert project.log("lanes-rva23+vlen128").endswith("1 -1 -1 -1\n")


def test_after_a_sigkill_counts_are_lower_bounds(project):
    # The work of the process that was killed under a shell is left out, so only the second one counts.
    assert evidence(project, "killed-neoverse-v2")["witnesses"] == {"SDOT": 1000, "SVE2": 0}
    assert project.verdict("killed-neoverse-v2")[0] == "unproven"


@pytest.mark.parametrize(
    ("suite", "expected", "words"),
    [
        ("native", "unproven", "native is built for x86-64, so it ran natively"),
        ("foreign", "failed", "foreign is built for 32-bit Arm, but neoverse-v2"),
        ("own-qemu", "unproven", "`run` started its own emulator"),
        ("nothing", "unproven", "no AArch64 program ran"),
    ],
)
def test_a_program_of_another_architecture_is_never_green(project, suite, expected, words):
    verdict, reason = project.verdict(f"{suite}-neoverse-v2")
    assert verdict == expected
    assert words in reason


def test_the_gate_and_coverage_name_the_kernel_that_never_ran(project):
    assert project.verdict("cover-neoverse-v2")[0] == "passed"
    assert "never_called" in project.call("gate", expect=1)
    kernels = json.loads(project.call("coverage", "cover", "--json", expect=0))
    ran_in = {kernel["function"]: kernel["ran_in"] for kernel in kernels}
    assert (
        ran_in.items() >= {"add_one": ["cover(neoverse-v2)"], "never_called": [], "outer_product": []}.items()
    )


def test_scan_advises_a_chip_for_each_kind_of_kernel(project):
    (program,) = (project.results / "cells/cover-neoverse-v2").rglob("kernels")
    said = project.call("scan", program, expect=0)
    assert all(word in said for word in ("SVE", "SME", "sme2"))
