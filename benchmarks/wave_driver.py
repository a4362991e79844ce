"""Compare the CPU time of two wave suites with that at an earlier commit, with its own tools and example.

The first release counted no operation, made no check, and had half as many cases in wave-linalg.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report

REPOSITORY = Path(__file__).parent.parent
FIRST_RELEASE = "f8fb4ee"
AT_MOST = {"wave-linalg": 0.5, "ggml": 1.5}
#: This runs in a checkout, so that the image has the driver and the layer of that checkout.
DESCRIBE_SUITE = """
import json, pathlib, sys
from orchestrator.axes.wave.planning import DRIVER, LAYER
from orchestrator.matrix import load_matrix
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
suite = load_matrix(pathlib.Path("matrix.toml")).select([sys.argv[1]])[0].settings
wanted = Image(base=suite.image, apt=suite.apt, setup=suite.setup, tools=(DRIVER, LAYER))
image = open_runtime("docker").build_image(wanted, Progress())
print(json.dumps({"image": image, "build": suite.build or "true", "run": suite.run, "env": dict(suite.env)}))
"""


def variables(size: int) -> dict[str, str]:
    return {
        "VK_DRIVER_FILES": "/opt/proofmatrix/vulkan",
        "LP_NATIVE_VECTOR_WIDTH": str(32 * size),
        "LP_NOTES_FILE": "/tmp/notes",
        "VK_ADD_LAYER_PATH": "/opt/proofmatrix/wave/layer",
        "VK_INSTANCE_LAYERS": "VK_LAYER_PROOFMATRIX_wave",
        "PROOFMATRIX_WAVE": str(size),
        "PROOFMATRIX_WAVE_LOG": "/tmp/dispatches",
    }


@contextmanager
def trial_of(checkout: Path, name: str, size: int) -> Iterator[Trial]:
    """Build a suite in a container, and yield a trial that gives the CPU time of its `run`."""
    suite = json.loads(output_of([sys.executable, "-c", DESCRIBE_SUITE, name], checkout).splitlines()[-1])
    settings = [f"--env={key}={value}" for key, value in (suite["env"] | variables(size)).items()]
    start = ["docker", "run", "--detach", "--network=none", "--workdir=/project", *settings]
    container = output_of([*start, suite["image"], "sleep", "7200"]).strip()

    def trial() -> float:
        timed = f"TIMEFORMAT='%U %S'; {{ time {suite['run']} >/tmp/output 2>&1; }} 2>&1"
        return sum(map(float, output_of(["docker", "exec", container, "bash", "-c", timed]).split()))

    try:
        output_of(["docker", "cp", checkout / "examples", f"{container}:/project"])
        output_of(["docker", "exec", container, "sh", "-c", suite["build"]])
        yield trial
    finally:
        output_of(["docker", "rm", "--force", container])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", default=FIRST_RELEASE, help="a commit (default: the first release)")
    parser.add_argument("--size", type=int, default=32, help="default: 32")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "baseline.tar")
        output_of(["git", "archive", "--output", archive, arguments.baseline], REPOSITORY)
        output_of(["tar", "--extract", "--file", archive, "--directory", folder])
        for name, at_most in AT_MOST.items():
            with ExitStack() as stack:
                checkouts = (REPOSITORY, Path(folder))
                trials = [stack.enter_context(trial_of(each, name, arguments.size)) for each in checkouts]
                now, before = medians(trials, arguments.rounds)
            what = f"{name} at {arguments.size}"
            ratios.append(Ratio(what=what, seconds=now, baseline=before, at_most=at_most))
    return report(ratios)


if __name__ == "__main__":
    sys.exit(main())
