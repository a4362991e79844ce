import shutil

import pytest

from orchestrator.axes.tosa import toolchains
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress
from tests.support import REPOSITORY


@pytest.fixture(scope="module")
def ask(engine):
    runtime = open_runtime("docker")
    image = Image(base="debian:trixie-slim", tools=toolchains.find(None, runtime).tools)
    return Asker(runtime, Job(image=runtime.build_image(image, Progress()), env={}, network=False), 1800)


@pytest.fixture
def examples(docker_project):
    shutil.copytree(REPOSITORY / "examples", docker_project.root / "examples")
    shutil.copy(REPOSITORY / "matrix.toml", docker_project.root)
    return docker_project
