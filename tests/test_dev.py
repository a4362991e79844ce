"""./dev, on a small project of its own and with an engine folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import docker
import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
BASE = "debian:trixie-slim"

pytestmark = pytest.mark.engine

PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
# Needs no package index: the wheel only borrows the packages of the Python that runs these tests.
BACKEND = f"""\
import zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "small-1-py3-none-any.whl", "small-1.dist-info/"
    with zipfile.ZipFile(folder + "/" + name, "w") as wheel:
        wheel.writestr("small.pth", {sysconfig.get_path("purelib")!r})
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: small\\nVersion: 1\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "RECORD", "")
    return name
"""

HAS_OWN_ENGINE = Path("/var/run/docker.sock").exists()
CAN_START_ENGINE = os.geteuid() == 0 and all(map(shutil.which, ["dockerd", "mmdebstrap", "apt-get"]))
needs_private_engine = pytest.mark.skipif(
    HAS_OWN_ENGINE or not CAN_START_ENGINE,
    reason="a private engine needs root, dockerd, mmdebstrap, and no default engine",
)


class Checkout:
    def __init__(self, folder):
        self.root = folder / "check out"
        self.root.mkdir()
        shutil.copy(REPOSITORY / "dev", self.root)
        shutil.copytree(REPOSITORY / "scripts", self.root / "scripts")
        (self.root / "pyproject.toml").write_text(PYPROJECT)
        (self.root / "backend.py").write_text(BACKEND)
        self.state = folder / "engine"
        self.host = f"unix://{self.state}/docker.sock"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DOCKER_")}
        self.env |= {
            "DOCKER_CONFIG": str(folder / "no-contexts"),
            "PIP_NO_INDEX": "1",
            # A file, so no engine can be had until a test names a folder.
            "PROOFMATRIX_DEV_DIR": str(self.root / "pyproject.toml"),
        }

    def start(self, *args, cwd=None, **env):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([self.root / "dev", *args], cwd=cwd, env=self.env | env, text=True, **pipes)

    def dev(self, *args, stdin="", **options):
        """Reads both pipes to their end, so a daemon that held one open would be a timeout."""
        process = self.start(*args, **options)
        out, err = process.communicate(stdin, timeout=600)
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def with_engine(self, *args, **env):
        return self.dev(*args, PROOFMATRIX_DEV_DIR=str(self.state), **env)

    @property
    def engine_pid(self):
        return int((self.state / "docker.pid").read_text())


@pytest.fixture(scope="module")
def checkout():
    # Not tmp_path: the path of a socket is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="dev") as folder:
        yield Checkout(Path(folder).resolve())


@pytest.fixture(scope="module")
def no_registry():
    """A proxy that refuses every connection, so that a pull fails here as it does offline."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"HTTPS_PROXY": f"http://127.0.0.1:{closed.getsockname()[1]}"}


@pytest.fixture(scope="module")
def first_start(checkout, no_registry):
    yield checkout.with_engine("printenv", "DOCKER_HOST", **no_registry)
    checkout.with_engine("--stop")


@pytest.fixture
def engine(checkout, first_start, no_registry):
    checkout.with_engine("true", **no_registry)
    return checkout


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("args", [[], ["--stpo"]])
def test_a_wrong_call_gets_the_usage(checkout, args):
    result = checkout.dev(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("usage: ./dev CMD...")


def test_the_command_keeps_its_directory_arguments_streams_and_status(checkout, tmp_path):
    script = 'pwd; command -v python; printf "%s|" "$@"; cat; exit 7'
    result = checkout.dev("sh", "-c", script, "sh", "tier(spr)", "a  b", "", cwd=tmp_path, stdin="typed")
    assert result.returncode == 7
    assert result.stdout == f"{tmp_path}\n{checkout.root}/.venv/bin/python\ntier(spr)|a  b||typed"


@pytest.mark.skipif(HAS_OWN_ENGINE, reason="./dev would use the default engine")
def test_with_no_engine_to_be_had_it_says_what_to_install_and_goes_on(checkout):
    result = checkout.dev("echo", "ran")
    assert (result.returncode, result.stdout) == (0, "ran\n")
    assert "apt-get install docker.io" in result.stderr


def test_a_changed_pyproject_is_installed_once_by_callers_at_the_same_time(checkout):
    checkout.dev("true")
    assert "installing" not in checkout.dev("true").stderr
    (checkout.root / "pyproject.toml").write_text(PYPROJECT + "# changed\n")
    callers = [checkout.start("true") for _ in range(3)]
    said = "".join(caller.communicate(timeout=600)[1] for caller in callers)
    assert [caller.returncode for caller in callers] == [0, 0, 0]
    assert said.count("installing the Python packages") == 1
    assert "making" not in said


def test_a_failed_install_runs_nothing_and_is_tried_again(checkout):
    pyproject = checkout.root / "pyproject.toml"
    good = pyproject.read_text()
    pyproject.write_text("[broken")
    results = [checkout.dev("echo", "ran") for _ in range(2)]
    pyproject.write_text(good)
    for result in results:
        assert (result.returncode, result.stdout) == (1, "")
        assert "error: pip could not install the project\nhint: " in result.stderr


def test_stop_spares_the_process_that_a_stale_pid_file_names(checkout, bystander, tmp_path):
    (tmp_path / "docker.pid").write_text(str(bystander.pid))
    assert checkout.dev("--running", PROOFMATRIX_DEV_DIR=str(tmp_path)).returncode == 1
    result = checkout.dev("--stop", PROOFMATRIX_DEV_DIR=str(tmp_path))
    assert result.returncode == 0
    assert "no private engine runs" in result.stderr
    assert bystander.poll() is None


@needs_private_engine
def test_without_a_registry_the_base_is_bootstrapped_slim(engine, first_start):
    assert first_start.stdout == f"{engine.host}\n", first_start.stderr
    assert "bootstrapping" in first_start.stderr
    script = ". /etc/os-release; echo $VERSION_CODENAME; find /usr/share/man /usr/share/doc/apt -type f"
    client = docker.DockerClient(engine.host)
    output = client.containers.run(BASE, ["sh", "-c", script], network_mode="none", remove=True)
    client.close()
    assert output.decode().split() == ["trixie", "/usr/share/doc/apt/copyright"]


@needs_private_engine
def test_a_running_engine_is_adopted_in_silence(engine):
    pid = engine.engine_pid
    result = engine.with_engine("printenv", "DOCKER_HOST")
    assert (result.stdout, result.stderr, engine.engine_pid) == (f"{engine.host}\n", "", pid)


@needs_private_engine
def test_an_engine_at_docker_host_is_used_as_it_is(engine, tmp_path):
    unused = tmp_path / "unused"
    result = engine.dev("printenv", "DOCKER_HOST", DOCKER_HOST=engine.host, PROOFMATRIX_DEV_DIR=str(unused))
    assert (result.stdout, result.stderr) == (f"{engine.host}\n", "")
    assert not unused.exists()


@needs_private_engine
def test_stop_spares_the_dockerd_of_another_folder(engine, tmp_path):
    shutil.copy(engine.state / "docker.pid", tmp_path)
    engine.dev("--stop", PROOFMATRIX_DEV_DIR=str(tmp_path))
    assert engine.with_engine("--running").returncode == 0


@needs_private_engine
def test_a_killed_engine_comes_back_with_its_image(engine, bystander, no_registry):
    os.kill(engine.engine_pid, signal.SIGKILL)
    while engine.with_engine("--running").returncode == 0:
        time.sleep(0.05)
    for pid_file in engine.state / "docker.pid", *engine.state.glob("exec/containerd/containerd.pid"):
        pid_file.write_text(str(bystander.pid))
    result = engine.with_engine("printenv", "DOCKER_HOST", **no_registry)
    assert result.stdout == f"{engine.host}\n", result.stderr
    assert "starting" in result.stderr
    assert "pulling" not in result.stderr
    assert bystander.poll() is None


@needs_private_engine
def test_stop_ends_the_engine_and_leaves_no_mount(engine):
    client = docker.DockerClient(engine.host)
    client.containers.run("debian:trixie-slim", "true", network_mode="host", remove=True)
    assert engine.with_engine("--stop").returncode == 0
    assert engine.with_engine("--running").returncode == 1
    assert str(engine.state) not in Path("/proc/mounts").read_text()
    with pytest.raises(docker.errors.DockerException):
        docker.DockerClient(engine.host)


@needs_private_engine
def test_a_daemon_that_takes_a_moment_to_get_its_name_is_waited_for(engine, tmp_path):
    engine.with_engine("--stop")
    wrapper = tmp_path / "dockerd"
    wrapper.write_text(f"""#!/bin/sh\nexec sh -c 'sleep 1; exec {shutil.which("dockerd")} "$@"' sh "$@"\n""")
    wrapper.chmod(0o755)
    result = engine.with_engine("printenv", "DOCKER_HOST", PATH=f"{tmp_path}:{engine.env['PATH']}")
    assert result.stdout == f"{engine.host}\n", result.stderr
