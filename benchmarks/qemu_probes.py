"""Measure what the checks and the search for uniform inputs add to each piece of QEMU's work."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

from benchmarks.qemu import CHIPS, Chip, trial_of, works_for, workshop
from benchmarks.timing import Ratio, medians, report
from orchestrator.axes.tier.constants import FOREIGN_TOOL

#: The launcher's options, and the highest ratio to a run without any.
LEVELS = {
    "the default checks": ("-checks registers,state", 1.15),
    "with `bounds`": ("-checks registers,state,bounds", 3),
    "finding uniform inputs": ("-outlets", 1.1),
}


def ratios(chip: Chip, container: str, rounds: int) -> Iterator[Ratio]:
    choices = ["", *(options for options, _ in LEVELS.values())]
    launchers = [f"{FOREIGN_TOOL.folder}/launch -{chip.name} {options} -mix --" for options in choices]
    for work in works_for(chip):
        what = f"{work.what} on {chip.name}"
        outputs: set[str] = set()
        plain, *probed = medians([trial_of(container, each, work, outputs) for each in launchers], rounds)
        if len(outputs) != 1:
            raise SystemExit(f"error: the probes changed the output of {what}: {sorted(outputs)}")
        for seconds, (level, (_, at_most)) in zip(probed, LEVELS.items(), strict=True):
            yield Ratio(what=f"{what}, {level}", seconds=seconds, baseline=plain, at_most=at_most)


def main() -> int:
    chips = {chip.name: chip for chip in CHIPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=chips, action="append", help="measure this chip (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3"
    )
    arguments = parser.parse_args()
    found: list[Ratio] = []
    for name in arguments.only or chips:
        with workshop(chips[name].architecture) as container:
            found += ratios(chips[name], container, arguments.rounds)
    return report(found)


if __name__ == "__main__":
    sys.exit(main())
