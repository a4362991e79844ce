"""A container like a wave cell's, in which real programs run under the layer."""

import io
import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.axes.wave import dispatches
from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

PROGRAMS = Path(__file__).parent / "programs"
DRIVER = "/opt/proofmatrix/vulkan/icd.json"
LAYER = "VK_LAYER_PROOFMATRIX_wave"
SPY = "VK_LAYER_TEST_spy"
LOG_MARK = "\n-- log --\n"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    log: str

    @property
    def devices(self):
        return [json.loads(line) for line in self.stdout.splitlines() if line.startswith("{")]

    @property
    def tallies(self):
        with tempfile.TemporaryDirectory() as evidence:
            path = Path(evidence, dispatches.TALLIES)
            path.parent.mkdir()
            path.write_text(self.log)
            return dispatches.read(Path(evidence))

    @property
    def identities(self):
        return {tally.device for tally in self.tallies}

    @property
    def counts(self):
        """Size -> dispatches, and those with subgroup operations, with matrix operations, and with either."""
        totals = {}
        for tally in filter(lambda tally: tally.dispatches, self.tallies):
            kinds = (True, tally.subgroup_ops, tally.matrix_ops, tally.subgroup_ops or tally.matrix_ops)
            so_far = totals.get(tally.size, (0, 0, 0, 0))
            totals[tally.size] = tuple(
                n + tally.dispatches * kind for n, kind in zip(so_far, kinds, strict=True)
            )
        return totals

    def said(self, topic):
        lines = self.stdout.splitlines()
        return [line.partition(":")[2].strip() for line in lines if line.startswith(f"{topic}:")]


@pytest.fixture(scope="session")
def wave_container(engine):
    wanted = Image(
        base="debian:trixie-slim",
        apt=("g++", "glslang-tools", "libvulkan-dev", "make"),
        tools=(Tool(name="vulkan"), Tool(name="wave")),
    )
    made = engine.containers.run(
        open_runtime("docker").build_image(wanted, Progress()),
        ["sleep", "3600"],
        detach=True,
        init=True,
        cap_drop=["ALL"],
        network_mode="none",
    )
    try:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path in PROGRAMS.iterdir():
                member = tarfile.TarInfo(f"programs/{path.name}")
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))
        made.put_archive("/", packed.getvalue())
        status, output = made.exec_run(["make", "-j2", "-C", "/programs"])
        assert status == 0, output.decode()
        yield made
    finally:
        made.remove(force=True)


@pytest.fixture(scope="session")
def shell(wave_container):
    """Run a script as nobody, on a driver of `lanes` lanes, with the layer set to `wave`."""

    def run(script, *, wave=8, lanes=8, layer=True, spy=False, status=0, **variables):
        environment = {
            "PATH": "/programs:/opt/proofmatrix/wave:/usr/bin:/bin",
            "VK_DRIVER_FILES": DRIVER,
            "LP_NATIVE_VECTOR_WIDTH": 32 * lanes,
            "MESA_SHADER_CACHE_DISABLE": "true",
            "VK_ADD_LAYER_PATH": "/opt/proofmatrix/wave/layer:/programs",
            "VK_INSTANCE_LAYERS": ":".join([LAYER] * layer + [SPY] * spy),
            "PROOFMATRIX_WAVE": wave,
            "PROOFMATRIX_WAVE_LOG": "log",
            **variables,
        }
        around = 'cd "$(mktemp -d)"; timeout 120 sh -ec "$1"; status=$?; printf %s "$2"'
        command = ["sh", "-c", around + "; cat log 2>/dev/null; exit $status", "sh", script, LOG_MARK]
        ended, (stdout, stderr) = wave_container.exec_run(
            command, environment=environment, user="65534:65534", demux=True
        )
        printed, _, log = stdout.decode().partition(LOG_MARK)
        done = Run(ended, printed, (stderr or b"").decode(), log)
        assert ended == status, done
        return done

    return run
