import os
import signal
from pathlib import Path

import docker
import pytest
from hypothesis import settings

from orchestrator.errors import UnavailableError
from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from tests.needs import lacking
from tests.support import UserProject, clean_environment

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

# A background job ignores SIGINT, and nohup SIGHUP. The commands that we interrupt would inherit that, but
# they do not inherit a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda number, frame: None)


#: A test with one of these starts Chromium, or runs whole commands, which take half a second each.
SLOW_FIXTURES = {"browser", "host_project", "any_project"}


def pytest_itemcollected(item):
    if "engine" in item.fixturenames:
        item.add_marker(pytest.mark.engine)
    elif not SLOW_FIXTURES.isdisjoint(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    """Other people's real files, which are not ours to ship. Each reader is also tested without them."""
    if not (folder := os.environ.get("PROOFMATRIX_TEST_DATA")):
        pytest.skip("this optional test needs other projects' files, in the folder PROOFMATRIX_TEST_DATA")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def engine():
    """A client of the real container engine. Under CI=true its absence is a failure."""
    try:
        client = docker.from_env(timeout=600)
        client.ping()
    except (docker.errors.DockerException, OSError) as error:
        lacking(f"no container engine answers (run the tests as ./dev pytest): {error}")
    yield client
    client.close()


@pytest.fixture(scope="session")
def bochs_image(engine):
    """The default base with a C compiler and the free emulator."""
    image = Image(
        base="debian:trixie-slim",
        apt=("gcc", "libc6-dev"),
        tools=(Tool(name="bochs"),),
        platform="linux/amd64",
    )
    try:
        return open_runtime("docker").build_image(image, Progress())
    except UnavailableError as error:
        pytest.skip(error.cause)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep builds out of the user's cache. Parallel workers share it, and so share its locks."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "PROOFMATRIX_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
        )
        yield


@pytest.fixture
def host_project(tmp_path):
    """An empty project whose cells run as plain processes."""
    return UserProject(tmp_path / "my project", clean_environment(PROOFMATRIX_RUNTIME="host"))


@pytest.fixture
def docker_project(tmp_path, engine):
    """An empty project whose cells run in containers."""
    return UserProject(tmp_path / "my project", clean_environment())


@pytest.fixture(scope="module")
def shared_docker_project(tmp_path_factory, engine):
    """For one run whose results many tests read."""
    return UserProject(tmp_path_factory.mktemp("shared") / "my project", clean_environment())


@pytest.fixture(params=["host", pytest.param("docker", marks=pytest.mark.engine)])
def any_project(request):
    return request.getfixturevalue(f"{request.param}_project")


@pytest.fixture
def tier_project(docker_project, bochs_image):
    """For cells on the free emulator."""
    return docker_project
