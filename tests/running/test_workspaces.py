"""What commands see, in both runtimes."""

import signal
import subprocess

import pytest

from orchestrator.runtimes import log
from tests.support import wait_for


def test_cells_get_private_copies_and_the_checkout_is_never_written(any_project):
    any_project.write("data", "original\n")
    any_project.write("tool.sh", "#!/bin/sh\ncat link", mode=0o755)
    (any_project.root / "link").symlink_to("data")
    subprocess.run(["git", "init", "-q"], cwd=any_project.root, check=True)
    any_project.matrix("""
        axes.n = [1, 2]
        [suite.s]
        over = "n"
        build_per = []
        build = 'echo "built${MATRIX_N:-}" >> data; echo kept > "$HOME/note"'
        run = 'echo "cell $MATRIX_N" >> data && ./tool.sh && cat "$HOME/note" && test ! -e .git'
    """)
    any_project.run("-j1")
    assert any_project.log("s-2") == "original\nbuilt\ncell 2\nkept\n"
    assert (any_project.root / "data").read_text() == "original\n"


def test_values_arrive_as_variables_and_nothing_else_leaks_in(any_project):
    any_project.matrix("""
        axes.my-axis = ["$(echo x) 'y'"]
        [suite.s]
        over = "my-axis"
        env.MINE = "a\\nb"
        pass_env = ["WANTED", "ABSENT"]
        run = 'printf "%s|" "$MATRIX_MY_AXIS" "$MATRIX_CELL" "$MINE" "${#WANTED}" "${LEAK-no}" "${ABSENT-no}"'
    """)
    any_project.run(env={"WANTED": "hunter2", "LEAK": "yes"})
    (folder,) = (any_project.results / "cells").iterdir()
    assert any_project.log(folder.name) == "$(echo x) 'y'|s($(echo x) 'y')|a\nb|7|no|no|"
    assert any_project.record(folder.name)["facts"]["passed_env"] == "WANTED"
    assert "hunter2" not in (folder / "result.json").read_text()


def test_equal_builds_run_once_across_suites_and_runs(any_project):
    any_project.matrix("""
        defaults = { build = "od -An -N8 -x /dev/urandom > stamp", run = "cat stamp" }
        [suite.a]
        [suite.b]
        [suite.other]
        build_env.X = "1"
    """)
    any_project.run()
    first = any_project.log("a")
    assert any_project.log("b") == first != any_project.log("other")
    assert "building" not in any_project.run("a")
    assert any_project.log("a") == first


def test_a_rebuild_sees_only_edits_as_newer(any_project):
    for name in ("edited", "same"):
        any_project.write(f"src/{name}", "old")
    any_project.matrix("""
        [suite.s]
        build = 'if [ -e stamp ]; then find src -type f -newer stamp | sort > newer; fi; touch stamp newer'
        run = 'cat newer src/edited'
    """)
    any_project.run()
    subprocess.run(["touch", "-d", "2001-01-01", any_project.write("src/edited", "new")], check=True)
    any_project.write("src/added", "new")
    any_project.write("src/same", "old")
    any_project.run("--incremental")
    assert any_project.log("s").split() == ["src/added", "src/edited", "new"]


def test_what_was_built_from_a_deleted_source_does_not_keep_a_cell_green(any_project):
    source = any_project.write("t.sh", "true")
    any_project.write("other", "")
    any_project.matrix("[suite.s]\nbuild = 'test -e t || cp t.sh t'\nrun = 'sh t'")
    any_project.run()
    source.unlink()
    any_project.run("--incremental", expect=1)
    assert any_project.verdict("s") == ("failed", "build exited with status 1")


def test_a_run_that_dies_in_its_build_withdraws_the_stale_record(host_project, tmp_path):
    host_project.matrix("[suite.s]\nbuild = 'sh build.sh'\nrun = 'true'")
    host_project.write("build.sh", "true")
    host_project.run()
    host_project.write("build.sh", f"touch {tmp_path}/begun; sleep 600")
    process = host_project.start("run")
    wait_for((tmp_path / "begun").exists)
    process.send_signal(signal.SIGHUP)
    process.communicate()
    assert host_project.junit()["s"]["verdict"] == "error"


def test_a_link_that_leaves_the_project_is_named_when_the_cell_fails(host_project):
    (host_project.root / "t.sh").symlink_to("../t.sh")
    host_project.matrix("[suite.s]\nrun = 'sh t.sh'")
    assert "hint: the input t.sh links outside" in host_project.run(expect=1)


def test_a_reader_that_goes_away_does_not_spoil_the_cells(host_project):
    host_project.matrix("[suite.s]\nrun = 'true'")
    process = host_project.start("run")
    process.stdout.close()
    process.wait()
    assert host_project.verdict("s") == ("passed", "")


def test_a_build_that_fails_only_over_its_own_earlier_output_is_tried_clean(any_project):
    any_project.write("source", "one")
    any_project.matrix("[suite.s]\nbuild = 'mkdir out && cp source out'\nrun = 'cat out/source'")
    any_project.run()
    any_project.write("source", "two")
    any_project.run("--incremental")
    assert any_project.log("s") == "two"


def test_artifacts_come_back_and_links_only_as_files_of_the_workspace(any_project, tmp_path):
    any_project.matrix("""
        [suite.s]
        build = 'mkdir -p out/sub; echo a > out/sub/a; echo b > out/b.o'
        run = 'ln -s /etc out/etc; ln -s ../l out/l; ln -s $PWD/out/b.o l'
        artifacts = ["out", "!**/*.o", "absent/*"]
    """)
    any_project.run()
    files = any_project.results / "cells/s/files"
    assert not any(path.is_symlink() for path in files.rglob("*"))
    found = {str(path.relative_to(files)): path.read_text() for path in files.rglob("*") if path.is_file()}
    assert found == {"out/sub/a": "a\n", "out/l": "b\n"}


def test_an_input_glob_that_matches_nothing_stops_everything(host_project):
    host_project.matrix("[suite.a]\nrun = 'true'\n[suite.b]\nrun = 'true'\ninputs = ['scr/*']")
    assert "error: matrix.toml:5: suite.b.inputs: 'scr/*' matches no file" in host_project.run(expect=2)
    assert not host_project.results.exists()


def test_a_timeout_keeps_the_log(any_project):
    any_project.matrix("[suite.s]\nrun = 'echo begun; sleep 600 & sleep 600'\ntimeout = '2s'")
    any_project.run(expect=1)
    assert any_project.verdict("s") == (
        "failed",
        "run timed out after 2 s (the key `timeout` sets this limit)",
    )
    assert any_project.log("s") == "begun\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_rerun_leaves_no_green_record(any_project, stop):
    any_project.matrix("[suite.s]\nrun = 'echo \"nap $NAP\"; sleep $NAP'\npass_env = 'NAP'")
    any_project.run(env={"NAP": "0"})
    process = any_project.start("run", env={"NAP": "600"})
    path = any_project.results / "cells/s/log.txt"
    wait_for(
        lambda: "nap" in _read(path) and any_project.verdict("s")[0] == "error" and "nap 0" not in _read(path)
    )
    process.send_signal(stop)
    process.communicate()
    assert process.returncode == 130
    assert any_project.verdict("s") == ("error", "did not finish")
    assert any_project.junit()["s"]["verdict"] == "error"


def _read(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def test_a_huge_log_keeps_its_head_and_tail(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "HEAD_BYTES", 4)
    monkeypatch.setattr(log, "TAIL_BYTES", 3)
    with log.logging_to(tmp_path / "log", lambda output: None) as write:
        for chunk in (b"abc", b"defgh", b"ij"):
            write(chunk)
    assert (tmp_path / "log").read_text() == "abcd\n[proofmatrix: 3 bytes of output left out]\nhij"
