"""Measure Arm and RISC-V cells: their speed against Debian's qemu-user, and a cell's start."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report, wall_time
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.isa import arm, riscv
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Image, ImageLayer
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

WORK = Path(__file__).with_name("work")
PARTS = ("start", "speed")
START_TARGET = 1.3
MATRIX = """
axes.tier = ["neoverse-v2"]

[defaults]
inputs = ["trivial.c"]
build = "$CC trivial.c -o trivial"
run = "./trivial"

[suite.plain]
apt = ["gcc", "libc6-dev"]
build_env = { CC = "gcc" }

[suite.arm]
over = ["tier"]
witness = []
"""
LIBRARIES = ("dav1d", "libopenblas0-serial", "libturbojpeg0", "python3-minimal")
#: Debian 13 has ggml only in its backports.
FETCH_GGML = """
apt-get update -qq
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1)
echo "deb $mirror trixie-backports main" >/etc/apt/sources.list.d/backports.list
dpkg --add-architecture {architecture}
apt-get update -qq
apt-get download -qq libggml0:{architecture}/trixie-backports
dpkg-deb --extract libggml0_*.deb {root}
"""


@dataclass(frozen=True, kw_only=True)
class Chip:
    architecture: ForeignArchitecture
    name: str
    #: The same chip under Debian's QEMU.
    peer: str
    ggml_backend: str
    #: How many times as fast as the peer its matrix products must be.
    products: float


#: Debian's QEMU has no V2. Its N2 has the same features, and OpenBLAS can be told to treat it as a V2.
CHIPS = (
    Chip(
        architecture=arm.ARCHITECTURE,
        name="neoverse-n1",
        peer="qemu-aarch64 -cpu neoverse-n1",
        ggml_backend="armv8.2_1",
        products=10,
    ),
    Chip(
        architecture=arm.ARCHITECTURE,
        name="neoverse-v2",
        peer="env OPENBLAS_CORETYPE=NEOVERSEV2 qemu-aarch64 -cpu neoverse-n2",
        ggml_backend="armv8.6_2",
        products=10,
    ),
    Chip(
        architecture=arm.ARCHITECTURE,
        name="a64fx",
        peer="qemu-aarch64 -cpu a64fx",
        ggml_backend="armv8.0_1",
        products=20,
    ),
    Chip(
        architecture=riscv.ARCHITECTURE,
        name="rva23+vlen128",
        peer="qemu-riscv64 -cpu rva23u64,zfh=true,zvfh=true,vlen=128,rvv_ta_all_1s=true,rvv_ma_all_1s=true",
        ggml_backend="riscv64_v",
        products=20,
    ),
)


@dataclass(frozen=True, kw_only=True)
class Work:
    what: str
    command: str
    target: float | None
    #: It prints the time of a warm repeat before its output. Otherwise the whole command is timed.
    times_itself: bool = True


@dataclass(frozen=True, kw_only=True, slots=True)
class SpeedUp(Ratio):
    at_least: float | None

    @property
    def value(self) -> float:
        return self.baseline / self.seconds

    @property
    def missed(self) -> bool:
        return self.at_least is not None and self.value < self.at_least

    def row(self) -> str:
        target = ""
        if self.at_least is not None:
            target = f"at least {self.at_least:g}: {'missed' if self.missed else 'met'}"
        times = f"{self.seconds * 1000:.2f} ms | {self.baseline * 1000:.2f} ms"
        return f"| {self.what} | {times} | {self.value:.2f} times as fast | {target} |"


def works_for(chip: Chip) -> list[Work]:
    commands = f"{building.SYSROOT}/usr/bin"
    backends = f"{building.SYSROOT}/usr/lib/{chip.architecture.triplet}/ggml/backends0"
    kernels = {
        "sgemm": ("OpenBLAS sgemm", chip.products),
        "dgemm": ("OpenBLAS dgemm", chip.products),
        "cgemm": ("OpenBLAS cgemm", chip.products),
        "zgemm": ("OpenBLAS zgemm", chip.products),
        "zeros": ("sgemm with half of one matrix zero", None),
        "other": ("OpenBLAS gemv, dot, asum, nrm2, axpy and scal", 5),
        "q8_0": ("ggml Q8_0", 3),
        "q4_k": ("ggml Q4_K", 3),
        "jpeg": ("libjpeg-turbo", 2),
        "sort": ("qsort", 2),
        "scalar": ("a scalar float product", 2),
    }
    if chip.architecture is arm.ARCHITECTURE:
        kernels["flushing"] = ("sgemm that flushes to zero", None)
    programs = {
        f"{commands}/dav1d -q --threads 1 --muxer md5 -i /film.ivf -o -": ("dav1d", 2),
        f"{commands}/python3 /work.py >/dev/null": ("a Python loop", 1.4),
        f"{commands}/python3 -c pass": ("Python's start", 1),
    }
    works = []
    for name, (what, target) in kernels.items():
        command = f"/libraries {name} {backends}/libggml-cpu-{chip.ggml_backend}.so"
        works.append(Work(what=what, command=command, target=target))
    for command, (what, target) in programs.items():
        works.append(Work(what=what, command=command, target=target, times_itself=False))
    return works


def works_named(text: str, chip: Chip) -> list[Work]:
    return [work for work in works_for(chip) if text in work.what]


def start_of_a_cell(rounds: int) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matrix.toml").write_text(MATRIX)
        (folder / "trivial.c").write_text("int main(void) { return 0; }\n")
        run = [sys.executable, "-m", "orchestrator", "run"]
        output_of(run, folder)  # Builds the images and the programs.
        seconds, plain = medians([wall_time([*run, suite], folder) for suite in ("arm", "plain")], rounds)
    what = "a neoverse-v2 cell of a trivial program, against a plain cell"
    return [Ratio(what=what, seconds=seconds, baseline=plain, at_most=START_TARGET)]


@contextmanager
def workshop(architecture: ForeignArchitecture) -> Iterator[str]:
    """Start a container that has both emulators, the libraries and their work."""
    ggml = FETCH_GGML.format(architecture=architecture.name, root=building.SYSROOT)
    wanted = Image(
        base="debian:trixie-slim",
        layers=(
            building.toolchain(architecture),
            building.sysroot(architecture, LIBRARIES),
            ImageLayer(title="unpacking ggml", command=ggml),
        ),
        apt=("python3-minimal", "qemu-user", "svt-av1"),
        tools=(FOREIGN_TOOL,),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    prepare = (
        f"{architecture.triplet}-gcc -O2 libraries.c -o libraries -lm",
        "python3 film.py >film.y4m",
        "SvtAv1EncApp -i film.y4m -b film.ivf --preset 10",
    )
    try:
        output_of(["docker", "cp", f"{WORK}/.", f"{container}:/"])
        output_of(["docker", "exec", "--workdir=/", container, "sh", "-ec", "; ".join(prepare)])
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def trial_of(container: str, emulator: str, work: Work, outputs: set[str]) -> Trial:
    """Measure CPU time, which load disturbs least. What the work prints goes into `outputs`."""
    script = f'cd "$(mktemp -d)"; TIMEFORMAT="%3U %3S"; {{ time {emulator} {work.command}; }} 2>&1'
    environment = (f"--env=QEMU_LD_PREFIX={building.SYSROOT}", "--env=PYTHONHASHSEED=0")

    def trial() -> float:
        *printed, user, system = output_of(
            ["docker", "exec", *environment, container, "bash", "-c", script]
        ).split()
        seconds = float(printed.pop(0)) if work.times_itself else float(user) + float(system)
        outputs.add(" ".join(printed))
        return seconds

    return trial


def speeds_of(chip: Chip, works: list[Work], container: str, rounds: int) -> Iterator[Ratio]:
    """Our time for a whole command includes the launcher's, with its decoding and its files."""
    ours = f"{FOREIGN_TOOL.folder}/launch -{chip.name} -mix --"
    for work in works:
        what = f"{work.what} on {chip.name}"
        outputs: set[str] = set()
        trials = [trial_of(container, emulator, work, outputs) for emulator in (ours, chip.peer)]
        seconds, baseline = medians(trials, rounds)
        if len(outputs) != 1:
            raise SystemExit(f"error: the outputs of {what} differ: {sorted(outputs)}")
        yield SpeedUp(what=what, seconds=seconds, baseline=baseline, at_least=work.target)


def speeds(chips: list[Chip], text: str, rounds: int) -> list[Ratio]:
    ratios: list[Ratio] = []
    for architecture, its_chips in groupby(chips, lambda chip: chip.architecture):
        with workshop(architecture) as container:
            for chip in its_chips:
                ratios += speeds_of(chip, works_named(text, chip), container, rounds)
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="measure this part (default: all)")
    parser.add_argument(
        "--chip", choices=[chip.name for chip in CHIPS], action="append", help="time this chip (default: all)"
    )
    parser.add_argument("--work", default="", metavar="TEXT", help="time only the work whose name has this")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3"
    )
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    chips = [chip for chip in CHIPS if not arguments.chip or chip.name in arguments.chip]
    chips = [chip for chip in chips if works_named(arguments.work, chip)]
    if not chips:
        parser.error(f"no work has {arguments.work!r} in its name; try gemm, ggml, dav1d or Python")
    ratios: list[Ratio] = []
    if "start" in parts:
        ratios += start_of_a_cell(arguments.rounds)
    if "speed" in parts:
        ratios += speeds(chips, arguments.work, arguments.rounds)
    return report(ratios)


if __name__ == "__main__":
    sys.exit(main())
