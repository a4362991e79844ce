"""Real test drivers and linked reports, through whole runs. Most suites here exit 0, and are not green."""

import sys

import pytest

from tests.needs import require_program
from tests.support import UserProject, clean_environment, report

FILES = {
    "meson.build": """
        project('p')
        sh = find_program('sh')
        test('ok', sh, args: ['-c', 'true'])
        test('known_plain', sh, args: ['-c', 'false'])
        test('known_segv', sh, args: ['-c', 'kill -SEGV $$'])
    """,
    "a.bats": """
        @test "ok" { true; }
        @test "known plain" { false; }
        @test "known missing" { ./absent; }
    """,
    "a.test.js": "const t = require('node:test'); t('ok', () => {}); t('known', () => { throw 1 })",
    "known.test.js": "process.kill(process.pid, 'SIGSEGV')",
    "child.test.js": """
        const { execSync } = require('child_process');
        require('node:test')('known_child', () => execSync('echo dying >&2; kill -SEGV $$'));
    """,
    "todo.test.js": """
        const { execSync } = require('child_process');
        require('node:test')('later', { todo: true }, () => execSync('kill -SEGV $$'));
        require('node:test')('wrong', { todo: true }, () => { throw 1 });
        require('node:test')('ok', () => {});
    """,
    "empty.test.js": "require('node:test').describe('later', () => {})",
    "a.t": 'use Test::More; ok(1, "ok"); subtest group => sub { ok(0, "known"); done_testing }; done_testing',
    "crash.t": 'use Test::More tests => 1; ok(1); kill "SEGV", $$',
    "test_a.py": "def test_ok(): pass\ndef test_known(): assert 0\ndef test_later(): assert 0",
    "CTestTestfile.cmake": "add_test(a false)",
    "known.txt": report("ok", "known:failure"),
    "flaky.txt": report("ok:flakyFailure"),
    "tolerated.txt": report("ok", 'known:skipped message="TEST_CASE tagged with !mayfail"/><failure'),
}
KNOWN = "xfail.'*known*' = 'a bug'"
MESON = "meson setup b; meson test -C b ok {} || true; cp b/meson-logs/*.junit.xml r"
NODE = "node --test --test-reporter=tap {} > r"
PYTEST = f"{sys.executable} -m pytest -p no:xdist"

# Suite -> its run, more keys, its verdict, and words of its reason.
SUITES = {
    "meson-plain": (MESON.format("known_plain"), KNOWN, "passed", ""),
    "meson-crash": (MESON.format("known_segv"), KNOWN, "failed", "known_segv"),
    "bats-plain": ("bats --formatter junit -f 'ok|plain' a.bats > r", KNOWN, "passed", ""),
    "bats-crash": ("bats --tap a.bats > r", KNOWN, "failed", "1 of 3 cases failed: r.known missing"),
    "node-plain": (NODE.format("a.test.js"), KNOWN, "passed", ""),
    "node-crash": (NODE.format("a.test.js known.test.js"), KNOWN, "failed", "known.test.js"),
    "node-child": (NODE.format("a.test.js child.test.js"), KNOWN, "failed", "1 of 3 cases failed"),
    "node-todo": (NODE.format("todo.test.js"), "", "failed", "1 of 3 cases failed: r.later"),
    "node-empty": (NODE.format("empty.test.js"), "", "unproven", "0 cases passed"),
    "pytest-stops": (f"{PYTEST} -x --junitxml=r || true\nseq 100", KNOWN, "unproven", "stopped early"),
    "pytest-idle": (f"{PYTEST} -k typo || true", "junit = []", "unproven", "pytest says that it ran no test"),
    "ctest-idle": ("ctest -R typo", "junit = []", "unproven", "ctest says that it ran no test"),
    "tap-cut-short": ("printf '1..2\\nok 1\\n' > r", "", "unproven", "planned 2"),
    "earlier-signal": ("sh -c 'kill -SEGV $$'\ncp known.txt r", KNOWN, "failed", "SIGSEGV"),
    "earlier-missing": ("cp known.txt r\n./absent\nfalse", KNOWN, "failed", "not found"),
    "same-line": ("cp known.txt r; ./absent; false", KNOWN, "failed", "not found"),
    "prove-plain": ("prove -v a.t > r", KNOWN, "passed", ""),
    "prove-crash": ("prove -v a.t crash.t > r", KNOWN, "failed", "crash.t"),
    "tolerated": ("cp tolerated.txt r", "", "passed", ""),
    "tolerated-xfail": ("cp tolerated.txt r", KNOWN, "passed", ""),
    "tolerated-status": ("cp tolerated.txt r; false", "", "failed", "status 1"),
    "flaky": ("cp flaky.txt r", "", "passed", ""),
}


@pytest.fixture(scope="module")
def drivers(tmp_path_factory):
    packages = {"meson": "meson", "bats": "bats", "node": "nodejs", "ctest": "cmake", "prove": "perl"}
    for program, package in packages.items():
        require_program(program, package)
    project = UserProject(
        tmp_path_factory.mktemp("drivers") / "p", clean_environment(PROOFMATRIX_RUNTIME="host")
    )
    for name, text in FILES.items():
        project.write(name, text)
    suites = (f"[suite.{name}]\nrun = '''{run}\n'''\n{keys}\n" for name, (run, keys, *_) in SUITES.items())
    project.matrix("defaults.junit = 'r'\ngate = { cells = 'flaky', flaky = 'block' }\n" + "".join(suites))
    project.run(expect=1)
    return project


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_verdict(drivers, suite):
    verdict, reason = drivers.verdict(suite)
    assert (verdict, SUITES[suite][3] in reason) == (SUITES[suite][2], True), reason + drivers.log(suite)


@pytest.mark.slow
def test_a_case_that_its_driver_reran_is_flaky_for_the_gate(drivers):
    assert "the test driver reran C.ok" in drivers.call("gate", expect=1)


OLD = "mkdir real; cp made.txt real/r.xml"
# Suite -> its build, its run, its junit, and how many cases count. With none, it fails.
LINKS = {
    "old-by-folder": (f"{OLD}; ln -s real logs", "true", "logs/r.xml", 0),
    "old-by-new-folder": (OLD, "ln -s real logs", "logs/*.xml", 0),
    "old-by-new-link": (OLD, "ln -s $PWD/real/r.xml r.xml", "r.xml", 0),
    "outside": ("true", "ln -s /etc logs", "logs/passwd", 0),
    "circle": ("true", "ln -s logs logs", "logs/r.xml", 0),
    "new-by-folder": (f"{OLD}; ln -s real logs", "cp made.txt logs/r.xml", "logs/*.xml", 1),
    "two-folders": ("true", f"{OLD}; ln -s real logs", "logs/r.xml real/r.xml", 1),
    "two-links": ("true", "cp made.txt b.xml; ln -s b.xml a.xml; ln b.xml c.xml", "*.xml", 1),
    "hard-link": ("cp made.txt a.xml; ln a.xml b.keep", "cat b.keep > a.xml", "a.xml", 1),
    "hard-link-later": ("true", "cp made.txt a.keep; ln a.keep b.xml", "*.xml", 1),
}


def test_a_report_counts_once_and_only_if_run_wrote_it(any_project):
    any_project.write("made.txt", report("a"))
    suites = (
        f"[suite.{name}]\nbuild = '{build}'\nrun = '{run}'\njunit = {junit.split()}\n"
        for name, (build, run, junit, _) in LINKS.items()
    )
    any_project.matrix("".join(suites))
    any_project.run(expect=1)
    found = {name: (any_project.verdict(name)[0], len(any_project.record(name)["cases"])) for name in LINKS}
    assert found == {name: ("passed" if count else "failed", count) for name, (*_, count) in LINKS.items()}
