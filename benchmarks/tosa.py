"""100 models on 10 targets, beside a shell loop that calls the tool once for each pair.

Run as `./dev python -m benchmarks.tosa`.
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import Ratio, medians, report, wall_time
from orchestrator.axes.tosa import targets, toolchains
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/tosa/int8.mlir"
EXTRAS = (
    "",
    "+FP",
    "+int16",
    "+int4",
    "+int16+int4",
    "+cf",
    "+doubleround",
    "+FP+bf16",
    "+dynamic",
    "+FP+fft+bf16",
)
TARGETS = [f"1.0+INT{extra}" for extra in EXTRAS]
MODELS = {f"{n}.mlir": EXAMPLE.read_text().replace("x16x", f"x{n + 1}x") for n in range(100)}


def shell_loop() -> float:
    """In one container, whose start is a hundredth of the time."""
    runtime = open_runtime("docker")
    toolchain = toolchains.find(None, runtime)
    image = runtime.build_image(Image(base="debian:trixie-slim", tools=toolchain.tools), Progress())
    options = " ".join(f"'{targets.parse(target).options}'" for target in TARGETS)
    loop = f"""for target in {options}; do for model in "$given"/*; do
        {toolchain.program} "$model" -tosa-attach-target="$target" \\
            -tosa-validate=strict-op-spec-alignment >/dev/null
    done; done"""
    started = time.perf_counter()
    said = Asker(runtime, Job(image=image, env={}, network=False))(
        loop, {k: v.encode() for k, v in MODELS.items()}
    )
    if said:
        raise SystemExit(f"error: the loop failed\n{said}")
    return time.perf_counter() - started


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in MODELS.items():
            (folder / file).write_text(text)
        (folder / "matrix.toml").write_text(
            f"axes.tosa = {TARGETS}\n[suite.s]\nover = 'tosa'\nmodels = '*.mlir'"
        )
        ours = wall_time([sys.executable, "-m", "orchestrator", "run", "-j1"], folder)
        ours()
        seconds, baseline = medians([ours, shell_loop], rounds=3)
    return report(
        [Ratio(what="100 models on 10 targets, -j1", seconds=seconds, baseline=baseline, at_most=1)]
    )


if __name__ == "__main__":
    raise SystemExit(main())
