"""Count the instructions that the wave layer adds to ggml's test-backend-ops, on the software driver.

Single runs differ by a third in wall time and in CPU time, because ggml spins while it waits for the driver.
Valgrind runs the threads in fair turns, so its counts repeat far better. It is also slow, so by default only
one operation runs, at a narrow size. That leaves ggml less work to set against the layer's.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.timing import output_of
from orchestrator.axes.wave.planning import DRIVER, LAYER, SOFTWARE_SIZES
from orchestrator.matrix import load_matrix
from orchestrator.model import Image, Settings
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

REPOSITORY = Path(__file__).parent.parent
AT_MOST = 1.05
LOG = "/tmp/dispatches"
COUNTED = f"""
rm -f /tmp/counted.*; : >{LOG}
valgrind --tool=cachegrind --cache-sim=no --fair-sched=yes --trace-children=yes \
    --cachegrind-out-file=/tmp/counted.%p bash /ggml/run.sh -o "$OPERATIONS" >/tmp/output 2>&1 ||
    {{ cat /tmp/output; exit 1; }}
grep -h ^summary: /tmp/counted.*
sed 's/^/dispatches: /' {LOG}
"""


def build_image(suite: Settings) -> str:
    """Build an image like that of the suite's cells, with Valgrind."""
    wanted = Image(base=suite.image, apt=(*suite.apt, "valgrind"), setup=suite.setup, tools=(DRIVER, LAYER))
    return open_runtime("docker").build_image(wanted, Progress())


@contextmanager
def workshop(image: str) -> Iterator[str]:
    container = output_of(["docker", "run", "--detach", "--network=none", image, "sleep", "7200"]).strip()
    try:
        output_of(["docker", "cp", REPOSITORY / "examples" / "ggml", f"{container}:/"])
        yield container
    finally:
        output_of(["docker", "rm", "--force", container])


def count(image: str, variables: Mapping[str, str]) -> tuple[int, int]:
    """Return the instructions of all the suite's processes, and the dispatches that the layer saw."""
    settings = [f"--env={name}={value}" for name, value in variables.items()]
    with workshop(image) as container:
        printed = output_of(["docker", "exec", *settings, container, "bash", "-c", COUNTED])
    instructions, dispatches = (
        sum(map(int, re.findall(rf"^{label}: (\d+)", printed, re.MULTILINE)))
        for label in ("summary", "dispatches")
    )
    return instructions, dispatches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, choices=SOFTWARE_SIZES, default=8, help="default: 8")
    parser.add_argument("--operations", default="ARGMAX", help="ggml's, with commas (default: ARGMAX)")
    arguments = parser.parse_args()
    size = arguments.size
    suite = load_matrix(REPOSITORY / "matrix.toml").select(["ggml"])[0].settings
    bare = {**suite.env, "VK_DRIVER_FILES": DRIVER.folder, "LP_NATIVE_VECTOR_WIDTH": str(32 * size)}
    bare["OPERATIONS"] = arguments.operations
    layered = {
        **bare,
        "VK_ADD_LAYER_PATH": f"{LAYER.folder}/layer",
        "VK_INSTANCE_LAYERS": "VK_LAYER_PROOFMATRIX_wave",
        "PROOFMATRIX_WAVE": str(size),
        "PROOFMATRIX_WAVE_LOG": LOG,
    }
    # A count does not depend on the load, so the three runs may share the cores.
    with ThreadPoolExecutor() as pool:
        runs = pool.map(partial(count, build_image(suite)), (bare, layered, bare))
        (first, _), (with_layer, dispatches), (second, _) = runs
    if not dispatches:
        raise SystemExit("error: the layer counted no dispatch, so its cost was not measured")
    ratio = with_layer / min(first, second)
    print("| what | instructions | with no layer | ratio | target |\n|---|---|---|---|---|")
    print(
        f"| {arguments.operations} at {size} lanes, {dispatches} dispatches | {with_layer:,} "
        f"| {min(first, second):,} "
        f"| {ratio:.4f} | at most {AT_MOST}: {'missed' if ratio > AT_MOST else 'met'} |"
    )
    print(f"\nThe two runs with no layer differ by {abs(first - second) / min(first, second):.2%}.")
    return int(ratio > AT_MOST)


if __name__ == "__main__":
    sys.exit(main())
