"""Measure the translator on `spr` against native code that is held to AVX2, with Bochs beside it."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import forms
from benchmarks.timing import medians, output_of, wall_time
from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

REPOSITORY = Path(__file__).parents[1]
EMULATORS = ("translator", "bochs")
PACKAGES = """g++ make libdnnl-dev libgtest-dev libhyperscan-dev libisal-dev libopenblas0-pthread libssl-dev
python3-onnxruntime python3-pytest"""
BUILD = """set -e
gcc -O2 -pthread -o work work.c
gcc -O2 -o onednn onednn.c -ldnnl
gcc -O1 -mno-red-zone -o forms forms.c
libraries="x86_libraries.c -lisal -lcrypto -l:libhs.a -lstdc++ -lm"
gcc -O2 -o libraries $libraries
gcc -O2 -o libraries-avx2 -DHELD_TO_AVX2 $libraries
make -s -j2 -C int8-gemm
"""

ONE_THREAD = ("OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "PYTHONPATH=onnxruntime")
#: MLAS has no such switch, so it uses whatever the host has.
HELD_TO_AVX2 = (
    "ONEDNN_MAX_CPU_ISA=AVX2",
    "OPENSSL_ia32cap=:~0x0000070080230000",
    "OPENBLAS_CORETYPE=Haswell",
    "NPY_ENABLE_CPU_FEATURES=SSSE3 SSE41 POPCNT SSE42 AVX F16C FMA3 AVX2",
    "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL",
)
#: The side of the matrices, and the seconds for which a kernel is repeated. Bochs would take minutes over
#: the first size, and its clock is too coarse for a short time.
FULL_SIZE, SMALL_SIZE = ("512", "0.1"), ("128", "0.5")
INT8_EXAMPLE = ("int8-gemm/gemm_test", "--gtest_brief=1")
ONNX_EXAMPLE = ("python3", "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "onnxruntime")
SCRIPT = ("sh", "-c", "for i in $(seq 20); do cat work.c | sort | uniq | wc -l; done")
MOST_EXTRA_MEGABYTES = 150
#: How many times as long as VPMULUDQ any instruction but a tile product may take.
WORST_FORM = 100


@dataclass(frozen=True, kw_only=True, slots=True)
class Row:
    what: str
    at_most: float
    #: The name of the figure that the command prints for this row, and for its baseline if that is another.
    figure: str
    baseline: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Work:
    """A command that times its own work, or with `is_whole` is timed with all its processes."""

    command: Sequence[str]
    rows: Sequence[Row]
    #: The command that runs natively, if that is another.
    native: Sequence[str] = ()
    is_whole: bool = False
    takes_size: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    what: str
    translator: str
    baseline: str
    comparison: str
    target: str
    is_met: bool
    bochs: str


def whole(what: str, command: Sequence[str], at_most: float) -> Work:
    return Work(command=command, rows=[Row(what=what, at_most=at_most, figure="seconds")], is_whole=True)


def rows(at_most: float, **figures: str) -> list[Row]:
    return [Row(what=what, at_most=at_most, figure=name.replace("_", "-")) for name, what in figures.items()]


BF16 = Row(what="oneDNN bf16, against native f32", at_most=6, figure="onednn-bf16", baseline="onednn-f32")
WORK = {
    "scalar": Work(command=["./work", "scalar"], rows=rows(2, scalar="Scalar C")),
    "python": Work(
        command=["python3", "work.py", "zlib", "python"],
        rows=rows(2, zlib="zlib") + rows(1.8, python="Python"),
    ),
    "int8-gemm": whole("The int8-gemm example", INT8_EXAMPLE, 3),
    "onnxruntime": whole("The onnxruntime example", ONNX_EXAMPLE, 2.5),
    "onednn": Work(
        command=["./onednn"],
        rows=[*rows(6, onednn_f32="oneDNN f32"), BF16, *rows(6, onednn_int8="oneDNN int8")],
        takes_size=True,
    ),
    "arrays": Work(
        command=["python3", "arrays.py"],
        rows=rows(6, mlas_f32="MLAS f32", mlas_int8="MLAS int8", openblas_f32="OpenBLAS f32")
        + rows(15, sort="numpy's sort", exp="numpy's exp", where="numpy's where"),
        takes_size=True,
    ),
    "libraries": Work(
        command=["./libraries"],
        native=["./libraries-avx2"],
        rows=rows(12, erasure="ISA-L's erasure codes")
        + rows(6, rsa="OpenSSL's RSA-2048")
        + rows(5, chacha="OpenSSL's ChaCha20-Poly1305", igzip="`igzip -3`")
        + rows(5, literals="Hyperscan, rare literals", expressions="Hyperscan, expressions"),
    ),
    "shell": whole("A shell script of 80 processes", SCRIPT, 4),
}


def launcher_of(emulator: str, chip: str) -> list[str]:
    host = ["-avx2_host"] if emulator == "translator" else []
    return [f"/opt/proofmatrix/{emulator}/launch", f"-{chip}", *host, "-omix", "/tmp/mix.txt", "--"]


def ratio(what: str, seconds: float, baseline: float, at_most: float, on_bochs: float | None) -> Result:
    return Result(
        what=what,
        translator=f"{seconds * 1000:.4g} ms",
        baseline=f"{baseline * 1000:.4g} ms",
        comparison=f"{seconds / baseline:.2f}",
        target=f"{at_most:g}",
        is_met=seconds / baseline <= at_most,
        bochs="" if on_bochs is None else f"{on_bochs:.{0 if on_bochs > 10 else 1}f}",
    )


@dataclass(frozen=True, kw_only=True, slots=True)
class Bench:
    container: str
    rounds: int
    has_bochs: bool

    def figures(
        self, emulator: str | None, command: Sequence[str], outer: str | None = None
    ) -> dict[str, float]:
        """Run the command once. `outer` is what whole.py is to measure of it, the emulator included."""
        launcher = launcher_of(emulator or "", "spr")
        # The examples have cases that fail on AVX2, where products saturate. On spr all must pass.
        worst_status = "0" if emulator else "1"
        measure = ["python3", "whole.py", outer, worst_status] if outer else []
        inside = ["env", *ONE_THREAD, *measure, *(launcher if emulator else ["env", *HELD_TO_AVX2]), *command]
        printed = output_of(["docker", "exec", "--workdir=/work", self.container, *inside])
        return {name: float(value) for name, value in map(str.split, printed.splitlines())}

    def in_turns(self, *trials: Callable[[], dict[str, float]]) -> list[dict[str, float]]:
        """Return the median of each figure of each trial."""
        runs = zip(*([trial() for trial in trials] for _ in range(self.rounds)), strict=True)
        return [{name: statistics.median(run[name] for run in each) for name in each[0]} for each in runs]

    def work(self, work: Work) -> Iterator[Result]:
        def run(emulator: str | None, size: Sequence[str]) -> dict[str, float]:
            program = work.command if emulator else work.native or work.command
            command = [*program, *(size if work.takes_size else ())]
            return self.figures(emulator, command, "seconds" if work.is_whole else None)

        translated, native = self.in_turns(lambda: run("translator", FULL_SIZE), lambda: run(None, FULL_SIZE))
        bochs = run("bochs", SMALL_SIZE) if self.has_bochs else {}
        small = run(None, SMALL_SIZE) if self.has_bochs and work.takes_size else native
        for row in work.rows:
            output = f"{row.figure}-output"
            if translated.get(output) != native.get(output):
                raise SystemExit(f"error: {row.what} gave another output on the translator than natively")
            baseline = row.baseline or row.figure
            on_bochs = bochs[row.figure] / small[baseline] if bochs else None
            yield ratio(row.what, translated[row.figure], native[baseline], row.at_most, on_bochs)

    def time_forms(self, chip: str, timed: list[forms.Timed]) -> dict[str, float]:
        """Return the least nanoseconds of each form. Any longer time includes an interruption."""
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(forms.input_of(timed))
            output_of(["docker", "cp", file.name, f"{self.container}:/work/forms.bin"])
        command = ["docker", "exec", self.container, *launcher_of("translator", chip)]
        command += ["sh", "-c", "/work/forms </work/forms.bin"]
        runs = [map(float, output_of(command).split()) for _ in range(self.rounds)]
        return {form.name: min(times) for form, *times in zip(timed, *runs, strict=True)}

    def slowest_forms(self) -> Iterator[Result]:
        by_chip = defaultdict(list)
        for form in forms.all_forms():
            by_chip[form.chip].append(form)
        times = {chip: self.time_forms(chip, timed) for chip, timed in by_chip.items()}
        baseline = times["spr"][forms.BASELINE]
        for chip, timed in by_chip.items():
            worst = max(timed, key=lambda form: times[form.chip][form.name])
            what = f"The slowest of {len(timed):,} forms on `{chip}`, {worst.mnemonic}, against VPMULUDQ"
            result = ratio(what, times[chip][worst.name], baseline, WORST_FORM, None)
            yield replace(
                result, translator=f"{times[chip][worst.name]:.1f} ns", baseline=f"{baseline:.2f} ns"
            )

    def threads(self) -> Iterator[Result]:
        def on(emulator: str, threads: str) -> Callable[[], dict[str, float]]:
            return lambda: self.figures(emulator, ["./work", "threads", threads])

        two, one = self.in_turns(on("translator", "2"), on("translator", "1"))
        on_bochs = on("bochs", "2")()["threads"] / on("bochs", "1")()["threads"] if self.has_bochs else None
        yield ratio(
            "Two threads, against one that does both shares", two["threads"], one["threads"], 0.6, on_bochs
        )

    def memory(self) -> Iterator[Result]:
        def peak(emulator: str | None) -> float:
            return self.figures(emulator, ONNX_EXAMPLE, "memory")["memory"]

        translated, native = peak("translator"), peak(None)
        yield Result(
            what="Peak memory of the onnxruntime example",
            translator=f"{translated:.0f} MB",
            baseline=f"{native:.0f} MB",
            comparison=f"{translated - native:+.0f} MB",
            target=f"+{MOST_EXTRA_MEGABYTES} MB",
            is_met=translated - native <= MOST_EXTRA_MEGABYTES,
            bochs=f"{peak('bochs') - native:+.0f} MB" if self.has_bochs else "",
        )

    def cell(self) -> Iterator[Result]:
        matrix = '[axes]\ntier = ["spr"]\n[defaults]\ninputs = ["matrix.toml"]\nrun = "true"\n[suite.plain]\n'
        for emulator in EMULATORS:
            matrix += f'[suite.{emulator}]\nover = ["tier"]\nwitness = []\nengine = "{emulator}"\n'
        with tempfile.TemporaryDirectory() as name:
            Path(name, "matrix.toml").write_text(matrix)
            suites = ("plain", *EMULATORS[: 1 + self.has_bochs])
            cells = [
                wall_time([sys.executable, "-m", "orchestrator", "run", one], Path(name)) for one in suites
            ]
            medians(cells, 1)  # This builds the images.
            plain, translated, *bochs = medians(cells, self.rounds)
        on_bochs = bochs[0] / plain if bochs else None
        yield ratio("A tier cell of `true`, against a plain cell", translated, plain, 1.2, on_bochs)

    def part(self, name: str) -> Iterator[Result]:
        others = {
            "forms": self.slowest_forms,
            "cell": self.cell,
            "threads": self.threads,
            "memory": self.memory,
        }
        return self.work(WORK[name]) if name in WORK else others[name]()


@contextmanager
def workshop() -> Iterator[str]:
    """Start a container that has both emulators and the work, compiled."""
    wanted = Image(
        base="debian:trixie-slim",
        apt=tuple(PACKAGES.split()),
        tools=tuple(Tool(name=name) for name in EMULATORS),
        platform="linux/amd64",
    )
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    try:
        for folder in ("benchmarks/work", "examples/int8-gemm", "examples/onnxruntime"):
            target = "/work" if folder == "benchmarks/work" else "/work/"
            output_of(["docker", "cp", REPOSITORY / folder, f"{container}:{target}"])
        output_of(["docker", "exec", "--workdir=/work", container, "sh", "-c", BUILD])
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def main() -> int:
    parts = [*WORK, "forms", "cell", "threads", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="measure this part (default: all)")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=5, metavar="N", help="default: 5"
    )
    parser.add_argument(
        "--no-bochs", action="store_true", help="leave out Bochs, which takes most of the time"
    )
    arguments = parser.parse_args()

    are_met = []
    with workshop() as container:
        bench = Bench(container=container, rounds=arguments.rounds, has_bochs=not arguments.no_bochs)
        print("| work | translator | baseline | ratio | target | Bochs |\n|---|---|---|---|---|---|")
        for result in (result for name in arguments.only or parts for result in bench.part(name)):
            target = result.target + ("" if result.is_met else ": **missed**")
            cells = (result.what, result.translator, result.baseline, result.comparison, target, result.bochs)
            print(f"| {' | '.join(cells)} |", flush=True)
            are_met.append(result.is_met)
    print(f"\n{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}.")
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main())
