import os
import pty
import subprocess

import pytest

MATRIX = """
axes.n = ["a b", "c"]
[suite.s]
over = "n"
apt = []
build = "echo built > made"
run = "echo ran > $HOME/ran"
pass_env = "TOKEN"
"""


def test_a_dry_run_prints_the_plan_and_does_nothing(host_project):
    host_project.matrix(MATRIX + "[suite.t]\nrun = 'true'\napt = 'make'")
    nowhere = {"DOCKER_HOST": f"unix://{host_project.root}/none", "TOKEN": "hunter2"}
    output = host_project.run("--dry-run", "--runtime", "docker", "n=a b", "t", env=nowhere)
    for words in (
        "echo built > made",
        "MATRIX_N='a b'",
        "debian:trixie-slim",
        "make",
        "would run 2 of 3 cells",
    ):
        assert words in output
    assert "hunter2" not in output
    assert not host_project.results.exists()


def test_a_shell_has_the_cells_workspace_and_variables_and_leaves_no_record(any_project):
    any_project.matrix(MATRIX)
    process = any_project.start("shell", "s(a b)", stdin=subprocess.PIPE)
    output, _ = process.communicate('cat made; echo "[$MATRIX_CELL]"; exit 7\n')
    assert process.returncode == 7, output
    assert "built\n[s(a b)]\n" in output
    assert not any_project.results.exists()


def test_a_shell_on_a_terminal_is_interactive(docker_project):
    docker_project.matrix(MATRIX)
    ours, theirs = pty.openpty()
    process = docker_project.start("shell", "n=c", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    seen = b""
    while b"/project$" not in seen:
        seen += os.read(ours, 4096)
    os.write(ours, b"test -t 0 && exit 5\n")
    assert process.wait() == 5
    os.close(ours)


def test_a_shell_needs_one_cell(host_project):
    host_project.matrix(MATRIX)
    assert "matches 2 cells" in host_project.call("shell", "s", expect=2)


def test_a_shell_has_the_launcher(tier_project):
    tier_project.matrix("axes.tier = 'spr'\n[suite.s]\nover = 'tier'\nrun = 'true'")
    process = tier_project.start("shell", "s", stdin=subprocess.PIPE)
    output, _ = process.communicate('"$MATRIX_LAUNCHER" grep -o -m1 amx_int8 /proc/cpuinfo </dev/null\n')
    assert "\namx_int8\n" in output


@pytest.mark.usefixtures("bochs_image")
def test_doctor_names_what_is_unavailable_with_the_fix(docker_project):
    docker_project.matrix("""
        axes = { tier = ["spr", "knl"], wave = [2] }
        defaults.run = "true"
        suite.chip = { over = "tier", apt = ["gcc", "libc6-dev"] }
        suite.lanes.over = "wave"
        suite.new.setup = "never built"
    """)
    output = docker_project.call("doctor", expect=0)
    for words in ("Engine", "GB free", "SDE_PATH", "4, 8, 16, 32, 64", "tosa-tools", "GPUs"):
        assert words in output.partition("\n\n")[0]
    for words in ("1 of 4 cells: ready\n", "before their images are built", "can emulate knl", "  lanes(2)"):
        assert words in output


def test_doctor_needs_no_matrix_and_names_a_missing_engine(host_project):
    nowhere = {"DOCKER_HOST": f"unix://{host_project.root}/none"}
    output = host_project.call("doctor", "--runtime", "docker", env=nowhere, expect=3)
    assert "no container engine answers" in output
    assert "proofmatrix init" in output
