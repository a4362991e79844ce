"""Baseline kernels, copies and underscores, with real binaries on the translator."""

import json

import pytest

from orchestrator.axes.tier.scan.contents import contents_of

HEAD = """\
#include <immintrin.h>
#define KERNEL(name, set, type, op) \\
  __attribute__((target(set), noipa)) void name(type *p) { *p = op(p[1], p[2]); }
static int a[64] __attribute__((aligned(64)));
"""
SOURCES = {
    "baseline.c": """
        KERNEL(add_sse2, "sse2", __m128i, _mm_add_epi32) KERNEL(subSSE2, "sse2", __m128i, _mm_sub_epi32)
        KERNEL(classes, "sse2", __m128i, _mm_and_si128) KERNEL(add_avx2, "avx2", __m256i, _mm256_add_epi32)
        int main(void) { add_avx2((void *)a); subSSE2((void *)a); }""",
    "underscore.c": """
        KERNEL(__wide, "avx512f", __m512i, _mm512_add_epi32) KERNEL(__live, "avx2", __m256i, _mm256_add_epi32)
        volatile double x = 1; double sin(double);
        int main(void) { __live((void *)a); x = sin(x); }
        KERNEL(__sub_avx512, "avx512f", __m512i, _mm512_sub_epi32)""",
    "clones.c": """
        __attribute__((target_clones("default", "avx2", "avx512f"))) void scale(int *p, int n) {
          for (int i = 0; i < n; i++) p[i] = p[i] * 3 + 1;
        }
        int main(int count, char **words) { scale(a, 64 * count); }""",
    "split.c": """
        void part(__m256i *) asm("find.part.0");
        KERNEL(part, "avx2", __m256i, _mm256_add_epi32) KERNEL(find, "avx2", __m256i, _mm256_sub_epi32)
        KERNEL(dead, "avx2", __m256i, _mm256_mullo_epi32)
        int main(void) { part((void *)a); }""",
    "no_id.c": """
        KERNEL(mix, "avx2", __m256i, _mm256_add_epi32)
        int main(void) { a[8] = MARK; mix((void *)a); }""",
    "cases.c": r"""
        #include <stdio.h>
        KERNEL(good, "avx2", __m256i, _mm256_add_epi32) KERNEL(wrong, "avx2", __m256i, _mm256_sub_epi32)
        static void begin(const char *name) { printf("[ RUN      ] K.%s\n", name); fflush(stdout); }
        int main(int count, char **words) {
          begin("Good"); good((void *)a);
          begin("Wrong"); good((void *)a); wrong((void *)a);
          FILE *report = fopen("r.xml", "w");
          fprintf(report, "<testsuite><testcase classname='K' name='Good'/>");
          fprintf(report, "<testcase classname='K' name='Wrong'><%s/></testcase></testsuite>", words[1]);
        }""",
    "shared.c": """
        static const __m256i bias = {1, 2, 3, 4};
        char padding[PADDING] = {1};
        __attribute__((target("avx2"), noipa)) void mix(__m256i *p) { *p = OP(*p, bias); }
        int main(void) { mix((void *)a); }""",
}
BUILD = """
gcc -O1 baseline.c -o baseline; gcc -O1 -static underscore.c -o underscore -lm
gcc -O1 cases.c -o cases; gcc -O3 clones.c -o clones; gcc -O1 split.c -o split
gcc -O1 shared.c -DPADDING=1 -DOP=_mm256_add_epi32 -o one
gcc -O1 shared.c -DPADDING=9999 -DOP=_mm256_add_epi32 -o two -static
gcc -O1 shared.c -DPADDING=1 -DOP=_mm256_xor_si256 -o other
gcc -O1 -shared -fPIC -Dmain=run shared.c -DPADDING=1 -DOP=_mm256_add_epi32 -o library.so
for n in 1 2; do gcc -O1 -Wl,--build-id=none -DMARK=$n no_id.c -o build$n; done
"""
WITNESSES = {
    "baseline": "AVX2",
    "underscore": "AVX2 in __live",
    "clones": "AVX512F in scale",
    "split": "AVX2",
}


@pytest.fixture(scope="module")
def project(shared_docker_project):
    project = shared_docker_project
    for name, text in SOURCES.items():
        project.write(name, HEAD + text)
    suites = [
        f"[suite.{name}]\nover = 'tier'\nrun = './{name}'\nmust_cover = '{name}'\nwitness = '{witness}'\n"
        for name, witness in WITNESSES.items()
    ]
    for result in ("failure", "skipped", "system-out"):
        keys = f"run = './cases {result}'\njunit = 'r.xml'\nmust_cover = 'cases'\nwitness = 'AVX2'\n"
        xfail = "xfail = { 'K.Wrong' = 'a bug' }\n" if result == "failure" else ""
        suites.insert(0, f"[suite.{result}]\nover = 'tier'\n{keys}{xfail}")
    # Debian's base image has this library for apt.
    in_image = "run = 'true'\nwitness = []\nmust_cover = '/usr/lib/*/libxxhash.so.0'\n"
    suites.insert(0, f"[suite.packaged]\nover = 'tier'\n{in_image}")
    both = "over = 'tier'\nrun = './build1'\nmust_cover = 'build?'\nwitness = 'AVX2'\n"
    project.matrix(
        "axes.tier = ['skx']\n[defaults]\napt = ['gcc', 'libc6-dev']\nmust_run = '*'\n"
        f"build = '''{BUILD}'''\n[suite.no_id]\n{both}"
        f"{''.join(suites)}artifacts = ['one', 'two', 'other', 'library.so']\n"
    )
    project.run()
    return project


@pytest.fixture(scope="module")
def ran(project):
    """Suite -> kernel -> whether it ran."""
    found = {}
    for row in json.loads(project.call("coverage", "--json", expect=0)):
        found.setdefault(row["suite"], {})[row["function"]] = bool(row["ran_in"])
    return found


def test_a_baseline_function_is_a_kernel_if_its_name_says_so(project, ran):
    assert ran["baseline"] == {"add_sse2": False, "subSSE2": True, "add_avx2": True}
    assert json.loads(project.call("gate", "--json", expect=1))["uncovered"]["baseline"] == ["add_sse2"]


def test_underscores_do_not_make_a_kernel_the_c_librarys(ran):
    assert ran["underscore"] == {"__wide": False, "__live": True, "__sub_avx512": False}


def test_each_target_clone_is_a_kernel(ran):
    assert ran["clones"] == {"scale.avx2": False, "scale.avx512f": True}


def test_a_split_function_is_one_kernel(ran):
    assert ran["split"] == {"find": True, "dead": False}


def test_only_a_case_that_passed_proves_a_kernel(project):
    uncovered = json.loads(project.call("gate", "--json", expect=1))["uncovered"]
    assert uncovered["failure"] == uncovered["skipped"] == ["wrong"]
    assert "system-out" not in uncovered
    assert "only in K.Wrong, which did not pass" in project.call("gate", expect=1)


def test_a_stripped_library_is_told_its_debug_package(project):
    assert "the package libxxhash0-dbgsym" in project.call("gate", expect=1)


def test_without_a_build_id_another_build_is_not_credited(project):
    detail = json.loads((project.results / "cells/no_id-skx/evidence/kernels.json").read_text())
    assert {unit["file"]: bool(unit.get("ran_at")) for unit in detail["units"]} == {
        "build1": True,
        "build2": False,
    }


def test_only_programs_with_the_same_code_share_a_digest(project):
    files = project.results / "cells/split-skx/files"
    one, two, other, library = (
        contents_of(files / name).kernels[0].digest for name in ("one", "two", "other", "library.so")
    )
    assert one == two != other
    assert one and not library
