"""Commands stop at their first failure, and an expected failure excuses only its own step."""

import json
import subprocess

import pytest

from orchestrator.runtimes import cued_lines, script, shell
from tests.support import report

DRIVER = "sh driver r.xml"
KNOWN = "junit = '*.xml'\nxfail.bad = 'known'"
SKIPPED = "may have skipped its later commands"

# Suite -> its keys, its verdict, and words of its reason.
STRICT = {
    "pipe": ({"run": "false | tee log"}, "failed", "run exited with status 1"),
    "good-pipe": ({"run": "true | tee log"}, "passed", ""),
    "line": ({"run": "false; true"}, "failed", "run exited with status 1"),
    "handled": ({"run": "false || true; { false || true; } | cat"}, "passed", ""),
    "as-dash": (
        {"run": r"""test "$(echo 'a\tb' {1,2}; echo -n c)" = "$(printf 'a\tb {1,2}\nc')" """},
        "passed",
        "",
    ),
    "build-pipe": ({"build": "false | cat", "run": "true"}, "failed", "build exited with status 1"),
    "build-steps": ({"build": ["false && true", "true"], "run": "true"}, "failed", "build exited"),
    "build-apart": ({"build": ["cd /; exit 0 # done", "touch made"], "run": "test -e made"}, "passed", ""),
    "steps": ({"run": ["true", "exit 3", "echo too far"]}, "failed", "step 2 of run exited with status 3"),
    "steps-apart": ({"run": ["touch a; A=1; cd /", 'test -e a; test -z "$A"']}, "passed", ""),
}
EXPECTED = {
    "alone": (DRIVER, "passed", ""),
    "last": (f"true\ncd . && {DRIVER} # it's last\n", "passed", ""),
    "piped": (f"{DRIVER} | cat", "passed", ""),
    "skips-line": (f"{DRIVER}\nfalse", "failed", SKIPPED),
    "skips-and": (f"{DRIVER} && false", "failed", SKIPPED),
    "skips-turn": (f"for n in 1 2; do {DRIVER}; done", "failed", SKIPPED),
    "then-passes": ([DRIVER, "echo went on"], "passed", ""),
    "then-fails": ([DRIVER, "false"], "failed", "step 2 of run exited with status 1"),
    "first-fails": (["false", DRIVER], "failed", "step 1 of run exited with status 1"),
    "two-drivers": ([DRIVER, "sh driver s.xml"], "passed", ""),
    "other-report": ([DRIVER, "cp good s.xml; false"], "failed", "step 2 of run"),
    "overwritten": (["cp good r.xml; false", DRIVER], "failed", "step 1 of run"),
    "crash": ([f"{DRIVER} || kill -SEGV $$", "true"], "failed", "SIGSEGV"),
}


def suite(name, keys, more=""):
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join([f"[suite.{name}]", *lines, more, ""])


def check(project, rows):
    for name, (_, verdict, words) in rows.items():
        found, reason = project.verdict(name)
        assert (found, words in reason) == (verdict, True), f"{name}: {reason}\n{project.log(name)}"


def test_a_command_stops_at_its_first_failure(any_project):
    any_project.matrix("".join(suite(name, keys) for name, (keys, *_) in STRICT.items()))
    any_project.run(expect=1)
    check(any_project, STRICT)
    assert "too far" not in any_project.log("steps")
    assert "|| true" in any_project.log("pipe") and "|| true" in any_project.log("build-pipe")


def test_an_expected_failure_excuses_only_its_own_step(any_project):
    any_project.write("known", report("a", "bad:failure"))
    any_project.write("good", report("b"))
    any_project.write("driver", 'cp known "$1"; exit 1')
    any_project.matrix("".join(suite(name, {"run": run}, KNOWN) for name, (run, *_) in EXPECTED.items()))
    any_project.run("-j4", expect=1)
    check(any_project, EXPECTED)
    assert "went on" in any_project.log("then-passes")


def test_under_bash_an_expected_failure_excuses_one_part_of_a_pipe(docker_project):
    rows = {
        "piped": (f"{DRIVER} | cat", "passed", ""),
        "checked": (f"{DRIVER} | grep absent", "failed", "2 parts of its pipe failed"),
        "fed": (f"cd . && false | {DRIVER}", "failed", "2 parts of its pipe failed"),
    }
    docker_project.write("known", report("a", "bad:failure"))
    docker_project.write("driver", 'cp known "$1"; exit 1')
    suites = "".join(suite(name, {"run": run}, KNOWN) for name, (run, *_) in rows.items())
    docker_project.matrix(f"defaults.setup = 'ln -sf bash /bin/sh'\n{suites}")
    docker_project.run(expect=1)
    check(docker_project, rows)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("a 'b; c' \\\n d # e; f\n", "a 'b; c' \\\n d # e; f\n"),
        ("a; b;\n# c\n", " b;\n# c\n"),
        ("a && # b\n c |\n d", "c |\n d"),
        ("a\ncat <<E\nb; c\nE\n", "cat <<E\nb; c\nE\n"),
        ("a\nfind -exec b \\; -c $(d; e)", "find -exec b \\; -c $(d; e)"),
        ("for n in 1; do a; done\nb", "b"),
        ("a &&\n for n in 1; do b; done", None),
        ("a; (b; c)", None),
        ("if a; then b; c; fi", None),
    ],
)
def test_the_shell_finds_the_last_command(text, last):
    start = shell.last_command(text)
    assert (None if start is None else text[start:]) == last


@pytest.mark.parametrize(
    ("text", "printed", "is_reached"),
    [
        ("false && true; echo $?", "1\n", True),
        ("true &&\necho a", "a\n", True),
        ("false && echo a", "", False),
    ],
)
def test_the_mark_changes_nothing(tmp_path, text, printed, is_reached):
    marked = shell.with_mark(text, shell.last_command(text), str(tmp_path / "it's"))
    done = subprocess.run(["sh", "-c", script.shell_command(marked)], capture_output=True, text=True)
    assert (done.stdout, (tmp_path / "it's").exists()) == (printed, is_reached)


def test_an_empty_list_of_steps_is_refused(host_project):
    host_project.matrix("[suite.s]\nrun = []")
    assert "matrix.toml:2: suite.s.run: the list has no step" in host_project.run(expect=2)


def test_a_driver_that_stopped_early_is_seen_in_the_middle_of_a_long_log(host_project):
    start, end = "[==========] Running 2 tests", "[==========] 2 tests from 1 test suite ran."
    middles = {"gtest": start, "pytest": "!!!!! stopping after 1 failures !!!!!", "whole": f"{start}\n{end}"}
    host_project.write("noise", "yes 'a line of output' | head -n $1")
    runs = {name: f"sh noise 1100000\necho '{text}'\nsh noise 300000" for name, text in middles.items()}
    host_project.matrix("".join(suite(name, {"run": run}) for name, run in runs.items()))
    host_project.run(expect=1)
    assert [host_project.verdict(name)[0] for name in runs] == ["unproven", "unproven", "passed"]
    assert start not in host_project.log("gtest")


def test_cued_lines_are_whole_and_bounded(monkeypatch):
    lines = cued_lines.CuedLines(["cue", "one"])
    for chunk in (b"no\none c", b"ue\nno\nlast cue"):
        lines.see(chunk)
    assert lines.text() == "one cue\nlast cue\n"
    monkeypatch.setattr(cued_lines, "MOST_BYTES", 5)
    assert lines.text() is None
