"""One container, in which the test programs run both on the host's CPU and on each emulator."""

import io
import os
import tarfile
from copy import copy
from functools import cache
from pathlib import Path

import pytest

from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from tests.conformance.forms import FEATURES, vector_forms
from tests.conformance.references import BASELINE, method_of
from tests.conformance.state import RECORD_SIZE, State
from tests.conformance.suite import Trial, chip_of

EMULATORS = ("translator", "bochs")
PROGRAMS = Path(__file__).parent / "programs"
ROUNDS = int(os.environ.get("CONFORMANCE_ROUNDS", "2"))
COMPILE = """
gcc -O1 -Wall -Werror -mgeneral-regs-only -mno-red-zone -o step step.c &&
gcc -O1 -Wall -Werror -mgeneral-regs-only -o blocks blocks.c &&
gcc -O1 -Wall -Werror -mf16c -mfma -o tiles tiles.c -lm &&
gcc -O1 -Wall -Werror -o topology topology.c &&
gcc -O1 -Wall -Werror -mxsave -o fresh fresh.c
"""
LINUX_FLAGS = {"SSE3": "pni", "SHA": "sha_ni", "AVX512_VBMI": "avx512vbmi", "AVX512_IFMA": "avx512ifma"}


class Machines:
    """Runs programs on a chip, which is one of the launcher's flags, or None for the host's CPU."""

    def __init__(self, container):
        self.container, self.emulator, self.options = container, None, ()
        flags = set(self.run(None, "grep -m1 ^flags /proc/cpuinfo").decode().split())
        self.host_features = {
            name for name in FEATURES.values() if LINUX_FLAGS.get(name, name.lower()) in flags
        }

    def using(self, emulator, *options):
        """Return the same machines, with their chips on this emulator."""
        made = copy(self)
        made.emulator, made.options = emulator, options
        return made

    def put(self, name, content):
        packed, member = io.BytesIO(), tarfile.TarInfo(name)
        member.size = len(content)
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.addfile(member, io.BytesIO(content))
        self.container.put_archive("/tmp", packed.getvalue())

    def get(self, name):
        chunks, _ = self.container.get_archive(f"/tmp/{name}")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            return archive.extractfile(name).read()

    def run(self, chip, script):
        launcher = (
            [f"/opt/proofmatrix/{self.emulator}/launch", f"-{chip}", *self.options, "--"] if chip else []
        )
        command = ["timeout", "3000", *launcher, "sh", "-c", script]
        status, (stdout, stderr) = self.container.exec_run(command, workdir="/tmp", demux=True)
        assert status == 0, stderr
        return stdout or b""

    def step(self, chip, cases):
        self.put("before", b"".join(case.before for case in cases))
        self.run(chip, "./step <before >after")
        after = self.get("after")
        return [State(after[at : at + RECORD_SIZE]) for at in range(0, len(after), RECORD_SIZE)]


@pytest.fixture(scope="package")
def host(engine):
    tools = tuple(Tool(name=name) for name in EMULATORS)
    wanted = Image(base="debian:trixie-slim", apt=("gcc", "libc6-dev"), tools=tools, platform="linux/amd64")
    image = open_runtime("docker").build_image(wanted, Progress())
    container = engine.containers.run(
        image, ["sleep", "infinity"], detach=True, init=True, cap_drop=["ALL"], network_mode="none"
    )
    try:
        made = Machines(container)
        if missing := BASELINE - made.host_features:
            pytest.skip(f"the host's CPU is the reference, and it lacks {', '.join(sorted(missing))}")
        for source in PROGRAMS.iterdir():
            made.put(source.name, source.read_bytes())
        made.run(None, COMPILE)
        yield made
    finally:
        container.remove(force=True)


@pytest.fixture(scope="module", params=EMULATORS)
def machines(host, request):
    return host.using(request.param)


@pytest.fixture(scope="module")
def trial_on(machines):
    @cache
    def trial(chip):
        forms = [form for form in vector_forms() if chip_of(form) == chip and method_of(form) != "tiles"]
        return Trial(machines, chip, forms, ROUNDS)

    return trial
