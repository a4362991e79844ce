import json

import pytest

MATRIX = """
axes.cc = ["gcc", "a b"]
axes.n = [1, 2]
[suite.s]
over = ["cc", "n"]
run = 'echo "$@"; test "$MATRIX_CC$MATRIX_N" != "a b2"'
[suite.lint]
run = "true"
"""


@pytest.fixture
def project(host_project):
    host_project.matrix(MATRIX)
    return host_project


def test_bare_nox_runs_each_cell_once(project, tmp_path):
    project.nox("--report", tmp_path / "nox.json", expect=1)
    sessions = json.loads((tmp_path / "nox.json").read_text())["sessions"]
    assert [(s["signatures"][0], s["result"]) for s in sessions] == [
        *(("s(gcc, 1)", "success"), ("s(gcc, 2)", "success"), ("s(a b, 1)", "success")),
        *(("s(a b, 2)", "aborted"), ("lint", "success")),
    ]


def test_an_axis_value_runs_all_its_cells(project):
    project.nox("-s", "cc(gcc)")
    assert list(project.junit()) == ["s(gcc, 1)", "s(gcc, 2)"]
    assert "s(a b, 2): failed" in project.nox("-s", "n(2)", expect=1)


def test_arguments_make_a_partial_run(project):
    assert "| hello" in project.nox("-s", "s(a b, 2)", "--", "hello", expect=1)
    assert not (project.results / "cells").exists()
    assert 'has no "$@"' in project.nox("-s", "lint", "--", "hello", expect=1)


def test_the_engines_client_does_not_flood_the_console(docker_project):
    docker_project.matrix(MATRIX)
    assert "HTTP/1.1" not in docker_project.nox("-s", "lint")


def test_install_only_runs_nothing(project):
    project.nox("--install-only")
    assert not project.results.exists()


def test_unavailable_skips_with_the_reason_and_fails_in_ci(project):
    project.matrix("axes.tier = ['knl']\n[suite.s]\nover = 'tier'\nrun = 'true'")
    assert "aborted: " in project.nox("-s", "tier(knl)", env={"CI": "true"}, expect=1)
    project.env.pop("CI", None)
    assert "skipped: " in project.nox("-s", "tier(knl)")


def test_a_wrong_file_exits_2_with_its_line(project):
    project.matrix("[suite.s]\nrnu = 'true'")
    assert "error: matrix.toml:2: suite.s.rnu: unknown key" in project.nox("--list", expect=2)


def test_a_large_matrix_has_every_session_however_they_are_named(host_project):
    host_project.matrix(
        f"axes = {{ a = {list(range(201))}, b = ['x'] }}\n[suite.s]\nover = ['a', 'b']\nrun = 'true'"
    )
    host_project.nox("-s", "s(7, x)", "a(8)")
    host_project.nox("-s", "s(9, x)", "s(10,x)")
    assert sorted(host_project.junit()) == ["s(10, x)", "s(7, x)", "s(8, x)", "s(9, x)"]
    assert "s(200, x)" in host_project.nox("-s", "s(7, x)", "--list")
