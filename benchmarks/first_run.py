"""Time what a new user waits for, on container engines that start empty. It must run as root on Debian.

It measures the committed state of the checkout. These two targets are times and not ratios, since they stand
for a person's patience.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import output_of, wall_time
from tests.containers.loopback_registry import loopback_registry

REPOSITORY = Path(__file__).resolve().parent.parent
README_SECONDS, TUTORIAL_SECONDS = 240, 60
#: The tutorial gives each of its files as a name in backticks, a colon, and a fenced block.
TUTORIAL_FILE = re.compile(r"`([\w.]+)`:\n\n```(?:c|make)\n(.*?)```", re.DOTALL)


@contextmanager
def new_engine(dev: Path, folder: Path) -> Iterator[None]:
    """Make `./dev` start a new private container engine, whether or not another one answers."""
    os.environ["PROOFMATRIX_DEV_DIR"] = str(folder)
    os.environ["DOCKER_HOST"] = f"unix://{folder}/docker.sock"
    os.environ["PROOFMATRIX_CACHE"] = f"{folder}-cache"
    try:
        yield
    finally:
        subprocess.run([dev, "--stop"], capture_output=True, check=False)


def tutorials_first_verdict(dev: Path, folder: Path) -> float:
    folder.mkdir()
    for name, text in TUTORIAL_FILE.findall((dev.parent / "docs/tutorial.md").read_text(encoding="utf-8")):
        (folder / name).write_text(text, encoding="utf-8")
    # This starts the container engine and gives it the base image, which is not part of the time.
    output_of([dev, "true"])
    # The tutorial's first run ends with two unproven cells, and so with a failing status.
    steps = "proofmatrix init && { proofmatrix run >log 2>&1; grep '2 cells: 2 unproven' log; }"
    seconds = wall_time([dev, "sh", "-c", steps], folder)()
    if "building the translator tool" in (folder / "log").read_text(encoding="utf-8"):
        raise SystemExit("error: the tool was compiled and not pulled, so the time means nothing")
    return seconds


def is_met(what: str, seconds: float, limit: int) -> bool:
    print(f"{what}: {seconds:.0f} s; under {limit} s: {'met' if seconds < limit else 'missed'}.")
    return seconds < limit


def main() -> int:
    os.environ.pop("PROOFMATRIX_TOOLS", None)
    with tempfile.TemporaryDirectory() as name, loopback_registry(Path(name)) as registry:
        work = Path(name)
        output_of(["git", "clone", "--quiet", REPOSITORY, clone := work / "clone"])
        dev = clone / "dev"
        with new_engine(dev, work / "first"):
            readme = wall_time([dev, "nox", "-s", "tier(spr)"], clone)()
            os.environ["PROOFMATRIX_TOOLS"] = f"{registry}/team"
            output_of([dev, "proofmatrix", "tools", "push", "tier=spr"], clone)
        with new_engine(dev, work / "second"):
            tutorial = tutorials_first_verdict(dev, work / "tutorial")
    met = [
        is_met("The README's nox command, in a fresh clone with no registry", readme, README_SECONDS),
        is_met("The tutorial's first verdict, with the tools in a registry", tutorial, TUTORIAL_SECONDS),
    ]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
