"""When a build starts from nothing, and what it may take over from the last one."""

import os
import random
import shutil

import pytest

from orchestrator.cli import main
from tests.needs import require_program
from tests.support import wait_for


def built(project, slug="s"):
    return project.record(slug)["facts"]["build"]


def test_a_renamed_target_does_not_leave_its_program_behind(host_project):
    host_project.write("t.in", "true")
    host_project.write("build.sh", "cp t.in old")
    host_project.matrix("[suite.s]\nbuild = 'sh build.sh'\nrun = 'sh old'")
    host_project.run()
    host_project.write("build.sh", "cp t.in new")
    host_project.run(expect=1)
    assert built(host_project) == "clean"


def test_an_edit_to_a_file_that_the_makefile_does_not_list_is_tested(host_project):
    require_program("make", "make")
    host_project.write("Makefile", "program: ; cp unlisted.h program")
    host_project.write("unlisted.h", "true")
    host_project.matrix("[suite.s]\nbuild = 'make'\nrun = 'sh program'")
    host_project.run()
    host_project.call("gate", expect=0)

    host_project.write("unlisted.h", "false")
    host_project.run("--incremental")
    assert "blocks: s: incremental" in host_project.call("gate", expect=1)
    # No input has changed since, but the kept build is not a clean one.
    host_project.run("--resume", expect=1)
    assert (host_project.verdict("s")[0], built(host_project)) == ("failed", "clean")

    host_project.write("unlisted.h", "true")
    host_project.run()
    host_project.call("gate", expect=0)


def test_on_the_host_a_changed_compiler_builds_again(host_project, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    (compiler := tmp_path / "compiler-1").write_text("echo true")
    compiler.chmod(0o755)
    (tools / "compile").symlink_to(compiler)
    env = {"PATH": f"{tools}:{os.environ['PATH']}"}
    host_project.matrix("[suite.s]\nbuild = 'compile >program'\nrun = 'sh program'")
    host_project.run(env=env)
    assert "building" not in host_project.run(env=env)
    (tools / "assemble").touch()
    assert "building" in host_project.run(env=env)

    compiler.write_text("echo false")
    assert "building" in host_project.run("--incremental", expect=1, env=env)
    assert built(host_project) == "clean"


COUNTS_BUILDS = "[suite.s]\nbuild = 'echo x >> builds'\nrun = 'cat builds'\n[suite.plain]\nrun = 'true'\n"


def test_a_matrix_that_accepts_any_build_starts_from_the_last_output(host_project):
    host_project.matrix(COUNTS_BUILDS + "[gate]\nbuilds = 'any'")
    host_project.run()
    assert "reused" not in host_project.call("gate", expect=0)
    host_project.write("README.md", "new")
    host_project.run()
    assert (built(host_project), host_project.log("s")) == ("incremental", "x\nx\n")
    assert "note: reused an earlier build: s\n" in host_project.call("gate", expect=0)
    assert "1 of 2 cells already" in host_project.run("--clean", "--resume")
    assert (built(host_project), host_project.log("s")) == ("clean", "x\n")


def test_only_the_flag_repeats_a_clean_build_of_the_same_inputs(host_project):
    host_project.matrix(COUNTS_BUILDS)
    host_project.run()
    assert "building" not in host_project.run()
    assert "building" in host_project.run("--clean")
    assert "remove one of them" in host_project.run("--clean", "--incremental", expect=2)


def test_a_slow_clean_rebuild_names_the_ways_to_shorten_it(host_project, monkeypatch, capsys):
    monkeypatch.setattr("orchestrator.runtimes.builds._SLOW_SECONDS", 0)
    monkeypatch.chdir(host_project.root)
    host_project.matrix(COUNTS_BUILDS)
    for text, is_advised in (("first", False), ("second", True)):
        host_project.write("README.md", text)
        assert main(["run", "--runtime", "host"]) == 0
        assert ("--incremental" in capsys.readouterr().out) == is_advised


def test_kept_folders_survive_a_clean_build_and_a_new_command(any_project):
    matrix = """
        [suite.s]
        keep = ["./a/cache/"]
        build = 'mkdir -p a/cache; echo x >> a/cache/n; echo x >> a/n; ln -f a/n a/cache/z{}'
        run = 'cat a/cache/n; echo; cat a/n; ls a/cache'
    """
    any_project.matrix(matrix.format(1))
    source = any_project.write("a/cache/input", "")
    any_project.run()
    source.unlink()
    any_project.matrix(matrix.format(2))
    any_project.run("--clean")
    assert (built(any_project), any_project.log("s")) == ("clean", "x\nx\n\nx\nn\nz1\nz2\n")


@pytest.mark.parametrize("folder", [".", "build/*", "$HOME/.ccache", "../x"])
def test_keep_takes_only_folders_of_the_workspace(host_project, folder):
    host_project.matrix(f"[suite.s]\nrun = 'true'\nkeep = ['{folder}']")
    assert "matrix.toml:3: suite.s.keep" in host_project.call("list", expect=2)


#: Like CMake, this build stores its own absolute path, and the test runs from there.
ABSOLUTE = """
    [suite.s]
    build = 'cp test.in program && echo "cd $PWD && sh program" > go && sh check'
    run = 'sh go'
"""


def test_a_host_cell_does_not_run_what_a_failed_build_left(host_project):
    host_project.matrix(ABSOLUTE)
    for test, check in (("false", "true"), ("true", "false"), ("false", "true")):
        host_project.write("test.in", test)
        host_project.write("check", check)
        output = host_project.run(expect=1)
    assert "building" not in output
    assert host_project.verdict("s") == ("failed", "run exited with status 1")


def test_a_host_cell_does_not_find_what_an_earlier_cell_left(host_project):
    host_project.matrix(ABSOLUTE + "retries = 1")
    host_project.write("test.in", "test -e seen || ! touch seen")
    host_project.write("check", "true")
    host_project.run(expect=1)
    host_project.run(expect=1)


#: Each cell waits until both have begun, so the first round of the two always overlaps.
TOGETHER = """
    axes.n = ["writer", "reader"]
    [suite.s]
    over = "n"
    build_per = []
    build = 'echo "cd $PWD" > go'
    run = '''
    . ./go
    echo "$MATRIX_N" >> {0}/begun
    until test "$(sort -u {0}/begun | wc -l)" = 2; do sleep 0.05; done
    {1}
    '''
"""


def test_a_host_cell_does_not_pass_on_what_a_cell_beside_it_wrote(host_project, tmp_path):
    writer = f"touch made {tmp_path}/written"
    reader = f"until test -e {tmp_path}/written; do sleep 0.05; done; echo looking; test -e made"
    host_project.matrix(
        TOGETHER.format(tmp_path, f"if test $MATRIX_N = writer; then {writer}; else {reader}; fi")
    )
    assert "s(reader) runs again by itself" in host_project.run("-j2", expect=1)
    assert host_project.verdict("s-reader") == ("failed", "run exited with status 1")
    assert host_project.log("s-reader").count("looking") == 1
    assert host_project.verdict("s-writer") == ("passed", "")
    assert "flaky" not in host_project.record("s-writer")["facts"]


def test_host_cells_that_only_read_their_build_run_together_and_once(host_project, tmp_path):
    host_project.matrix(TOGETHER.format(tmp_path, "cat go") + "timeout = 60")
    host_project.run("-j2")
    assert sorted((tmp_path / "begun").read_text().split()) == ["reader", "writer"]


def test_a_host_cell_that_writes_into_its_build_alone_runs_once(host_project, tmp_path):
    host_project.matrix(ABSOLUTE)
    host_project.write("test.in", f"touch made; echo ran >> {tmp_path}/runs")
    host_project.write("check", "true")
    host_project.run()
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_waiver_of_flakiness_does_not_excuse_a_reused_build(host_project, tmp_path):
    host_project.matrix(f"""
        suite.s = {{ build = "true", run = "rm {tmp_path}/flag || ! touch {tmp_path}/flag", retries = 1 }}
        [gate]
        flaky = "block"
        waiver = [{{ cells = "s", verdicts = ["flaky"], reason = "known", until = 2999-01-01 }}]
    """)
    host_project.run()
    host_project.call("gate", expect=0)
    host_project.write("README.md", "new")
    host_project.run("--incremental")
    assert "blocks: s: incremental" in host_project.call("gate", expect=1)


def test_another_run_does_not_rebuild_under_a_host_cell(host_project, tmp_path):
    waits = f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.1; done; sh go"
    host_project.matrix(ABSOLUTE.replace("'sh go'", f"'{waits}'"))
    host_project.write("check", "true")
    host_project.write("test.in", "false")
    first = host_project.start("run")
    wait_for((tmp_path / "begun").exists)
    host_project.write("test.in", "true")
    second = host_project.start("run", "--results", tmp_path / "other")
    line = second.stdout.readline()
    (tmp_path / "go").touch()
    assert "waiting for another run" in line
    for process in (first, second):
        process.communicate()
    assert (first.returncode, second.returncode) == (1, 0)


MAKEFILE = """\
PARTS := $(patsubst %.src,%.obj,$(sort $(wildcard *.src)))
{target}: $(PARTS) ; cat $^ /dev/null > $@
%.obj: %.src common.h ; cat common.h $< > $@ && ! grep -q BROKEN $<
"""


def changed(files, history, step, chance):
    """Return the project's files after one change of this kind."""
    sources = sorted(name for name in files if name.endswith(".src"))
    one, new = chance.choice(sources), f"{chance.randrange(10**6)}.src"
    rest = {name: text for name, text in files.items() if name != one}
    line = f"echo {chance.randrange(10**6)}\n"
    return {
        "edit": files | {chance.choice([one, "common.h"]): line},
        "fail the test": files | {one: "exit 1\n"},
        "fail the build": files | {one: "BROKEN\n"},
        "add": files | {new: line},
        "rename": rest | {new: files[one]},
        "delete": rest if sources[1:] else files,
        "rename the target": files | {"Makefile": MAKEFILE.format(target=f"other{len(history)}")},
        "revert": chance.choice(history),
        "repair": history[0] | {"common.h": line},
    }[step]


def clean_result(files):
    """Return what a build from nothing must give: the verdict, and the log if the test runs."""
    sources = [files[name] for name in sorted(files) if name.endswith(".src")]
    if "BROKEN\n" in sources or "\nprogram:" not in files["Makefile"]:
        return "failed", None
    program, stop, _ = "".join(files["common.h"] + source for source in sources).partition("exit 1\n")
    return "failed" if stop else "passed", program.replace("echo ", "")


@pytest.mark.slow
@pytest.mark.parametrize("builds", ["clean", "any"])
def test_after_any_change_the_verdict_is_that_of_a_clean_run(any_project, builds):
    """Each step is compared with a model of the project, and the model with real clean runs."""
    require_program("make", "make")
    any_project.matrix(
        f"gate.builds = '{builds}'\n[suite.s]\napt = ['make']\nbuild = 'make'\nrun = 'sh program'"
    )
    chance = random.Random(14)
    files = {"Makefile": MAKEFILE.format(target="program"), "common.h": "echo h\n"}
    history = [files | {"a.src": "echo a\n", "b.src": "echo b\n"}]
    steps = ["edit", "add", "rename", "delete", "fail the test", "fail the build"]
    if builds == "clean":
        # An incremental build leaves the old program behind.
        steps.append("rename the target")
    chance.shuffle(steps)
    seen = set()
    for step in ["repair", *(each for kind in steps for each in (kind, chance.choice(["revert", "repair"])))]:
        history.append(files := changed(history[-1], history, step, chance))
        for path in any_project.root.glob("*.src"):
            path.unlink()
        for name, text in files.items():
            any_project.write(name, text)
        verdict, log = clean_result(files)
        runs = (
            [{}, {"PROOFMATRIX_CACHE": str(any_project.root.with_name("empty"))}] if step in steps else [{}]
        )
        for env in runs:
            any_project.run(expect=int(verdict == "failed"), env=env)
            assert any_project.verdict("s")[0] == verdict, step
            assert log in (None, any_project.log("s")), step
            seen.add((verdict, any_project.record("s")["facts"].get("build")))
        shutil.rmtree(any_project.root.with_name("empty"), ignore_errors=True)
    usual = "clean" if builds == "clean" else "incremental"
    assert {("passed", usual), ("failed", usual), ("failed", "clean"), ("failed", None)} <= seen
