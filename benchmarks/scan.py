"""Time `proofmatrix scan` on a library, beside `objdump -d` of the same file."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Ratio, medians, output_of, report, wall_time
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

ONNXRUNTIME = Image(
    base="debian:trixie-slim", apt=("python3-onnxruntime", "python3-pytest"), platform="linux/amd64"
)


def copy_onnxruntime(folder: Path) -> Path:
    image = open_runtime("docker").build_image(ONNXRUNTIME, Progress())
    copy = "cp -L /usr/lib/x86_64-linux-gnu/libonnxruntime.so.1.?? /out/libonnxruntime.so"
    output_of(["docker", "run", "--rm", "--network=none", f"--volume={folder}:/out", image, "sh", "-c", copy])
    return folder / "libonnxruntime.so"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: Debian's onnxruntime library")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = arguments.file.resolve() if arguments.file else copy_onnxruntime(folder)
        scan = wall_time([sys.executable, "-m", "orchestrator", "scan", file], folder)
        objdump = wall_time(["sh", "-c", 'objdump -d "$0" >/dev/null', file])
        seconds, baseline = medians([scan, objdump], arguments.rounds)
    return report(
        [Ratio(what=f"scan of {file.name}, against objdump -d", seconds=seconds, baseline=baseline)]
    )


if __name__ == "__main__":
    sys.exit(main())
