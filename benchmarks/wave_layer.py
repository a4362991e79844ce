"""Measure what the wave layer adds to ggml's test-backend-ops, on the software driver."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report
from orchestrator.matrix import load_matrix
from orchestrator.model import Image, Settings, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

REPOSITORY = Path(__file__).parent.parent
DRIVER, LAYER = Tool(name="vulkan"), Tool(name="wave")
CLOCKS = {"wall": "%R", "cpu": "%U %S"}
TIMED = "{ time bash /ggml/run.sh >/tmp/output 2>&1; } 2>&1 || { cat /tmp/output; exit 1; }"


@contextmanager
def workshop(suite: Settings) -> Iterator[str]:
    """A container like the suite's cells."""
    wanted = Image(base=suite.image, apt=suite.apt, setup=suite.setup, tools=(DRIVER, LAYER))
    image = open_runtime("docker").build_image(wanted, Progress())
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "3600"]).strip()
    try:
        output_of(["docker", "cp", REPOSITORY / "examples" / "ggml", f"{container}:/"])
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def ggml_time(container: str, variables: Mapping[str, str]) -> Trial:
    settings = [f"--env={name}={value}" for name, value in variables.items()]
    command = ["docker", "exec", *settings, container, "bash", "-c", TIMED]
    return lambda: sum(map(float, output_of(command).split()))


def cost_of_layer(container: str, suite: Settings, size: int, clock: str, rounds: int) -> Ratio:
    log = output_of(["docker", "exec", container, "mktemp", "-d"]).strip()
    bare = {
        **suite.env,
        "TIMEFORMAT": CLOCKS[clock],
        "VK_DRIVER_FILES": f"{DRIVER.folder}/icd.json",
        "LP_NATIVE_VECTOR_WIDTH": str(32 * size),
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    layered = {
        **bare,
        "VK_ADD_LAYER_PATH": f"{LAYER.folder}/layer",
        "VK_INSTANCE_LAYERS": "VK_LAYER_PROOFMATRIX_wave",
        "PROOFMATRIX_WAVE": str(size),
        "PROOFMATRIX_WAVE_LOG": log,
    }
    seconds, baseline = medians([ggml_time(container, layered), ggml_time(container, bare)], rounds)
    if len(output_of(["docker", "exec", container, "ls", log]).split()) < rounds:
        raise SystemExit("error: the layer counted no dispatch in some run, so its cost was not measured")
    what = f"ggml at {size} lanes, against no layer ({clock} time)"
    return Ratio(what=what, seconds=seconds, baseline=baseline, at_most=1.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, choices=(4, 8, 16, 32, 64), action="append", help="default: 32")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="use cpu on a busy machine")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), default=5, metavar="N", help="default: 5"
    )
    arguments = parser.parse_args()
    suite = load_matrix(REPOSITORY / "matrix.toml").select(["ggml"])[0].settings
    with workshop(suite) as container:
        sizes = arguments.size or [32]
        return report([cost_of_layer(container, suite, n, arguments.clock, arguments.rounds) for n in sizes])


if __name__ == "__main__":
    sys.exit(main())
