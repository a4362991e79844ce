"""Which kernels count as having run, with real binaries on the translator. One run serves every test."""

import json

import pytest

KERNELS = """\
#include <immintrin.h>
#define WIDE __attribute__((target("avx512f"), noipa))
WIDE static void same(int *p) { _mm512_storeu_si512(p, _mm512_set1_epi32(p[STRIDE])); }
void NAME(int *p, int is_wanted) { if (is_wanted) same(p); }
#if STRIDE == 1
WIDE void with_tail(int *p, int n) {
  if (n >= 16)
    _mm512_storeu_si512(p, _mm512_add_epi32(_mm512_loadu_si512(p), _mm512_loadu_si512(p + 16)));
  if (n % 16)
    _mm512_mask_storeu_epi32(p, n, _mm512_slli_epi32(_mm512_loadu_si512(p), 3));
}
WIDE void returns_early(int *p, int n) {
  asm volatile("vpxor %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
  if (n) _mm512_storeu_si512(p, _mm512_set1_epi32(n));
}
void only_baseline(__m128i *p) { p[0] = _mm_add_epi32(p[1], p[2]); }
#endif
"""
TEST = """
void first(int *, int), second(int *, int), with_tail(int *, int), returns_early(int *, int);
int main(void) { int p[64] = {0}; first(p, 1); second(p, 0); with_tail(p, 16); returns_early(p, 0); }
"""
AMD = """
__attribute__((noipa)) void fma4(void) { asm volatile("vfmaddps %xmm0, %xmm1, %xmm2, %xmm3"); }
int main(void) { asm volatile("vpaddd %ymm0, %ymm0, %ymm0"); if (__builtin_cpu_supports("fma4")) fma4(); }
"""
BUILD = """
gcc -O2 -g -fPIC -c k.c -DNAME=first -DSTRIDE=1 -o a.o
gcc -O2 -g -fPIC -c k.c -DNAME=second -DSTRIDE=2 -o b.o
gcc -shared a.o b.o -Wl,-soname,libk.so.1 -o libk.so.1; ln -s libk.so.1 libk.so; ar rcs libk.a a.o b.o
gcc t.c libk.so -o dynamic; gcc t.c libk.a -o linked; gcc -static t.c libk.a -o static; gcc -O1 amd.c -o amd
mkdir stripped linked_debug; strip libk.so.1 -o stripped/libk.so.1
objcopy --only-keep-debug libk.so.1 linked_debug/k.debug
objcopy --strip-all --add-gnu-debuglink=linked_debug/k.debug libk.so.1 linked_debug/libk.so.1
head -c 3000 libk.so.1 >cut.so
"""
DYNAMIC = "LD_LIBRARY_PATH=. ./dynamic"
#: Suite -> its command, and its must_cover.
SUITES = {
    "shared": (DYNAMIC, "libk.so*"),
    "copy": ("LD_LIBRARY_PATH=stripped ./dynamic", "libk.so"),
    "archive": ("./linked", "libk.a"),
    "static": ("./static", "static"),
    "installed": ("cp libk.so.1 /tmp && LD_LIBRARY_PATH=/tmp ./dynamic", "/tmp/libk.so.?"),
    "debug_link": ("LD_LIBRARY_PATH=linked_debug ./dynamic", "linked_debug/libk.so.1"),
    "unloaded": ("./linked", "linked_debug/libk.so.1"),
    "nameless": ("LD_LIBRARY_PATH=stripped ./dynamic", "stripped/libk.so.1"),
    "amd": ("./amd", "amd"),
    "cut": (DYNAMIC, "cut.so"),
    "renamed": (DYNAMIC, "libk.so"),
    "baseline": (DYNAMIC, "libk.so"),
    "sibling": (DYNAMIC, "libk.so"),
}
NO_KERNELS = {"renamed": ["with_tial"], "baseline": ["only_baseline"], "sibling": ["with_tail", "with_tails"]}
TWINS = ["same [AVX512F] #1", "same [AVX512F] #2"]


@pytest.fixture(scope="module")
def project(shared_docker_project):
    project = shared_docker_project
    for name, text in {"k.c": KERNELS, "t.c": TEST, "amd.c": AMD}.items():
        project.write(name, text)
    suites = [
        f"[suite.{suite}]\nover = 'tier'\nrun = '{run}'\nmust_cover = '{file}'\n"
        + (f"must_run = {['*', *NO_KERNELS[suite]]}\n" if suite in NO_KERNELS else "")
        for suite, (run, file) in SUITES.items()
    ]
    project.matrix(
        "axes.tier = ['skx']\n[defaults]\napt = ['gcc', 'libc6-dev']\nwitness = 'AVX2'\nmust_run = '*'\n"
        f"build = '''{BUILD}'''\n{''.join(suites)}"
    )
    project.run(expect=1)
    return project


@pytest.fixture(scope="module")
def rows(project):
    return json.loads(project.call("coverage", "--json", expect=0))


@pytest.fixture(scope="module")
def uncovered(project):
    return json.loads(project.call("gate", "--json", expect=1))["uncovered"]


@pytest.mark.parametrize("suite", ["shared", "copy", "archive", "static", "installed", "debug_link"])
def test_a_kernel_runs_only_by_its_own_instructions_of_its_highest_set(project, rows, uncovered, suite):
    assert project.verdict(f"{suite}-skx")[0] == "passed"
    assert uncovered[suite] == ["returns_early", TWINS[1]]
    ran = {row["function"]: row["share"] for row in rows if row["suite"] == suite and row["ran_in"]}
    assert ran.keys() == {TWINS[0], "with_tail"}
    assert 0 < ran["with_tail"] < ran[TWINS[0]] == 1


def test_a_library_that_was_never_loaded_is_uncovered_and_still_has_its_names(project, uncovered):
    assert project.verdict("unloaded-skx")[0] == "passed"
    assert {"AVX512F", "with_tail", *TWINS} <= set(uncovered["unloaded"])


def test_a_stripped_kernel_is_named_by_its_place(project, uncovered):
    assert "stripped/libk.so.1 is stripped, so 2 of its 4 kernels have no name" in " ".join(
        project.call("gate", expect=1).split()
    )
    assert "\n  +0x" in project.call("coverage", "nameless", expect=0)
    assert [name.partition("0x")[0] for name in uncovered["nameless"]] == ["libk.so.1+", "returns_early"]


def test_a_set_that_no_chip_has_blocks(project, uncovered):
    assert uncovered["amd"] == ["FMA4", "fma4"]
    assert "no tier that proofmatrix knows can execute FMA4" in project.call("gate", expect=1)


def test_what_would_ask_for_nothing_fails_the_cell(project):
    verdict, reason = project.verdict("cut-skx")
    assert (verdict, reason.startswith("must_cover: cut.so: cut short or damaged")) == ("failed", True)
    hint = "must_run: 'with_tial' matches no kernel of libk.so\nhint: did you mean with_tail?"
    hint += "\nhint: if the compiler inlined the kernel into its caller, build with -g, "
    hint += "or mark it #[inline(never)] in Rust, or __attribute__((noinline)) in C and C++"
    hint += "\nhint: if nothing can call the kernel, the compiler has discarded it, so check your dispatcher"
    assert project.verdict("renamed-skx") == ("failed", hint)


def test_a_kernel_that_is_already_named_is_not_offered_in_place_of_a_lost_one(project):
    verdict, reason = project.verdict("sibling-skx")
    assert (verdict, "did you mean with_tail" in reason) == ("failed", False)


def test_a_name_that_matches_nothing_does_not_hide_what_the_cell_ran(rows):
    (row,) = (row for row in rows if (row["suite"], row["function"]) == ("renamed", "with_tail"))
    assert (row["ran_in"], row["passed_in"]) == (["renamed(skx)"], [])


def test_a_named_function_of_baseline_instructions_is_not_said_to_be_missing(project):
    verdict, reason = project.verdict("baseline-skx")
    assert verdict == "failed"
    assert "only_baseline is there, but it is no kernel" in reason
    assert reason.endswith('give its chip the witness "SSE2 in only_baseline"')


def test_a_set_is_asked_of_a_chip_that_can_run_the_kernel_that_holds_it(project):
    features = project.record("unloaded-skx")["evidence"][0]["coverage"]["features"]
    required = [each for each in features if each.get("required")]
    assert [each["could_run_at"] for each in required if each["name"] == "AVX2"] == [["skx"]]


def test_the_record_says_how_much_of_each_kernel_ran(project):
    units = project.record("shared-skx")["evidence"][0]["coverage"]["units"]
    shares = {unit["name"]: unit.get("share") for unit in units}
    assert shares["returns_early"] is None
    assert 0 < shares["with_tail"] < shares[TWINS[0]] == 1


@pytest.mark.parametrize("suite", ["shared", "debug_link"])
def test_the_lines_show_the_untested_tail(project, tmp_path, suite):
    project.call("coverage", suite, "--lcov", tmp_path / "k.info", expect=0)
    lines = (tmp_path / "k.info").read_text().splitlines()
    assert [line for line in lines if line.startswith("SF:")] == [f"SF:{project.root / 'k.c'}"]
    assert {"DA:8,1", "DA:10,0"} <= set(lines)


def test_the_binaries_do_not_stay_in_the_results(project):
    kept = [path for path in project.results.rglob("*") if path.is_file()]
    assert [path for path in kept if path.read_bytes().startswith(b"\x7fELF")] == []
