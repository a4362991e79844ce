"""Tier cells from end to end: the real engine, compiler, emulator and libraries."""

import base64
import json
import shutil

import pytest
from lxml import etree

from tests.support import REPOSITORY

KERNELS = {"AMX_INT8", "AVX_VNNI_INT8", "AVX_NE_CONVERT"}
BOCHS = "engine = 'bochs'"
LIBRARY = "cd /usr/lib/python3/*/onnxruntime/capi; set -- *pybind11_state*.so; echo $1; base64 -w4000 $1"
PROGRAM = r"""
#include <immintrin.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((target("amx-tile,amx-int8"))) static int amx(void) {
  unsigned char config[64] = {1};
  for (int tile = 0; tile < 3; tile++) config[16 + 2 * tile] = 64, config[48 + tile] = 16;
  if (syscall(SYS_arch_prctl, 0x1023, 18)) return 1;
  __asm__ volatile("ldtilecfg %0" ::"m"(config));
  _tile_dpbusd(0, 1, 2);
  return 0;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "amx")) return amx();
  if (!strcmp(argv[1], "avx512")) __asm__ volatile("vpternlogd $0, %zmm0, %zmm0, %zmm0");
  if (!strcmp(argv[1], "libc")) {
    static char from[99999], to[99999];
    volatile size_t size = sizeof from - 1;
    memcpy(to, memset(from, 'x', size), size);
    printf("%zu %zu %f ", strlen(to), strspn(to, argv[1]), size / 3.0);
  }
  puts("done");
}
"""


def one_cell(project, chip, run, keys=""):
    project.write("t.c", PROGRAM)
    project.matrix(
        f"axes.tier = ['{chip}']\n[suite.s]\nover = 'tier'\napt = ['gcc', 'libc6-dev']\n"
        f"build = 'gcc -O1 t.c -o t'\nrun = '{run}'\n{keys}"
    )


def test_amx_code_that_is_never_reached_is_unproven(tier_project):
    one_cell(tier_project, "spr", "./t scalar", "witness = 'AMX_INT8'")
    tier_project.run(expect=1)
    assert tier_project.log("s-spr") == "done\n"
    assert tier_project.junit()["s(spr)"].items() >= {"verdict": "unproven", "witness.AMX_INT8": "0"}.items()


def test_with_no_witness_key_the_cell_lists_what_ran(tier_project):
    one_cell(tier_project, "spr", "./t amx")
    tier_project.run(expect=1)
    verdict, reason = tier_project.verdict("s-spr")
    assert verdict == "unproven"
    assert "TDPBUSD" in reason


def test_on_bochs_an_illegal_instruction_fails_by_its_mnemonic(tier_project):
    one_cell(tier_project, "hsw", "./t avx512 2>/dev/null | cat", f"witness = []\n{BOCHS}")
    tier_project.run(expect=1)
    verdict, reason = tier_project.verdict("s-hsw")
    assert verdict == "failed"
    assert "VPTERNLOGD" in reason


@pytest.mark.parametrize(("chip", "witness"), [("nhm", "SSE42"), ("hsw", "AVX2"), ("skx", "AVX512F")])
def test_on_bochs_the_c_library_is_no_witness(tier_project, chip, witness):
    one_cell(tier_project, chip, "./t libc", f"witness = '{witness}'\n{BOCHS}")
    tier_project.run(expect=1)
    (evidence,) = tier_project.record(f"s-{chip}")["evidence"]
    assert evidence["verdict"] == "unproven"
    ran = {each["name"] for each in evidence["coverage"]["features"] if each.get("ran_at")}
    assert ran <= {"SSE", "SSE2"}


@pytest.mark.parametrize("emulator", ["translator", "bochs"])
def test_openssl_does_not_pass_for_the_kernel_unless_the_suite_asks_for_it(tier_project, emulator):
    tier_project.write("t.py", "import hashlib; hashlib.sha512(bytes(9999)).digest()")
    tier_project.matrix(f"""
        axes.tier = "hsw"
        suite.masked = {{}}
        suite.asked.env.OPENSSL_ia32cap = "~0:~0:~0:~0:~0"
        [defaults]
        engine = "{emulator}"
        over = "tier"
        apt = ["python3-onnxruntime", "python3-pytest"]
        run = "python3 -S t.py"
        witness = "AVX2"
    """)
    tier_project.run(expect=1)
    assert [tier_project.verdict(f"{suite}-hsw")[0] for suite in ("masked", "asked")] == [
        "unproven",
        "passed",
    ]


def test_on_bochs_a_suites_own_tunables_stand_and_the_evidence_says_so(tier_project):
    one_cell(tier_project, "hsw", "./t libc", f"witness = 'AVX2'\nenv.GLIBC_TUNABLES = ''\n{BOCHS}")
    assert "the suite's own GLIBC_TUNABLES" in tier_project.run()


def test_on_bochs_a_driver_that_drops_our_tunables_does_not_let_libc_pass(tier_project):
    one_cell(tier_project, "hsw", "env -u GLIBC_TUNABLES ./t libc", f"witness = 'AVX2'\n{BOCHS}")
    tier_project.run(expect=1)
    verdict, reason = tier_project.verdict("s-hsw")
    assert verdict == "unproven"
    assert reason.startswith("the command exited with 0, but t started without GLIBC_TUNABLES")


def test_a_native_driver_adds_up_its_launches_and_records_what_must_be_covered(tier_project):
    run = 'ln -s t link; env -i "$MATRIX_LAUNCHER" ./t amx & "$MATRIX_LAUNCHER" ./t amx; wait'
    one_cell(tier_project, "spr", run, "wrap = false\nwitness = 'TDPBUSD'\nmust_cover = 'link'")
    tier_project.run()
    (evidence,) = tier_project.record("s-spr")["evidence"]
    assert evidence["witnesses"] == {"TDPBUSD": 2}
    assert "glibc_tunables" not in evidence["facts"]
    required = {each["name"] for each in evidence["coverage"]["features"] if each.get("required")}
    assert required == {"AMX_INT8", "AMX_TILE", "AVX512F"}


@pytest.mark.parametrize(
    ("run", "keys", "verdict", "words"),
    [
        ("./t scalar", "wrap = false", "unproven", "$MATRIX_LAUNCHER"),
        ("./t scalar", "must_cover = 't.c'", "failed", "'t.c' matches no binary"),
        (
            "dd if=/dev/zero of=/dev/null bs=400M count=1",
            f"guest_memory = '256M'\n{BOCHS}",
            "error",
            "guest_memory",
        ),
    ],
)
def test_what_keeps_a_cell_that_asks_no_evidence_from_passing(tier_project, run, keys, verdict, words):
    one_cell(tier_project, "hsw", run, f"witness = []\n{keys}")
    tier_project.run(expect=3 if verdict == "error" else 1)
    assert tier_project.verdict("s-hsw")[0] == verdict
    assert words in tier_project.verdict("s-hsw")[1]


def test_run_and_learn_end_green(tier_project):
    one_cell(tier_project, "spr", "./t amx", "# the end")
    assert "no fresh record" in tier_project.call("learn", expect=1)
    tier_project.run(expect=1)
    assert '+when."tier=spr".witness = ["AMX_INT8 in amx"]' in tier_project.call("learn", "s", expect=0)
    assert tier_project.verdict("s-spr")[0] == "passed"
    assert "# the end" in (tier_project.root / "matrix.toml").read_text()


@pytest.fixture
def examples(tier_project):
    shutil.copytree(REPOSITORY / "examples", tier_project.root / "examples")
    shutil.copy(REPOSITORY / "matrix.toml", tier_project.root)
    return tier_project


def test_the_projects_own_tiers_pass_into_one_report(examples, engine):
    examples.nox("-s", "tier(spr)")
    image = examples.record("onnxruntime-spr")["facts"]["image_id"]
    name, _, encoded = engine.containers.run(image, ["sh", "-c", LIBRARY], remove=True).partition(b"\n")
    library = examples.root.with_name(name.decode())
    library.write_bytes(base64.b64decode(encoded))

    def never_executed():
        return set(json.loads(examples.call("scan", "--json", library, expect=0))["never_executed"])

    assert never_executed() & KERNELS == {"AVX_VNNI_INT8", "AVX_NE_CONVERT"}
    examples.nox("-s", "tier(srf)", "tier(skx)", "tier(hsw)")
    assert not never_executed() & KERNELS
    cells = examples.junit()
    assert [cell["verdict"] for cell in cells.values()] == ["passed"] * 10
    assert {cell["engine"] for cell in cells.values()} == {"translator"}
    assert int(cells["onnxruntime(spr)"]["witness.TDPBUSD"]) > 0
    assert int(cells["int8-gemm(spr)"]["witness.TDPBUSD in jit_avx512_core_amx_gemm_kern*"]) > 0


def test_onednn_held_to_avx2_passes_every_case_and_is_unproven(examples):
    with (examples.root / "matrix.toml").open("a") as matrix:
        matrix.write("""
            [suite.int8-gemm.when."int8-gemm(spr)".env]
            ONEDNN_MAX_CPU_ISA = "AVX2"
            GTEST_FILTER = "*.7bit_*"
        """)
    examples.nox("-s", "int8-gemm(spr)", expect=1)
    record = examples.record("int8-gemm-spr")
    assert record["verdict"] == "unproven"
    assert {case["status"] for case in record["cases"]} == {"passed"}
    (failure,) = etree.parse(examples.results / "junit.xml").iter("failure")
    assert failure.getparent().get("name") == "evidence"
