"""Container engines as people really set them up: credential helpers, proxies and ssh."""

import getpass
import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from orchestrator.errors import BrokenError
from orchestrator.model import Tool
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.docker import gpus
from orchestrator.runtimes.docker.engine import Engine
from orchestrator.runtimes.docker.maker import Maker
from orchestrator.support import tools
from orchestrator.support.progress import Progress
from tests.needs import require_program, require_root
from tests.support import loopback_server


@pytest.fixture
def configured(docker_project, tmp_path):
    """Write Docker's own configuration, and return the variables that name it and some helpers."""
    docker_project.write("../docker/docker-credential-failing", "#!/bin/sh\necho locked; exit 1\n", 0o755)

    def configure(**settings):
        (tmp_path / "docker/config.json").write_text(json.dumps(settings))
        return {"DOCKER_CONFIG": str(tmp_path / "docker"), "PATH": f"{tmp_path}/docker:{os.environ['PATH']}"}

    return configure


@pytest.mark.parametrize("helper", ["missing", "failing"])
def test_a_broken_credential_helper_stops_no_build(configured, helper, engine, tmp_path, monkeypatch):
    for name, value in configured(credsStore=helper, credHelpers={"registry.invalid": helper}).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "t").mkdir()
    (tmp_path / "t/Dockerfile").write_text(f"FROM scratch\nCOPY Dockerfile /{uuid.uuid4()}\n")
    monkeypatch.setattr(tools, "tools_folder", lambda: tmp_path)
    built = open_runtime("docker").build_tool(Tool(name="t"), None, Progress())
    assert engine.images.get(built).tags[0].startswith("proofmatrix/tool-t:")
    engine.images.remove(built)


@pytest.mark.parametrize("helper", ["missing", "failing"])
def test_a_pull_that_fails_names_the_broken_credential_helper(docker_project, configured, helper):
    # The test's own server is no registry, so the pull fails whatever the login.
    with loopback_server(lambda port: ["python3", "-m", "http.server", "-b", "127.0.0.1", str(port)]) as port:
        docker_project.matrix(f'suite.s = {{ image = "127.0.0.1:{port}/private:1", run = "true" }}')
        output = docker_project.run(env=configured(credsStore=helper), expect=3)
    assert "no login was sent" in output
    assert f"docker-credential-{helper}" in output


def test_dockers_own_proxies_reach_what_has_network_and_stay_in_no_image(docker_project, configured, engine):
    docker_project.matrix(f"""
        [suite.s]
        setup = 'echo "$ftp_proxy" >/from-setup # {uuid.uuid4()}'
        build = 'echo "$ftp_proxy" >from-build'
        run = 'cat /from-setup from-build; echo "${{ftp_proxy-unset}}"'
    """)
    docker_project.run(env=configured(proxies={"default": {"ftpProxy": "the-proxy"}}))
    assert docker_project.log("s").split() == ["the-proxy", "the-proxy", "unset"]
    image = engine.images.get(docker_project.record("s")["facts"]["image_id"])
    assert "the-proxy" not in f"{image.attrs}{image.history()}"
    engine.images.remove(image.id)


@pytest.fixture
def over_ssh(docker_project, tmp_path):
    """The variables that reach the shared engine through a real ssh server of the test's own."""
    require_root("an ssh server")
    sshd, ssh = require_program("sshd", "openssh-server"), require_program("ssh", "openssh-client")
    Path("/run/sshd").mkdir(exist_ok=True)
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    client = f"-F /dev/null -i {key} -o BatchMode=yes -o StrictHostKeyChecking=accept-new"
    known = f"-o UserKnownHostsFile={tmp_path}/known"
    docker_project.write("../bin/ssh", f'#!/bin/sh\nexec {ssh} {client} {known} "$@"\n', 0o755)
    settings = [f"-oAuthorizedKeysFile={key}.pub", "-oStrictModes=no", "-oUsePAM=yes", "-oPidFile=none"]
    server = [sshd, "-D", "-f", "/dev/null", "-h", key, *settings, "-oPasswordAuthentication=no"]
    engine_socket = os.environ.get("DOCKER_HOST", "").removeprefix("unix://")
    with loopback_server(lambda port: [*server, f"-oListenAddress=127.0.0.1:{port}"]) as port:
        yield {
            "DOCKER_HOST": f"ssh://{getpass.getuser()}@127.0.0.1:{port}{engine_socket}",
            "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        }


def test_a_cell_runs_over_ssh_and_a_refused_login_is_named(docker_project, over_ssh, tmp_path):
    docker_project.matrix('suite.s = { build = "echo made >f", run = "cat f", artifacts = "f" }')
    docker_project.run(env=over_ssh)
    assert docker_project.log("s") == "made\n"
    (tmp_path / "key.pub").write_text("")
    output = docker_project.run(env=over_ssh, expect=3)
    assert "no container engine answers at ssh://" in output
    assert "Permission denied" in output


@pytest.mark.parametrize("event", [{"error": "no luck"}, {"errorDetail": {"message": "no luck"}}])
def test_a_build_error_is_read_in_its_old_and_new_form(event):
    with pytest.raises(BrokenError, match="no luck"):
        Maker(Engine())._follow([{"stream": "Step 1/1"}, event], lambda output: None, "a hint")


def test_nvidias_runtime_is_taken_where_the_engine_has_it(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "DEVICES", tmp_path)
    assert gpus.gpu_access({"runc", "nvidia"}) == {}
    (tmp_path / "nvidiactl").touch()
    assert gpus.gpu_access({"runc", "nvidia"}) == {"runtime": "nvidia"}
    assert list(gpus.gpu_access({"runc"})) == ["device_requests"]
    assert "container toolkit" in gpus.refusal("failed to discover GPU vendor from CDI: no known GPU").hint
