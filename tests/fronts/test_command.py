import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

TWO = """
axes.n = [1, 2]
[suite.s]
over = "n"
run = 'echo "args: $*"; test "$MATRIX_N" != "${1:-}"'
"""
CHIP = "axes.tier = ['knl']\n[suite.chip]\nover = 'tier'\nrun = 'true'\nwitness = []\n"


def test_list_from_a_subfolder(host_project):
    host_project.matrix(TWO)
    below = host_project.write("a/b/file", "").parent
    assert host_project.call("list", cwd=below, expect=0) == "s(1)\ns(2)\n"
    listed = json.loads(host_project.call("list", "--json", "n=2", expect=0))
    assert listed == [{"id": "s(2)", "suite": "s", "axes": {"n": "2"}}]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "COMMAND"),
        (["rnu"], "did you mean run?"),
        (["run", "-j0"], "from 1 up"),
        (["run", "nothing"], "no suite is named"),
        (["list", "-f", "absent.toml"], "absent.toml: No such file"),
        (["run", "--results", "."], "not a results folder"),
    ],
)
def test_a_wrong_call_exits_2_with_a_hint(host_project, args, words):
    host_project.matrix(TWO)
    output = host_project.call(*args, expect=2)
    assert output.startswith("error: ")
    assert words in output
    assert output.splitlines()[-1].startswith("hint: ")


def test_the_report_covers_earlier_runs(host_project):
    host_project.matrix(TWO)
    host_project.run("n=1")
    host_project.call("--results", host_project.results, "run", "n=2", expect=0)
    assert list(host_project.junit()) == ["s(1)", "s(2)"]


def test_a_partial_run_passes_its_arguments_and_leaves_the_records(host_project):
    host_project.matrix(TWO)
    host_project.run()
    before = host_project.record("s-2")
    assert "| args: 2 --flag a b" in host_project.run("--", "2", "--flag", "a b", expect=1)
    assert host_project.record("s-2") == before


def test_arguments_need_a_place(host_project):
    host_project.matrix("[suite.s]\nrun = 'true'")
    assert 'matrix.toml:2: suite.s.run: s has no "$@"' in host_project.run("--", "x", expect=2)


def test_exit_4_only_when_every_cell_is_unavailable(host_project):
    host_project.matrix(CHIP + "[suite.plain]\nrun = 'true'")
    host_project.run("chip", expect=4)
    host_project.run(expect=0)
    assert host_project.junit()["chip(knl)"]["verdict"] == "unavailable"


def test_unavailable_replaces_a_stale_record_but_not_a_fresh_one(host_project):
    host_project.matrix(CHIP)
    host_project.run(expect=4)
    from_elsewhere = host_project.record("chip-knl") | {"verdict": "passed"}
    (host_project.results / "cells/chip-knl/result.json").write_text(json.dumps(from_elsewhere))
    host_project.run(expect=4)
    assert host_project.verdict("chip-knl")[0] == "passed"
    host_project.write("source.c", "edited")
    host_project.run(expect=4)
    assert host_project.verdict("chip-knl")[0] == "unavailable"


def test_no_engine_is_an_error_of_ours(host_project, tmp_path):
    host_project.matrix(TWO)
    output = host_project.run("--runtime", "docker", env={"DOCKER_HOST": f"unix://{tmp_path}/none"}, expect=3)
    assert "no container engine answers" in output
    assert host_project.verdict("s-1")[0] == "error"


def test_jobs_run_at_once(host_project, tmp_path):
    host_project.matrix(f"""
        axes.n = [1, 2, 3]
        [suite.s]
        over = "n"
        timeout = 60
        run = 'cd {tmp_path}; touch $MATRIX_N; until [ -e 1 -a -e 2 -a -e 3 ]; do sleep 0.05; done'
    """)
    assert "3 cells: 3 passed" in host_project.run("-j3")


def test_a_log_cannot_drive_the_terminal(host_project):
    host_project.matrix("[suite.s]\nrun = '''printf '\\033[2J\\377\\n::error::x\\n'; false'''")
    output = host_project.run(expect=1)
    assert "\x1b" not in output
    assert "  | ::error::x" in output


def test_a_terminal_shows_output_while_it_comes(host_project, tmp_path):
    host_project.matrix(f"""
        [suite.s]
        timeout = 60
        build = 'echo compiling; until [ -e {tmp_path}/seen ]; do sleep 0.05; done'
        run = 'true'
    """)
    ours, theirs = pty.openpty()
    process = host_project.start("run", stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    screen = b""
    while b"report:" not in screen:
        screen += os.read(ours, 4096)
        if b"compiling" in screen:
            (tmp_path / "seen").touch()
    assert process.wait() == 0
    os.close(ours)


@pytest.mark.parametrize(
    ("args", "status"), [(["list"], 0), (["gate"], 1), (["run", "--dry-run"], 0), (["list", "n=##[x]"], 2)]
)
def test_a_value_is_printed_as_text_in_any_locale(host_project, args, status):
    host_project.matrix('axes.n = ["caf\\u00e9 ##[error]"]\n[suite.s]\nover = "n"\nrun = "true"')
    output = host_project.call(*args, env={"PYTHONIOENCODING": "ascii"}, expect=status)
    assert "##[" not in output


def test_output_that_cannot_be_written_is_an_error_without_a_traceback(host_project):
    host_project.matrix(TWO)
    with Path("/dev/full").open("w") as full:
        process = host_project.start("list", stdout=full, stderr=subprocess.PIPE)
    _, said = process.communicate()
    assert (process.returncode, len(said.splitlines())) == (3, 2)
    assert "No space left" in said
