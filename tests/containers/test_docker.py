import signal
import uuid

import pytest

from tests.support import wait_for


@pytest.fixture
def token(engine):
    """A word that makes a test's layers its own. They are removed afterwards."""
    word = uuid.uuid4().hex
    yield word
    for image in engine.api.images("proofmatrix/setup"):
        if engine.containers.run(image["Id"], ["sh", "-c", f"ls /{word} 2>&-; :"], remove=True):
            engine.api.remove_image(image["Id"], force=True)


def containers_of(engine, cell_id):
    found = engine.containers.list(all=True, filters={"label": "proofmatrix"}, ignore_removed=True)
    return [c for c in found if f"MATRIX_CELL={cell_id}" in (c.attrs["Config"]["Env"] or ())]


def test_a_cell_is_unprivileged_and_has_no_network(docker_project):
    docker_project.matrix("""
        [suite.s]
        run = 'id -u; pwd; ls /sys/class/net; grep CapEff /proc/self/status; ! touch /etc/x 2>&-'
    """)
    docker_project.run()
    assert docker_project.log("s").split() == ["65534", "/project", "lo", "CapEff:", "0" * 16]


def test_two_runs_make_an_image_once_and_it_keeps_no_proxy_or_certificate(
    docker_project, engine, token, tmp_path
):
    bundle = tmp_path / "ca.pem"
    bundle.write_text("our certificate")
    docker_project.matrix(f"""
        [suite.s]
        setup = 'sleep 2; test ! -e /project; (id -u; cat "$SSL_CERT_FILE"; echo " $ftp_proxy") > /{token}'
        run = 'cat /{token}; echo "${{ftp_proxy-unset}}"; test ! -e /proofmatrix/ca-bundle.pem'
    """)
    env = {"SSL_CERT_FILE": str(bundle), "ftp_proxy": "the-proxy"}
    runs = [docker_project.start("run", env=env) for _ in range(2)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert "".join(outputs).count("\nrunning setup on debian:trixie-slim took") == 1
    assert docker_project.log("s") == "0\nour certificate the-proxy\nunset\n"
    image = engine.images.get(docker_project.record("s")["facts"]["image_id"])
    assert "the-proxy" not in f"{image.attrs}{image.history()}"


def test_a_broken_image_is_an_error_and_a_failure_wins_over_it(docker_project):
    docker_project.matrix("[suite.a]\nsetup = 'echo no luck; exit 7'\nrun = 'true'\n[suite.b]\nrun = 'false'")
    assert "| no luck" in docker_project.run("a", expect=3)
    verdict, reason = docker_project.verdict("a")
    assert verdict == "error"
    assert "status 7" in reason
    docker_project.run(expect=1)


def test_containers_are_removed_however_a_cell_ends(docker_project, engine):
    name = f"s{uuid.uuid4().hex}"
    docker_project.matrix(f"""
        axes.nap = [0, 600]
        suite.{name} = {{ over = "nap", run = "sleep $MATRIX_NAP" }}
        suite.{name}-late = {{ run = "sleep 600", timeout = 1 }}
    """)
    docker_project.run("nap=0", f"{name}-late", expect=1)
    process = docker_project.start("run", "nap=600")
    wait_for(lambda: containers_of(engine, f"{name}(600)"))
    process.send_signal(signal.SIGTERM)
    process.communicate()
    for cell in (f"{name}(0)", f"{name}(600)", f"{name}-late"):
        assert not containers_of(engine, cell)
