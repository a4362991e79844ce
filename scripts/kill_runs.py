"""Kill runs at random moments, resume each, and check that nothing is lost and nothing is left.

usage: ./dev python scripts/kill_runs.py [ROUNDS]
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import docker

CELLS = 4
RUN = [sys.executable, "-m", "orchestrator", "run", "-j2"]
MATRIX = """
axes.n = {values}
[suite.s]
over = "n"
build_per = []
build_env.{token} = "1"
env.{token} = "1"
build = "cp source built"
run = "sleep 0.2; cmp source built"
"""


def faults(project: Path, token: str) -> list[str]:
    resumed = subprocess.run([*RUN, "--resume"], cwd=project, capture_output=True, text=True, check=False)
    gate = subprocess.run([*RUN[:3], "gate"], cwd=project, capture_output=True, text=True, check=False)
    found = [done.stdout + done.stderr for done in (resumed, gate) if done.returncode]
    verdicts = [json.loads(path.read_text())["verdict"] for path in project.glob("*/cells/*/result.json")]
    if verdicts != ["passed"] * CELLS:
        found.append(f"the records say {verdicts}")
    containers = docker.from_env().containers.list(all=True, ignore_removed=True)
    return found + [
        f"{c.name} is left" for c in containers if f"{token}=1" in (c.attrs["Config"]["Env"] or ())
    ]


def main(rounds: int) -> int:
    token, failures, killed = f"T{uuid.uuid4().hex}", 0, 0
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        os.environ["PROOFMATRIX_CACHE"] = f"{folder}/cache"
        (project / "matrix.toml").write_text(MATRIX.format(values=list(range(CELLS)), token=token))
        (project / "source").write_text("first")
        started = time.monotonic()
        subprocess.run(RUN, cwd=project, stdout=subprocess.DEVNULL, check=True)
        whole_run = time.monotonic() - started
        while killed < rounds:
            (project / "source").write_text(uuid.uuid4().hex)
            process = subprocess.Popen(RUN, cwd=project, stdout=subprocess.DEVNULL)
            time.sleep(moment := random.uniform(0, whole_run))
            process.kill()
            killed += process.wait() < 0
            for fault in faults(project, token):
                failures += 1
                print(f"killed after {moment:.2f} s: {fault}")
    print(f"{killed} runs killed and resumed: {failures} faults")
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
