"""Measure what the checks and the search for uniform inputs add to each piece of the translator's work."""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Iterator

from benchmarks.emulator import FULL_SIZE, ONE_THREAD, WORK, Work, workshop
from benchmarks.timing import Ratio, output_of, report

#: The launcher's options, and the highest ratio to a run without checks.
LEVELS = {
    "the default checks": ("-checks registers,state", 1.15),
    "with `bounds`": ("-checks registers,state,bounds", 3),
    "finding uniform inputs": ("-outlets", 1.1),
}


def figures(container: str, work: Work, checks: str) -> dict[str, float]:
    launcher = ["/opt/proofmatrix/translator/launch", "-spr", *checks.split(), "-omix", "/tmp/mix.txt", "--"]
    measure = ["python3", "whole.py", "seconds", "0"] if work.is_whole else []
    command = [*measure, *launcher, *work.command, *(FULL_SIZE if work.takes_size else ())]
    printed = output_of(["docker", "exec", "--workdir=/work", container, "env", *ONE_THREAD, *command])
    return {name: float(value) for name, value in map(str.split, printed.splitlines())}


def ratios(container: str, work: Work, rounds: int) -> Iterator[Ratio]:
    runs: dict[str, list[dict[str, float]]] = {"": [], **{checks: [] for checks, _ in LEVELS.values()}}
    for _ in range(rounds):
        for checks, done in runs.items():
            done.append(figures(container, work, checks))
    for row in work.rows:
        medians = {
            checks: statistics.median(run[row.figure] for run in done) for checks, done in runs.items()
        }
        for level, (checks, at_most) in LEVELS.items():
            yield Ratio(
                what=f"{row.what}, {level}", seconds=medians[checks], baseline=medians[""], at_most=at_most
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORK, action="append", help="measure this part (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=5, metavar="N", help="default: 5"
    )
    arguments = parser.parse_args()
    found: list[Ratio] = []
    with workshop() as container:
        for name in arguments.only or WORK:
            found += ratios(container, WORK[name], arguments.rounds)
    return report(found)


if __name__ == "__main__":
    sys.exit(main())
