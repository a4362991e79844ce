"""Measure POWER, IBM Z, 32-bit Arm and LoongArch cells against Debian's qemu-user, which counts nothing."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.qemu import WORK, SpeedUp, Work, trial_of
from benchmarks.timing import Ratio, medians, output_of, report
from orchestrator.axes.tier import isa
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress


class Setting(NamedTuple):
    #: The same chip under Debian's QEMU.
    peer: str
    #: The options with which the compiler vectorises the product.
    options: str


SETTINGS = {
    "power10": Setting("qemu-ppc64le -cpu power10", "-mcpu=power10"),
    "z15": Setting("qemu-s390x -cpu qemu", "-march=z15"),
    "cortex-a15": Setting("qemu-arm -cpu cortex-a15", "-mfpu=neon-vfpv4 -ffast-math"),
    "la464": Setting("qemu-loongarch64 -cpu la464", "-mlasx"),
}
WORKS = (
    Work(what="qsort", command="/portable sort", target=1, times_itself=False),
    Work(what="a vector f32 product", command="/portable product 8", target=1, times_itself=False),
)


def speeds_of(flag: str, rounds: int) -> Iterator[Ratio]:
    """Our time includes the launcher's, with its decoding and the files that it writes."""
    architecture, setting = isa.architecture_of(isa.find_chip(flag)), SETTINGS[flag]
    assert isinstance(architecture, ForeignArchitecture)
    wanted = Image(
        base="debian:trixie-slim",
        layers=(building.toolchain(architecture),),
        apt=("qemu-user",),
        tools=(architecture.tool,),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    emulators = (f"{architecture.tool.folder}/launch -{flag} -mix --", setting.peer)
    try:
        output_of(["docker", "cp", f"{WORK}/portable.c", f"{container}:/"])
        compiling = f"{architecture.triplet}-gcc -static -O3 {setting.options} /portable.c -o /portable"
        output_of(["docker", "exec", container, "sh", "-c", compiling])
        for work in WORKS:
            trials = [trial_of(container, emulator, work, set()) for emulator in emulators]
            seconds, baseline = medians(trials, rounds)
            yield SpeedUp(
                what=f"{work.what} on {flag}", seconds=seconds, baseline=baseline, at_least=work.target
            )
    finally:
        output_of(["docker", "rm", "--force", container])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SETTINGS, action="append", help="measure this chip (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3"
    )
    arguments = parser.parse_args()
    return report(
        [ratio for flag in arguments.only or SETTINGS for ratio in speeds_of(flag, arguments.rounds)]
    )


if __name__ == "__main__":
    sys.exit(main())
