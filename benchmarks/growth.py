"""Check that the CPU time of `run`, `learn` and `gate` grows in proportion to test programs and kernels."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.kernels import PROOFMATRIX, cpu_time
from benchmarks.timing import Ratio, Trial, medians, output_of, report

MATRIX = """
axes.tier = ["hsw"]

[suite.s]
over = ["tier"]
apt = ["gcc", "libc6-dev"]
run = "for test in test_*; do ./$test; done"
witness = ["AVX2"]
"""
KERNEL = "__attribute__((noipa)) void add_{0}(V *p) {{ p[0] += p[1]; p[2] ^= p[0] >> {1}; }}\n"
MOST_GROWTH = 12


def make_project(folder: Path, programs: int, kernels: int) -> None:
    """Build the programs here, so that the cell only runs them. Each runs every other one of its kernels."""
    folder.mkdir()
    source = ["typedef int V __attribute__((vector_size(32)));\n"]
    source += [KERNEL.format(number, number % 31 + 1) for number in range(kernels)]
    calls = "".join(f"add_{number}(p);" for number in range(0, kernels, 2))
    (folder / "k.c").write_text(f"{''.join(source)}int main(void) {{ static V p[3]; {calls} }}\n")
    output_of(["cc", "-O1", "-mavx2", "-c", "k.c"], folder)
    for number in range(programs):
        output_of(["cc", "k.o", f"-Wl,--build-id=0x{number:016x}", "-o", f"test_{number}"], folder)


def first_visit(folder: Path, kernels: int) -> Trial:
    def trial() -> float:
        (folder / "matrix.toml").write_text(MATRIX)
        (folder / "matrix.lock").unlink(missing_ok=True)
        with tempfile.TemporaryDirectory() as cache:
            # An empty cache makes it scan every file.
            os.environ["PROOFMATRIX_CACHE"] = cache
            commands = (["run"], ["learn", "--accept", "--replace"], ["gate"])
            seconds = sum(cpu_time(arguments, folder)() for arguments in commands)
            accepted = json.loads(output_of([*PROOFMATRIX, "gate", "--json"], folder))["accepted"]
        if accepted != kernels // 2:
            raise SystemExit(f"error: the gate saw {accepted} dead kernels, and not {kernels // 2}")
        return seconds

    return trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, ratios = parser.parse_args().rounds, []
    with tempfile.TemporaryDirectory() as name:
        for what, sizes in (
            ("300 test programs against 30", [(300, 10), (30, 10)]),
            ("10,000 kernels against 1,000", [(1, 10_000), (1, 1000)]),
        ):
            trials = []
            for programs, kernels in sizes:
                folder = Path(name, f"{programs}-{kernels}")
                make_project(folder, programs, kernels)
                trials.append(first_visit(folder, kernels))
            large, small = medians(trials, rounds)
            ratios.append(Ratio(what=what, seconds=large, baseline=small, at_most=MOST_GROWTH))
    return report(ratios)


if __name__ == "__main__":
    sys.exit(main())
