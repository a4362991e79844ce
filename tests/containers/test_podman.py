"""Podman, through its Docker-compatible socket."""

import subprocess

import docker
import pytest

from orchestrator.axes.tier.emulators.translator import ENGINE
from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support import tools
from orchestrator.support.progress import Progress
from tests.containers.podman_service import private_podman
from tests.containers.three_axes import TIER, compile_kernel, write_cells
from tests.support import UserProject, clean_environment, report

BASE = "debian:trixie-slim"


@pytest.fixture(scope="module")
def host():
    # `podman run` hands its own proxy variables to containers. The socket must not.
    with private_podman(ftp_proxy="the-engines-proxy") as host:
        yield host


@pytest.fixture(scope="module")
def podman(host, engine):
    client = docker.DockerClient(host, timeout=600)
    client.images.load(engine.api.get_image(BASE))
    yield client
    client.close()


@pytest.fixture
def project(host, podman, tmp_path):
    env = clean_environment(DOCKER_HOST=host, PROOFMATRIX_CACHE=str(tmp_path / "cache"))
    return UserProject(tmp_path / "my project", env)


def test_layers_and_a_build_serve_a_cell_and_its_files_come_back(project, podman):
    project.write("cases.xml", report("a", "b:skipped"))
    project.write("Makefile", "out/made:\n\tmkdir out; cp /from-setup $@; ln -s made out/link\n")
    project.matrix("""
        [suite.s]
        apt = "make"
        setup = "id -u > /from-setup"
        build = "make"
        run = "cp cases.xml report.xml"
        junit = "report.xml"
        artifacts = ["out/*", "absent/*"]
    """)
    project.run(env={"ftp_proxy": "the-users-proxy"})
    record = project.record("s")
    assert [case["status"] for case in record["cases"]] == ["passed", "skipped"]
    assert record["facts"]["runtime_version"].startswith("Podman ")
    kept = {path.name: path.read_text() for path in (project.results / "cells/s/files/out").iterdir()}
    assert kept == {"made": "0\n", "link": "0\n"}
    assert "-proxy" not in str(podman.images.get(record["facts"]["image_id"]).attrs)
    again = project.run(env={"ftp_proxy": "the-users-proxy"})
    assert not any(step in again for step in ("installing", "running setup", "building"))


def test_an_old_report_behind_a_linked_folder_does_not_count(project):
    project.write("real/r.xml", report("a"))
    project.matrix("""
        defaults.junit = "logs/r.xml"
        suite.old.run = "ln -s real logs"
        suite.new.run = "mkdir new; cp real/r.xml new; ln -s new logs"
    """)
    project.run(expect=1)
    assert [project.verdict(slug)[0] for slug in ("old", "new")] == ["failed", "passed"]


def test_a_cell_is_unprivileged_and_has_no_network_and_no_proxy(project):
    project.matrix("suite.s.run = 'id -u; ls /sys/class/net; grep CapEff /proc/self/status; echo $ftp_proxy'")
    project.run()
    assert project.log("s").split() == ["65534", "lo", "CapEff:", "0" * 16]


def test_a_failure_a_timeout_and_a_full_memory_fail_and_leave_no_container(project, podman):
    project.matrix("""
        suite.wrong.run = "exit 7"
        suite.late = { run = "sleep 600", timeout = 1 }
        suite.greedy = { run = "tail /dev/zero", memory = "64M", cpus = 1 }
        suite.outlives = { run = "tail /dev/zero || true", memory = "64M" }
        suite.modest = { run = "head -c 1M /dev/zero | tail >/dev/null", memory = "64M" }
    """)
    project.run(expect=1)
    assert project.verdict("wrong") == ("failed", "run exited with status 7")
    assert "timed out after 1 s" in project.verdict("late")[1]
    for slug in ("greedy", "outlives"):
        verdict, reason = project.verdict(slug)
        assert (verdict, "`memory` allows 64 MiB" in reason) == ("failed", True)
    assert project.verdict("modest") == ("passed", "")
    assert not podman.containers.list(all=True)


def test_a_base_with_no_shell_is_named(project):
    project.matrix("suite.s = { setup = 'rm /bin/sh', run = 'true' }")
    assert "the base image has no /bin/sh" in project.run(expect=3)


def test_shell_takes_piped_input_and_gives_its_status(project):
    project.matrix("suite.s = { build = 'echo built > note', run = 'true' }")
    shell = project.start("shell", "s", stdin=subprocess.PIPE)
    output, _ = shell.communicate("echo $MATRIX_CELL: $(cat note); false\n")
    assert (shell.returncode, output.splitlines()[-1]) == (1, "s: built")


def test_a_tier_cell_passes(project, podman, engine, bochs_image):
    # Compiling the emulator again would take minutes.
    tool = engine.images.get(open_runtime("docker").build_tool(ENGINE.tool, "linux/amd64", Progress()))
    for tag in tool.tags:
        podman.images.load(engine.api.get_image(tag))
    write_cells(project, compile_kernel(engine, bochs_image))
    assert "building the translator tool" not in project.run("kernel")
    assert project.verdict(TIER) == ("passed", "")
    assert project.junit()["kernel(spr)"]["witness.VPDPBUSD"] == "1"


def test_a_tool_is_built_in_stages_and_clean_leaves_only_what_is_not_ours(
    project, podman, host, tmp_path, monkeypatch
):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny/Dockerfile").write_text(
        f"FROM {BASE} AS tool\nARG WORD\nCOPY . /recipe/\nRUN ls /recipe > /list && echo $WORD >> /list\n"
        "FROM scratch\nCOPY --from=tool /list /opt/proofmatrix/tiny/list\n"
    )
    monkeypatch.setattr(tools, "tools_folder", lambda: tmp_path)
    monkeypatch.setenv("DOCKER_HOST", host)
    wanted = Image(base=BASE, tools=(Tool(name="tiny", build_args=(("WORD", "given"),)),))
    made = open_runtime("docker").build_image(wanted, Progress())
    project.matrix(f"suite.s = {{ image = '{made}', run = 'cat /opt/proofmatrix/tiny/list' }}")
    project.run()
    assert sorted(project.log("s").split()) == ["Dockerfile", "ca-bundle.pem", "given"]

    assert "proofmatrix/tool-tiny" in project.call("clean", expect=0)
    assert [image.id for image in podman.images.list(all=True)] == [podman.images.get(BASE).id]
