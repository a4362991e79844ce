"""Measure Arm and RISC-V cells: the cost of counting, the slowdown against native x86, and a cell's start."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report, wall_time
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.isa import arm, riscv
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

WORK = Path(__file__).with_name("work")
#: The native product is too quick to time once, so it is repeated and its time divided.
NATIVE_PASSES = 50
TARGET = 1.3
MATRIX = """
axes.tier = ["neoverse-v2"]

[defaults]
inputs = ["portable.c"]
build = "$CC portable.c -o trivial"
run = "./trivial"

[suite.plain]
apt = ["gcc", "libc6-dev"]
build_env = { CC = "gcc" }

[suite.arm]
over = ["tier"]
witness = []
"""


@dataclass(frozen=True)
class Setting:
    architecture: ForeignArchitecture
    chip: str
    #: The same chip under Debian's QEMU.
    peer: str
    march: str


SETTINGS = (
    Setting(arm.ARCHITECTURE, "neoverse-n1", "qemu-aarch64 -cpu neoverse-n1", "armv8.2-a"),
    Setting(riscv.ARCHITECTURE, "rva23+vlen128", "qemu-riscv64 -cpu rva23u64", "rv64gcv"),
)


def start_of_a_cell(rounds: int) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matrix.toml").write_text(MATRIX)
        (folder / "portable.c").write_bytes((WORK / "portable.c").read_bytes())
        run = [sys.executable, "-m", "orchestrator", "run"]
        output_of(run, folder)  # Builds the images and the programs.
        seconds, plain = medians([wall_time([*run, suite], folder) for suite in ("arm", "plain")], rounds)
    what = "a neoverse-v2 cell of a trivial program, against a plain cell"
    return [Ratio(what=what, seconds=seconds, baseline=plain, at_most=TARGET)]


@contextmanager
def workshop(setting: Setting) -> Iterator[str]:
    """Start a container that has both emulators, and the work for the chip and for x86."""
    architecture = setting.architecture
    wanted = Image(
        base="debian:trixie-slim",
        layers=(building.toolchain(architecture), building.sysroot(architecture, ("python3-minimal",))),
        apt=("gcc", "libc6-dev", "python3-minimal", "qemu-user"),
        tools=(FOREIGN_TOOL,),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    try:
        output_of(["docker", "cp", f"{WORK}/.", f"{container}:/"])
        foreign = f"{architecture.triplet}-gcc -O3 -march={setting.march} portable.c -o foreign"
        output_of(
            [
                "docker",
                "exec",
                container,
                "sh",
                "-ec",
                f"{foreign}; gcc -O3 -mavx2 -mfma portable.c -o native",
            ]
        )
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def cpu_time(container: str, command: str) -> Trial:
    """Measure the CPU time of all the command's processes, which load disturbs less than the clock."""
    timed = f'cd "$(mktemp -d)"; TIMEFORMAT="%U %S"; {{ time {command} >/dev/null; }} 2>&1'
    return lambda: sum(map(float, output_of(["docker", "exec", container, "bash", "-c", timed]).split()))


def speeds(setting: Setting, rounds: int) -> Iterator[Ratio]:
    """Our time includes the launcher's, with its decoding and the files that it writes."""
    ours = f"{FOREIGN_TOOL.folder}/launch -{setting.chip} -mix --"
    peer = f"{setting.peer} -L {building.SYSROOT}"
    works = {
        "scalar C": ("/foreign sort", "/native sort", 1),
        "a vector f32 product": ("/foreign product 1", f"/native product {NATIVE_PASSES}", NATIVE_PASSES),
        "Python": (f"{building.SYSROOT}/usr/bin/python3 /work.py", "python3 /work.py", 1),
    }
    with workshop(setting) as container:
        for what, (foreign, native, passes) in works.items():
            commands = (f"{ours} {foreign}", f"{peer} {foreign}", native)
            counted, uncounted, natively = medians([cpu_time(container, each) for each in commands], rounds)
            ratio = Ratio(
                what=f"{what} on {setting.chip}, against Debian's qemu-user",
                seconds=counted,
                baseline=uncounted,
                at_most=TARGET,
            )
            yield ratio
            against_x86 = f"{what} on {setting.chip}, against native x86"
            yield replace(ratio, what=against_x86, baseline=natively / passes, at_most=None)


def counting(rounds: int) -> list[Ratio]:
    return [ratio for setting in SETTINGS for ratio in speeds(setting, rounds)]


PARTS = {"start": start_of_a_cell, "counting": counting}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="measure this part (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3"
    )
    arguments = parser.parse_args()
    return report([ratio for part in arguments.only or PARTS for ratio in PARTS[part](arguments.rounds)])


if __name__ == "__main__":
    sys.exit(main())
