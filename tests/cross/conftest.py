from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross.building import toolchain
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress

PROGRAMS = Path(__file__).with_name("programs")
LAUNCH = f"{FOREIGN_TOOL.folder}/launch"


@dataclass
class Machine:
    """The image of a cell of one architecture, for tests of the launcher itself."""

    ask: Asker
    compiler: str

    def sections(self, script, files=None):
        """Run the script among our programs, and split what it prints at its lines of `== NAME`."""
        given = {path.name: path.read_bytes() for path in PROGRAMS.iterdir()}
        given |= {name: text.encode() for name, text in (files or {}).items()}
        output = self.ask(f'cp "$given"/* .; CC={self.compiler} launch={LAUNCH}\n{script}', given)
        before, *parts = f"\n{output}".split("\n== ")
        assert not before.strip(), output
        return {name: text for name, _, text in (part.partition("\n") for part in parts)}


@pytest.fixture(scope="session")
def machine_of(engine):
    def machine(name):
        architecture, runtime = isa.architectures()[name], open_runtime("docker")
        image = Image(
            base="debian:trixie-slim",
            layers=(toolchain(architecture),),
            tools=(architecture.tool,),
            platform="linux/amd64",
        )
        job = Job(image=runtime.build_image(image, Progress()), env={}, network=False)
        return Machine(Asker(runtime, job), f"{architecture.triplet}-gcc")

    return machine
