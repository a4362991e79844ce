"""What a suite's exit status and reports come to. Most rows look fine, and are not green."""

import json
import sys

import pytest

from tests.support import report

XFAIL = 'xfail = { "bad*" = "known" }'
NO_EXECUTABLE = report("a", "bad:failure", 'bad2:skipped message="Unable to find executable"').replace(
    '"bad2"', '"bad2" status="notrun"'
)

# The report that `run` writes, how it ends, more keys; then the verdict and words of its reason.
ROWS = {
    "all-pass": (report("a", "b"), "exit 0", "", "passed", ""),
    "failure-with-exit-0": (report("a", "b:failure"), "exit 0", "", "failed", "1 of 2 cases failed: C.b"),
    "passing-report-exit-1": (report("a"), "exit 1", "", "failed", "exited with status 1"),
    "no-cases": (report(), "exit 0", "", "unproven", "0 cases passed"),
    "only-skips": (report("a:skipped"), "exit 0", "", "unproven", "0 cases passed (1 skipped)"),
    "disabled": (
        '<testsuite><testcase name="a" status="notrun"/></testsuite>',
        ":",
        "",
        "unproven",
        "1 notrun",
    ),
    "too-few": (report("a", "b:skipped"), "exit 0", "min_cases = 2", "unproven", "min_cases is 2"),
    "no-report": (report("a"), "rm r.xml", "", "failed", "no report that matches 'r.xml'"),
    "linked-report": (report("a"), "ln -sf /etc/passwd r.xml", "", "failed", "r.xml is a link"),
    "cut-off-report": (report("a")[:-5], "exit 0", "", "failed", "unreadable report r.xml"),
    "crash-after-report": (report("a"), "kill -SEGV $$", "", "failed", "SIGSEGV"),
    "one-name-twice": (report("a", "a:error"), "exit 0", "", "failed", "1 of 2"),
    "xfail": (report("a", "bad:failure"), "exit 1", XFAIL, "passed", ""),
    "xfail-by-class": (report("a", "b[x]:failure"), "exit 1", 'xfail."C.b[x]" = "known"', "passed", ""),
    "xfail-alone": (report("bad:failure"), "exit 1", XFAIL, "unproven", "0 cases passed (1 xfailed)"),
    "xfail-and-more": (report("bad:failure", "b:failure"), "exit 1", XFAIL, "failed", "failed: C.b"),
    "xfail-mended": (report("a", "bad"), "exit 0", XFAIL, "failed", "matches no failing case"),
    "xfail-signal": (report("a", "bad:failure"), "kill -ABRT $$", XFAIL, "failed", "SIGABRT"),
    "xfail-not-found": (report("a", "bad:failure"), "./absent", XFAIL, "failed", "not found"),
    "xfail-timeout": (report("a", "bad:failure"), "sleep 99", f"{XFAIL}\ntimeout = 2", "failed", "timed out"),
    "xfail-ctest-lost": (NO_EXECUTABLE, "exit 8", XFAIL, "failed", "C.bad2"),
}


@pytest.mark.parametrize(("xml", "ending", "keys", "verdict", "reason"), ROWS.values(), ids=ROWS)
def test_verdict(host_project, xml, ending, keys, verdict, reason):
    host_project.write("made.txt", xml)
    host_project.matrix(f"[suite.s]\nrun = 'cp made.txt r.xml; {ending}'\njunit = 'r.xml'\n{keys}")
    host_project.run(expect=0 if verdict == "passed" else 1)
    assert host_project.verdict("s")[0] == verdict
    assert reason in host_project.verdict("s")[1]
    assert host_project.junit()["s"]["verdict"] == verdict


def test_each_junit_glob_must_match(host_project):
    host_project.write("made.txt", report("a"))
    host_project.matrix("[suite.s]\nrun = 'cp made.txt a.xml'\njunit = ['a*.xml', 'out/*.xml']")
    host_project.run(expect=1)
    assert host_project.verdict("s") == ("failed", "run wrote no report that matches 'out/*.xml'")


def test_a_report_from_the_checkout_or_the_build_is_not_this_runs(any_project):
    any_project.write("old.xml", report("a"))
    any_project.matrix("[suite.s]\nbuild = 'cp old.xml built.xml'\nrun = 'true'\njunit = '*.xml'")
    any_project.run(expect=1)
    assert any_project.verdict("s") == ("failed", "run wrote no report that matches '*.xml'")


def pytest_cell(project, tests, *runs):
    project.write("test_x.py", f"import pytest, subprocess\ndef test_a(): pass\n{tests}")
    run = json.dumps([f"{sys.executable} -m pytest {run}" for run in runs])
    project.matrix(f"[suite.s]\nrun = {run}\njunit = '*.xml'\nxfail.test_bad = 'known'")
    project.run(expect=1)
    return project.verdict("s")


@pytest.mark.parametrize(("flag", "last"), [("-x", "assert 0"), ("", "pytest.exit('device lost')")])
def test_pytest_that_stops_after_an_expected_failure_is_unproven(host_project, flag, last):
    tests = f"def test_bad(): assert 0\ndef test_z(): {last}"
    verdict, reason = pytest_cell(host_project, tests, f"{flag} --junitxml=r.xml")
    assert verdict == "unproven"
    assert "stopped early" in reason


def test_an_expected_failure_does_not_keep_the_next_driver_from_running(host_project):
    tests = "def test_bad(): assert 0\ndef test_z(): assert 0"
    runs = ("-k 'not test_z' --junitxml=1.xml", "-k test_z --junitxml=2.xml")
    assert pytest_cell(host_project, tests, *runs) == ("failed", "1 of 3 cases failed: test_x.test_z")


@pytest.mark.parametrize("call", ["['./absent']", "'./absent', shell=True", "'exit 139', shell=True"])
def test_xfail_does_not_excuse_a_program_that_pytest_lost(host_project, call):
    tests = f"def test_bad(): subprocess.run({call}, check=True)"
    assert pytest_cell(host_project, tests, "--junitxml=r.xml")[0] == "failed"


def test_a_script_of_several_lines_stops_at_the_first_that_fails(host_project):
    host_project.matrix("[suite.s]\nrun = '''\nfalse\ntrue\n'''")
    host_project.run(expect=1)
    assert host_project.verdict("s") == ("failed", "run exited with status 1")


def test_a_failure_gives_its_reason_while_other_cells_still_run(host_project):
    host_project.matrix("suite.a.run = 'exit 7'\nsuite.b.run = 'exit 7'")
    first, _, rest = host_project.run("-j1", expect=1).partition("[2/2]")
    assert "\n  | run exited with status 7\n" in first
    assert rest.count("reason: run exited with status 7") == 2


def test_a_failed_build_fails_its_own_cells_and_shows_its_log(any_project):
    any_project.matrix("""
        axes.cc = ["good", "bad"]
        [suite.s]
        over = "cc"
        build = 'echo "compiled by $MATRIX_CC"; test $MATRIX_CC = good'
        run = "true"
    """)
    assert "| compiled by bad" in any_project.run(expect=1)
    assert (any_project.results / "cells/s-bad/build.txt").read_text().startswith("compiled by bad\n")
    assert any_project.verdict("s-bad") == ("failed", "build exited with status 1")
    assert any_project.verdict("s-good") == ("passed", "")


@pytest.mark.parametrize(
    ("message", "text", "detail"),
    [("a.cc:3", "a.cc:3", "a.cc:3"), ("x" * 2000, "x" * 2000, "x" * 2000), ("why", "where", "why\nwhere")],
    ids=["googletest", "long", "different"],
)
def test_an_expected_failure_says_its_text_once(host_project, message, text, detail):
    failure = f'<testcase name="bad"><failure message="{message}">{text}</failure></testcase>'
    host_project.write("made.txt", f'<testsuite><testcase name="a"/>{failure}</testsuite>')
    host_project.matrix(f"[suite.s]\nrun = 'cp made.txt r.xml'\njunit = 'r.xml'\n{XFAIL}")
    host_project.run()
    assert host_project.record("s")["cases"][1]["detail"] == detail
