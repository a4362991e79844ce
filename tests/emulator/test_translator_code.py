"""What the translator says in code.tsv: where each instruction lies, who reached it, and what crashed."""

import signal

import pytest

CRASHES = "/usr/local/bin/crashes"
GOOGLETEST = """
#include <gtest/gtest.h>
TEST(Kernels, First) { asm volatile("vpabsq %zmm1, %zmm2"); }
TEST(Kernels, Second) { asm volatile("vpavgb %zmm1, %zmm2, %zmm3"); }
struct Last { ~Last() { asm volatile("vpavgw %zmm1, %zmm2, %zmm3"); } } last;
"""
PYTEST = """
import ctypes, mmap, subprocess, sys

def run(code):
    page = mmap.mmap(-1, 4096, prot=7)
    page.write(bytes.fromhex(code + "c3"))
    ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()

def test_first():
    run("62f2fd481fd1")  # vpabsq

def test_in_a_child():
    subprocess.run([sys.executable, __file__], env={}, check=True)

if __name__ == "__main__":
    run("62f16d48e0d9")  # vpavgb
"""


def sites_of(run, *mnemonics):
    return {site.mnemonic: site for site in run.rows("site") if site.mnemonic in mnemonics}


def test_sites_and_totals_are_exact_for_a_program_that_is_deleted_at_once(translator):
    run = translator(
        "gcc -nostdlib -static -o exact /usr/local/bin/exact.s && on skx sh -c './exact 1 2; rm exact'"
    )
    path = f"{run.folder}/exact"
    sites = [(one.offset, one.sets, one.count, one.process) for one in run.rows("site") if one.file == path]
    places = {"1005": "AVX", "1009": "AVX2", "100d": "AVX512F_512", "1013": "AVX512F_256"}
    assert sites == [(offset, sets, "100000", "./exact 1 2") for offset, sets in places.items()]
    totals = run.rows("total")
    assert sum(int(one.count) for one in totals if one.file == path) == 600_004
    assert sum(int(one.count) for one in totals) == run.counts()["*total"]
    (kept,) = (one.kept for one in run.rows("file") if one.path == path)
    assert translator(f"grep -c _start {run.folder}/{kept}").stdout == b"1\n"


def test_scalar_instructions_above_the_baseline_have_sites(translator):
    source = (
        'int main() { asm("popcnt %eax, %eax; pdep %eax, %eax, %eax; adcx %eax, %eax; xorps %xmm0, %xmm0"); }'
    )
    run = translator("gcc -o made made.c && on spr ./made", {"made.c": source})
    found = {one.mnemonic for one in run.rows("site") if one.file.endswith("/made")}
    assert found == {"POPCNT", "PDEP", "ADCX", "XORPS"}


def test_generated_code_is_named_by_the_perf_map(translator):
    run = translator("on spr generated named")
    (site,) = (one for one in run.rows("site") if one.file == "<generated>")
    (name,) = run.rows("name")
    assert (site.mnemonic, site.count, site.offset, name.name) == (
        "VPADDQ",
        "1000",
        name.address,
        "made_at_run_time",
    )


def test_a_site_names_the_googletest_test_that_first_reached_it(translator_with):
    shell = translator_with("g++", "make", "libdnnl-dev", "libgtest-dev")
    run = shell(
        "g++ -o made made.cc -lgtest_main -lgtest && on spr ./made --gtest_color=yes", {"made.cc": GOOGLETEST}
    )
    tests = {name: site.test for name, site in sites_of(run, "VPABSQ", "VPAVGB", "VPAVGW").items()}
    assert tests == {"VPABSQ": "Kernels.First", "VPAVGB": "Kernels.Second", "VPAVGW": "-1"}


def test_a_site_names_the_pytest_test_that_first_reached_it(translator_with):
    shell = translator_with("python3-onnxruntime", "python3-pytest")
    run = shell("on spr python3 -m pytest -q", {"test_it.py": PYTEST})
    assert run.status == 0, run.stdout
    tests = {name: site.test for name, site in sites_of(run, "VPABSQ", "VPAVGB").items()}
    assert tests == {"VPABSQ": "test_it.py::test_first", "VPAVGB": "test_it.py::test_in_a_child"}


@pytest.mark.parametrize(
    ("case", "number", "mnemonic", "alignment", "address"),
    [
        ("null", signal.SIGSEGV, "ADD", 0, 24),
        ("misaligned-sse", signal.SIGSEGV, "ADDPS", 16, 4),
        ("misaligned-avx", signal.SIGSEGV, "VMOVDQA", 32, 16),
        ("misaligned-avx512", signal.SIGSEGV, "VMOVAPS", 64, 32),
        ("illegal", signal.SIGILL, "VPDPBSSD", 0, 0),
        ("handler-exits", signal.SIGILL, "VPDPBSSD", 0, 0),
        ("handler-aborts", signal.SIGILL, "VPDPBSSD", 0, 0),
    ],
)
def test_a_crash_is_explained_even_if_the_command_hides_it(
    translator, case, number, mnemonic, alignment, address
):
    run = translator(f"on spr sh -c 'crashes {case}; true'")
    (crash,) = run.rows("crash")
    assert (crash.process, crash.file, crash.mnemonic) == (f"crashes {case}", CRASHES, mnemonic)
    assert (int(crash.signal), int(crash.alignment), int(crash.address, 16) % 64) == (
        number,
        alignment,
        address,
    )
    in_file = translator(
        f"od -An -tx1 -j 0x{crash.offset} -N {len(crash.bytes) // 2} {CRASHES} | tr -d ' \n'"
    )
    assert in_file.stdout.decode() == crash.bytes
    assert (run.file("sde-error.txt") is not None) == (number == signal.SIGILL)


def test_a_jump_to_nowhere_has_an_address_and_no_file(translator):
    (crash,) = translator("on spr crashes wild-jump").rows("crash")
    assert (crash.file, crash.address) == ("-1", "1234")


@pytest.mark.parametrize(
    ("cases", "status"),
    [
        ("handler-succeeds", 0),
        ("forked-probe", 0),
        ("jumps-back fail", 1),
        ("steps-over fail", 1),
        ("jumps-back abort", 134),
    ],
)
def test_a_probe_that_recovers_is_no_crash_even_if_the_process_fails_later(translator, cases, status):
    run = translator(f"on spr crashes {cases}")
    assert (run.status, run.file("sde-error.txt")) == (status, None)
    aborts = [signal.SIGABRT] if cases.endswith("abort") else []
    assert [int(crash.signal) for crash in run.rows("crash")] == aborts


def test_the_slow_instructions_are_listed_hottest_first(translator):
    run = translator(
        """gcc -nostdlib -static -o exact /usr/local/bin/exact.s
        launch -skx -slow_instructions fast -- ./exact
        launch -skx -slow_instructions slow -no_fast_paths -- sh -c './exact; processes abrupt-ends'"""
    )
    assert run.file("fast") == ""
    lines = run.file("slow").splitlines()
    assert set(lines[:2]) == {"100000\tVPADDD\tAVX512F_256", "100000\tVPADDD\tAVX512F_512"}
    assert "5000\tVPABSQ\tAVX512F_512" in lines[2:]
