"""Measure what a cell's `value` mutants cost, and what finding uniform inputs adds to a run."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.qemu import LIBRARIES, WORK, Work, trial_of
from benchmarks.timing import Ratio, medians, output_of, report
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.isa import arm
from orchestrator.model import Image, Record, Tool
from orchestrator.results.store import Store
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from orchestrator.units import VALUE, Fate, Mutant

#: The built-in suite has zlib-ng's numbers of kernels, of kernels that no test checks, and of tests.
KERNELS, UNCHECKED, TESTS = 19, 2, 70
AT_MOST, UNIFORM_AT_MOST = 5, 1.1
# It stores nothing, so that no time goes into `drop` mutants.
KERNEL = """
__attribute__((noinline)) int add_{number}(int *a) {{
  __m256i sum = _mm256_add_epi32(*(__m256i_u *)a, _mm256_set1_epi32({number} + 1));
  return _mm256_extract_epi32(sum, 7);
}}"""
# Like a compressor's, each test spends most of its time outside the kernels.
MAIN = """
int main(int argc, char **argv) {{
  int (*const kernels[])(int *) = {{{kernels}}};
  int number = atoi(argv[1]) % {count}, a[64];
  for (volatile int i = 0; i < 100000000; i++) a[i & 63] = i & 63;
  int sum = kernels[number](a);
  return number >= {unchecked} && sum != 8 + number;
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
TRANSLATOR = Tool(name="translator")
#: The tool and the program of each chip, and how often it repeats each work to run for a fifth of a second.
UNIFORM = {
    "hsw": (TRANSLATOR, "native", {"jpeg": 800, "sgemm": 6000}),
    "neoverse-n1": (FOREIGN_TOOL, "foreign", {"jpeg": 100, "sgemm": 300}),
}
WORKS = {"jpeg": "libjpeg-turbo", "sgemm": "OpenBLAS sgemm"}
ROUNDS = 9


def write_suite(folder: Path) -> Path:
    names = ", ".join(f"add_{number}" for number in range(KERNELS))
    kernels = "".join(KERNEL.format(number=number) for number in range(KERNELS))
    main = MAIN.format(kernels=names, count=KERNELS, unchecked=UNCHECKED)
    (folder / "sums.c").write_text(f"#include <immintrin.h>\n#include <stdlib.h>{kernels}{main}\n")
    (folder / "CMakeLists.txt").write_text(CMAKE)
    (folder / "matrix.toml").write_text(MATRIX)
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder / "matrix.toml"


def value_mutants(record: Record) -> list[Mutant]:
    units = [unit for each in record.evidence if each.coverage for unit in each.coverage.units]
    # The copies of a kernel share one mutant.
    tried = {(unit.name, each.seconds): each for unit in units for each in unit.mutants if each.kind == VALUE}
    return list(tried.values())


def costs_of_mutants(matrix: Path | None, selectors: list[str]) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as results:
        run = [sys.executable, "-m", "orchestrator", "run", "--mutate", "-j1", "--results", results]
        output_of([*run, "--file", matrix or write_suite(Path(project)), *selectors])
        for cell in sorted(Path(results).glob("cells/*")):
            record = Store(Path(results)).read(cell.name)
            assert record
            mutants = value_mutants(record)
            caught = sum(mutant.fate is Fate.CAUGHT for mutant in mutants)
            what = f"The {len(mutants)} value mutants of {record.id}, {caught} of them caught"
            if not mutants or (not matrix and (len(mutants), caught) != (KERNELS, KERNELS - UNCHECKED)):
                raise SystemExit(f"error: {what}, are not those to be measured")
            seconds = sum(mutant.seconds for mutant in mutants)
            yield Ratio(what=what, seconds=seconds, baseline=record.seconds, at_most=AT_MOST)


def costs_of_uniform_inputs() -> Iterator[Ratio]:
    """Compare the CPU time of whole launches."""
    wanted = Image(
        base="debian:trixie-slim",
        layers=(building.toolchain(arm.ARCHITECTURE), building.sysroot(arm.ARCHITECTURE, LIBRARIES)),
        apt=("gcc", "libc6-dev", "libopenblas0-serial", "libturbojpeg0"),
        tools=(TRANSLATOR, FOREIGN_TOOL),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "600"]).strip()
    try:
        output_of(["docker", "cp", WORK / "libraries.c", f"{container}:/"])
        for program, compiler in (("native", "gcc"), ("foreign", f"{arm.ARCHITECTURE.triplet}-gcc")):
            output_of(["docker", "exec", container, compiler, "-O2", "/libraries.c", "-o", program, "-lm"])
        for chip, (tool, program, repeats) in UNIFORM.items():
            for name, what in WORKS.items():
                work = Work(what=what, command=f"/{program} {name}", target=None, times_itself=False)
                launch = f"env REPEATS={repeats[name]} {tool.folder}/launch -{chip}"
                trials = [trial_of(container, f"{launch} {o} -mix --", work, set()) for o in ("-outlets", "")]
                seconds, baseline = medians(trials, ROUNDS)
                what = f"Finding uniform inputs in {what} on {chip}"
                yield Ratio(what=what, seconds=seconds, baseline=baseline, at_most=UNIFORM_AT_MOST)
    finally:
        output_of(["docker", "rm", "--force", container])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("mutants", "uniform"), help="measure this part (default: both)")
    parser.add_argument("--file", type=Path, help="measure this matrix (default: a built-in ctest suite)")
    parser.add_argument("selectors", nargs="*")
    arguments = parser.parse_args()
    ratios: list[Ratio] = []
    if arguments.only != "uniform":
        ratios += costs_of_mutants(arguments.file, arguments.selectors)
    if arguments.only != "mutants" and not arguments.file:
        ratios += costs_of_uniform_inputs()
    return report(ratios)


if __name__ == "__main__":
    sys.exit(main())
