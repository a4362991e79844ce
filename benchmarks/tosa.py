"""Validate and execute 100 models, beside shell loops that call the tools once for each model.

Run as `./dev python -m benchmarks.tosa`.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.timing import Ratio, medians, report, wall_time
from orchestrator.axes.tosa import coverage, operators, seeds, targets, toolchains
from orchestrator.axes.tosa.inspection import Report, inspect
from orchestrator.axes.tosa.tensors import TensorType
from orchestrator.matrix import load_matrix
from orchestrator.model import Image, Outcome
from orchestrator.results import details
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/tosa/int8.mlir"
EXTRAS = "+FP +int16 +int4 +int16+int4 +cf +doubleround +FP+bf16 +dynamic +FP+fft+bf16"
TARGETS = ["1.0+INT", *(f"1.0+INT{extra}" for extra in EXTRAS.split())]
SIZES = range(1, 101)
MODELS = {f"{n}.mlir": EXAMPLE.read_text().replace("x16x", f"x{n}x").encode() for n in SIZES}

TOOLS = "/opt/proofmatrix/tosa"
OPTIONS = " ".join(f"'{targets.parse(target).options}'" for target in TARGETS)
VALIDATING = f"""for target in {OPTIONS}; do for model in "$given"/*.mlir; do
    {TOOLS}/tosa-opt "$model" -tosa-attach-target="$target" -tosa-validate=strict-op-spec-alignment >/dev/null
done; done"""
EXECUTING = f"""cd "$given"; for model in *.mlir; do
    {TOOLS}/tosa-opt "$model" -tosa-serialize=tosa-flatbuffer-filename=m.tosa -o /dev/null
    {TOOLS}/tosa_reference_model --tosa_level EIGHTK --tosa_file m.tosa --ifm_name TosaInput_0,TosaInput_1 \\
        --ifm_file "$model.0.npy,$model.1.npy" --ofm_name TosaOutput_0 --ofm_file out.npy
done"""


def inputs() -> dict[str, bytes]:
    files = {}
    for size in SIZES:
        tensors = [TensorType.parse(f"tensor<{shape}xi8>") for shape in (f"1x4x{size}", f"1x{size}x8")]
        for number, tensor in enumerate(tensors):
            files[f"{size}.mlir.{number}.npy"] = tensor.file_of(
                seeds.kinds_for(tensors)[0].make(tensor, number)
            )
    return files


def asker() -> Asker:
    runtime = open_runtime("docker")
    tools = toolchains.find(None, runtime).tools
    image = runtime.build_image(Image(base="debian:trixie-slim", tools=tools), Progress())
    return Asker(runtime, Job(image=image, env={}, network=False), 3600)


def shell_loop(loop: str, files: Mapping[str, bytes]) -> float:
    """Time the loop in one container, with that container's start."""
    ask = asker()
    started = time.perf_counter()
    if said := ask(loop, files):
        raise SystemExit(f"error: the loop failed\n{said}")
    return time.perf_counter() - started


def command(folder: Path, values: Sequence[str], *, execute: bool) -> float:
    """Time the whole of `proofmatrix run`, from Python's start to the reports."""
    suite = f"over = 'tosa', models = '*.mlir', witness = [], execute = {str(execute).lower()}"
    (folder / "matrix.toml").write_text(f"axes.tosa = {list(values)}\nsuite.s = {{ {suite} }}")
    return wall_time([sys.executable, "-m", "orchestrator", "run", "-j1"], folder)()


def table(folder: Path) -> Ratio:
    """Time a cell's first table, with its file, beside the validation of the same models in this process."""
    suite = "over = 'tosa', models = '*.mlir', must_use = '*'"
    (folder / "matrix.toml").write_text(f"axes.tosa = '{TARGETS[0]}'\nsuite.s = {{ {suite} }}")
    (cell,) = load_matrix(folder / "matrix.toml").select([])
    target, ask = targets.parse(TARGETS[0]), asker()
    outcome = Outcome(status=0, log=folder / "log", files=folder, evidence=folder / "evidence")
    started = time.perf_counter()
    found: Report = inspect(cell, target, toolchains.find(None, ask.runtime), outcome, ask)
    validated = time.perf_counter()
    used = {model.name: operators.used_by(answer.live) for model, answer in found.accepted.items()}
    details.keep(coverage.of_cell(cell, target, used), outcome.evidence)
    seconds = time.perf_counter() - validated
    what = "what the table adds to validating 100 models"
    return Ratio(what=what, seconds=seconds, baseline=validated - started, at_most=0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--table", action="store_true", help="time only the table of operators and types")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in MODELS.items():
            (folder / file).write_bytes(content)
        of_the_table = table(folder)
        if arguments.table:
            return report([of_the_table])
        command(folder, TARGETS[:1], execute=True)
        trials = [
            partial(command, folder, TARGETS, execute=False),
            partial(shell_loop, VALIDATING, MODELS),
            partial(command, folder, TARGETS[:1], execute=False),
            partial(command, folder, TARGETS[:1], execute=True),
            partial(command, folder, TARGETS, execute=True),
            partial(shell_loop, EXECUTING, MODELS | inputs()),
        ]
        validate_ten, validating, validate_one, execute_one, execute_ten, executing = medians(
            trials, rounds=arguments.rounds
        )
    executed = partial(Ratio, baseline=executing)
    return report(
        [
            Ratio(
                what="validating 100 models on 10 targets",
                seconds=validate_ten,
                baseline=validating,
                at_most=1,
            ),
            executed(what="what execute adds, on 1 target", seconds=execute_one - validate_one, at_most=1.2),
            # The ten targets have one level, so they must take no more than one target does.
            executed(
                what="what execute adds, on 10 targets", seconds=execute_ten - validate_ten, at_most=1.2
            ),
            executed(what="the whole command, on 1 target", seconds=execute_one),
            of_the_table,
        ]
    )


if __name__ == "__main__":
    raise SystemExit(main())
