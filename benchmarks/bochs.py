"""Measure what is particular to Bochs: the start of a cell, and the cost of counting."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report, wall_time
from orchestrator.axes.tier.emulators import bochs
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from orchestrator.support.tools import tools_folder

BASE = "debian:trixie-slim"
MATRIX = """
[axes]
tier = ["spr"]

[suite.nothing]
over = ["tier"]
inputs = ["matrix.toml"]
run = "true"
witness = []
engine = "bochs"
"""

WORK = {
    "scalar C": ["/work", "scalar"],
    "AVX2 C": ["/work", "avx2"],
    "Python": ["python3", "/work.py", "python"],
}
COUNTING_HOOK = re.compile(r"(#define BX_INSTR_AFTER_EXECUTION\(.*?\)) \\\n.*")


def start_of_a_cell(rounds: int) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matrix.toml").write_text(MATRIX)
        cell = wall_time([sys.executable, "-m", "orchestrator", "run"], folder)
        cell()  # Builds the images.
        seconds, plain = medians([cell, wall_time(["docker", "run", "--rm", BASE, "true"])], rounds)
    return [Ratio(what="a cell of `true`, against `docker run`", seconds=seconds, baseline=plain, at_most=12)]


@contextmanager
def workshop() -> Iterator[str]:
    """Start a container that has the emulator and the work."""
    wanted = Image(
        base=BASE, apt=("gcc", "libc6-dev", "python3"), tools=(bochs.TOOL,), platform="linux/amd64"
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    try:
        output_of(["docker", "cp", f"{Path(__file__).with_name('work')}/.", f"{container}:/"])
        output_of(["docker", "exec", container, "gcc", "-O2", "-pthread", "-o", "/work", "/work.c"])
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def work_time(container: str, command: list[str]) -> Trial:
    return lambda: float(output_of(["docker", "exec", container, *command]))


def build_without_counter(folder: Path) -> None:
    """Compile the same emulator again with an empty hook, into `folder/uncounted`."""
    recipe = shutil.copytree(tools_folder() / bochs.TOOL.name, folder / "recipe")
    hooks, removed = COUNTING_HOOK.subn(r"\1", (recipe / "hooks.h").read_text())
    if removed != 1:
        raise SystemExit("error: hooks.h has no counting hook that this benchmark knows how to remove")
    (recipe / "hooks.h").write_text(hooks)
    image = output_of(["docker", "build", "--quiet", "--network=host", recipe]).strip()
    holder = output_of(["docker", "create", image, "none"]).strip()
    try:
        output_of(["docker", "cp", f"{holder}:{bochs.TOOL.folder}", folder / "uncounted"])
    finally:
        output_of(["docker", "rm", holder])


def cpu_time(container: str, launcher: str, command: list[str]) -> Trial:
    """Measure the emulator's CPU time, which the machine's load disturbs less than it does the clock."""
    timed = 'TIMEFORMAT=%U; { time "$@" >/dev/null; } 2>&1'
    return work_time(container, ["bash", "-c", timed, "-", launcher, "-spr", "-mix", "--", *command])


def cost_of_counting(rounds: int) -> list[Ratio]:
    ratios = []
    with tempfile.TemporaryDirectory() as name, workshop() as container:
        build_without_counter(Path(name))
        output_of(["docker", "cp", Path(name, "uncounted"), f"{container}:/"])
        for what, command in WORK.items():
            trials = [
                cpu_time(container, launcher, one)
                for launcher in (bochs.PROGRAM, "/uncounted/launch")
                for one in (command, ["true"])
            ]
            counted, boot, uncounted, uncounted_boot = medians(trials, rounds)
            seconds, baseline = counted - boot, uncounted - uncounted_boot
            ratios.append(
                Ratio(what=f"{what}, against no counter", seconds=seconds, baseline=baseline, at_most=1.1)
            )
    return ratios


PARTS = {"start": start_of_a_cell, "counting": cost_of_counting}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="measure this part (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=5, metavar="N", help="default: 5"
    )
    arguments = parser.parse_args()
    os.environ.setdefault(
        "DOCKER_BUILDKIT", "0"
    )  # Shares its layers with the images that proofmatrix builds.
    return report([ratio for part in arguments.only or PARTS for ratio in PARTS[part](arguments.rounds)])


if __name__ == "__main__":
    sys.exit(main())
