"""Compare the cost of a cell's `value` mutants with that of its plain run."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Ratio, output_of, report
from orchestrator.results.store import Store
from orchestrator.units import VALUE

#: The built-in suite has zlib-ng's numbers of kernels, of kernels that no test checks, and of tests.
KERNELS, UNCHECKED, TESTS = 19, 2, 70
AT_MOST = 5
KERNEL = """
__attribute__((noinline)) void add_{number}(int *a) {{
  for (int i = 0; i < 64; i += 8)
    *(__m256i_u *)(a + i) = _mm256_add_epi32(*(__m256i_u *)(a + i), _mm256_set1_epi32({number} + 1));
}}"""
# Like a compressor's, each test spends most of its time outside the kernels.
MAIN = """
int main(int argc, char **argv) {{
  void (*const kernels[])(int *) = {{{kernels}}};
  int number = atoi(argv[1]) % {count}, a[64];
  for (volatile int i = 0; i < 100000000; i++) a[i & 63] = i & 63;
  kernels[number](a);
  return number >= {unchecked} && a[63] != 64 + number;
}}"""
CMAKE = f"""cmake_minimum_required(VERSION 3.21)
project(sums C)
enable_testing()
add_executable(sums sums.c)
target_compile_options(sums PRIVATE -O1 -mavx2)
foreach(number RANGE 1 {TESTS})
  add_test(NAME sums-${{number}} COMMAND sums ${{number}})
endforeach()
"""
MATRIX = """axes.tier = ["hsw"]
[suite.ctest]
over = ["tier"]
apt = ["cmake", "g++", "make"]
build = "cmake -B build && cmake --build build"
run = 'ctest --test-dir build --output-junit "$PWD/report.xml" "$@"'
junit = "report.xml"
witness = []
"""


def write_suite(folder: Path) -> Path:
    names = ", ".join(f"add_{number}" for number in range(KERNELS))
    kernels = "".join(KERNEL.format(number=number) for number in range(KERNELS))
    main = MAIN.format(kernels=names, count=KERNELS, unchecked=UNCHECKED)
    (folder / "sums.c").write_text(f"#include <immintrin.h>\n#include <stdlib.h>{kernels}{main}\n")
    (folder / "CMakeLists.txt").write_text(CMAKE)
    (folder / "matrix.toml").write_text(MATRIX)
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder / "matrix.toml"


def ratio_of(store: Store, slug: str) -> Ratio:
    record = store.read(slug)
    assert record
    units = [unit for each in record.evidence if each.coverage for unit in each.coverage.units]
    # The copies of a kernel share one mutant.
    mutants = {(unit.name, mutant) for unit in units for mutant in unit.mutants if mutant.kind == VALUE}
    seconds = sum(mutant.seconds for _, mutant in mutants)
    what = f"The {len(mutants)} value mutants of {record.id}"
    return Ratio(what=what, seconds=seconds, baseline=record.seconds, at_most=AT_MOST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="measure this matrix (default: a built-in ctest suite)")
    parser.add_argument("selectors", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as results:
        matrix = arguments.file or write_suite(Path(project))
        run = [sys.executable, "-m", "orchestrator", "run", "--mutate", "-j1", "--results", results]
        output_of([*run, "--file", matrix, *arguments.selectors])
        store = Store(Path(results))
        return report([ratio_of(store, cell.name) for cell in sorted(Path(results).glob("cells/*"))])


if __name__ == "__main__":
    sys.exit(main())
