"""`must_run` under Intel SDE, which names functions but no instructions."""

import json
import subprocess

import pytest

from tests.needs import require_program

SOURCE = """
#define KERNEL __attribute__((noipa)) void
#define BODY { asm volatile("vpaddd %zmm0, %zmm0, %zmm0"); }
namespace mm {
template <int N> KERNEL tile(float *) BODY
template void tile<8>(float *);
template void tile<16>(float *);
}
KERNEL overloaded(int *) BODY
KERNEL overloaded(float *) BODY
extern "C" KERNEL plain() BODY
"""
MATRIX = """
axes.tier = ["skx"]
[suite.s]
over = "tier"
engine = "sde"
run = "true"
witness = "AVX512F"
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "libmm.so"
    compiler = [require_program("g++", "g++"), "-O2", "-shared", "-xc++", "-", "-o", path]
    subprocess.run(compiler, input=SOURCE, text=True, check=True)
    return path


@pytest.mark.slow
def test_a_kernel_is_credited_only_where_its_name_and_file_leave_no_doubt(
    host_project, kit, mix_text, library
):
    ran = {"void mm::tile<8>(float*)": library, "overloaded(int*)": library, "plain": "/opt/other.so"}
    section = "# $dynamic-counts-for-function: {}  IMG: {} at [0x1, 0x2) 1%\n*isa-set-AVX512F_512 1\nVPADDD 1"
    sections = [section.format(name, file) for name, file in ran.items()]
    first, second, rest = mix_text(("VPADDD", "AVX512F_512", 3)).split("\n", 2)
    text = [first, second, "#GLOBAL FUNCTION TOTALS", *sections, "# END_PER_FUNCTION_STATS", rest]
    host_project.write("replay/mix.txt", "\n".join(text))
    host_project.matrix(f"{MATRIX}must_cover = '{library}'\nmust_run = '*'")
    host_project.run(env={"SDE_PATH": str(kit)})
    assert json.loads(host_project.call("gate", "--json", expect=1))["uncovered"] == {
        "s": ["mm::tile<16>", "overloaded(float*)", "overloaded(int*)", "plain"]
    }


@pytest.mark.slow
@pytest.mark.parametrize(("image", "expect"), [(None, 1), ("other.so", 1), ("libmm.so", 0)])
def test_a_file_is_covered_only_by_a_section_that_names_it(
    host_project, kit, mix_text, library, image, expect
):
    lines = mix_text(("VPADDD", "AVX512F_512", 3)).split("\n", 2)
    if image:
        heading = f"# $dynamic-counts-for-function: plain  IMG: {library.with_name(image)} at [0x1, 0x2) 1%"
        rows = ["*isa-set-AVX512F_512 3", "VPADDD 3"]
        lines[2:2] = ["#GLOBAL FUNCTION TOTALS", heading, *rows, "# END_PER_FUNCTION_STATS"]
    host_project.write("replay/mix.txt", "\n".join(lines))
    host_project.matrix(f"{MATRIX}must_cover = '{library}'\nmust_run = []")
    host_project.run(env={"SDE_PATH": str(kit)})
    host_project.call("gate", expect=expect)
