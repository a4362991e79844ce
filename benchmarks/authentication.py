"""Measure what pointer authentication adds to scalar code on neoverse-v2."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross.building import toolchain
from orchestrator.axes.tier.isa.arm import ARCHITECTURE
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

ROUNDS = 3
TARGET = 1.15
#: Each value of -mbranch-protection, and what it signs.
SIGNED = {"pac-ret": "as Debian builds it", "pac-ret+leaf": "with leaf functions signed too"}


def trial(container: str, protection: str) -> Trial:
    """Build the work, and return a trial of the CPU time of its launch."""
    shell = ["docker", "exec", container, "bash", "-ec"]
    compiler = f"{ARCHITECTURE.triplet}-gcc -O2 -mbranch-protection={protection}"
    output_of([*shell, f"{compiler} calls.c -o {protection}"])
    launch = f"{FOREIGN_TOOL.folder}/launch -neoverse-v2 -mix -- ./{protection}"
    timed = f'TIMEFORMAT="%U %S"; {{ time {launch}; }} 2>&1'
    return lambda: sum(map(float, output_of([*shell, timed]).split()))


def main() -> int:
    wanted = Image(
        base="debian:trixie-slim",
        layers=(toolchain(ARCHITECTURE),),
        tools=(FOREIGN_TOOL,),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    start = ["docker", "run", "--detach", "--network=none", "--workdir=/tmp", image, "sleep", "600"]
    container = output_of(start).strip()
    try:
        output_of(["docker", "cp", Path(__file__).with_name("work") / "calls.c", f"{container}:/tmp"])
        unsigned, *signed = medians([trial(container, each) for each in ("none", *SIGNED)], ROUNDS)
    finally:
        output_of(["docker", "rm", "--force", container])
    return report(
        [
            Ratio(
                what=f"a merge sort, {how}, against unsigned",
                seconds=seconds,
                baseline=unsigned,
                at_most=TARGET,
            )
            for how, seconds in zip(SIGNED.values(), signed, strict=True)
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
