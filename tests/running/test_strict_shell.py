"""Commands stop at their first failure, and an expected failure excuses only its own step."""

import json

from orchestrator.runtimes import cued_lines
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
    "and": ({"run": "false && echo tests\ntrue"}, "failed", "run exited with status 1"),
    "guard": ({"run": "[ -f absent ] && false\ntrue"}, "passed", ""),
    "build-and": ({"build": ["false && true\ntrue", "true"], "run": "true"}, "failed", "build exited"),
    "build-apart": ({"build": ["cd /; exit 0 # done", "touch made"], "run": "test -e made"}, "passed", ""),
    "steps": ({"run": ["true", "exit 3", "echo too far"]}, "failed", "step 2 of run exited with status 3"),
    "steps-apart": ({"run": ["touch a; A=1; cd /", 'test -e a; test -z "$A"']}, "passed", ""),
}
EXPECTED = {
    "alone": (DRIVER, "passed", ""),
    "last": (f"true\ncd . && {DRIVER} # it's last\n", "passed", ""),
    "piped": (f"{DRIVER} | cat", "passed", ""),
    "pipe-fails-too": (f"{DRIVER} | grep -c absent", "failed", "more than one part of its pipe"),
    "fed-by-a-failure": (f"cd . && false | {DRIVER}", "failed", "more than one part of its pipe"),
    "after-a-loop": (f"for n in 1; do true | true; done; {DRIVER} <<E\na; b\nE\n", "passed", ""),
    "not-strict": (f"set +e; {DRIVER}", "passed", ""),
    "skips-in-brackets": (f"cd . && ({DRIVER} && false)", "failed", SKIPPED),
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
    for name in ("pipe", "build-pipe", "line", "and"):
        assert "|| true" in any_project.log(name)


def test_an_expected_failure_excuses_only_its_own_step(any_project):
    any_project.write("known", report("a", "bad:failure"))
    any_project.write("good", report("b"))
    any_project.write("driver", 'cp known "$1"; exit 1')
    any_project.matrix("".join(suite(name, {"run": run}, KNOWN) for name, (run, *_) in EXPECTED.items()))
    any_project.run("-j4", expect=1)
    check(any_project, EXPECTED)
    assert "went on" in any_project.log("then-passes")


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
