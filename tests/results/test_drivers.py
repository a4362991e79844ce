"""Each test counts once, and only if it ran. The samples are what the real drivers wrote for our tests."""

from pathlib import Path

import pytest

from orchestrator.testreports import report as limits
from orchestrator.testreports.drivers import Run, early_stops, idle_drivers
from orchestrator.testreports.reading import read_report
from orchestrator.testreports.report import UnreadableReport

SAMPLES = Path(__file__).parent / "samples"


def outcomes(report):
    """Return the cases as words. A crash ends in !, and a flaky pass in ~."""
    return " ".join(f"{c.name}:{c.status}{'!' * c.crashed}{'~' * c.flaky}" for c in report.cases)


@pytest.fixture
def read(tmp_path):
    def read(content, name="r.txt", **run):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_report(tmp_path / name, Run(**run))

    return read


GO_PACKAGE = (
    "TestOk:passed TestPlain:failed TestSkip:skipped TestGroup:failed TestGroup/good:passed "
    "TestGroup/bad:failed TestAllSkipped:skipped TestAllSkipped/x:skipped"
)
NODE = (
    "ok:passed plain:failed timeout:failed! missing:failed! segv:failed! todo:skipped bad:failed "
    "/project/none.test.js:passed /project/segv.test.js:failed!"
)
EXPECTED = {
    "pytest-reruns.xml": (
        "test_ok:passed test_flaky:passed~ test_bad:failed test_both:failed test_both:error "
        "test_same[1_0]:passed test_same[1_1]:passed"
    ),
    "gotestsum-reruns.xml": f"{GO_PACKAGE} TestFlaky:passed~",
    "gotestsum.xml": (
        f"{GO_PACKAGE} TestFlaky:failed TestPanic:failed! TestSlow:failed! "
        "TestMain:failed! TestKilled:failed!"
    ),
    "text/go.json": (
        f"{GO_PACKAGE} TestFlaky:failed TestPanic:failed! TestSlow:error! (package):error! TestKilled:error!"
    ),
    "nextest-retries.xml": (
        "ok:passed panics:passed plain:failed a_ok:passed abort:failed! later:passed flaky:passed~"
    ),
    "text/cargo.txt": (
        "ok:passed panics:passed plain:failed skip:skipped (program):error! a_ok:passed "
        "src/lib.rs - f (line 1):passed"
    ),
    "text/bats.tap": "ok:passed plain:failed segv:failed! missing:failed! timeout:failed! skip:skipped",
    "text/node.tap": f"{NODE} empty:notrun inner:passed",
    # This report does not say which of the two is the empty group.
    "node.xml": f"{NODE} empty:passed inner:notrun",
}


@pytest.mark.parametrize("sample", EXPECTED)
def test_what_real_drivers_wrote(sample):
    report = read_report(SAMPLES / sample, Run(log="DONE 3 runs, 16 tests" * ("rerun" in sample)))
    assert sorted(outcomes(report).split()) == sorted(EXPECTED[sample].split())
    assert bool(report.stopped_early) == (sample == "text/cargo.txt")


@pytest.mark.parametrize("sample", ["go.json", "cargo.txt", "node.tap"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_reads_alike_however_it_was_saved(read, sample, encoding):
    text = (SAMPLES / "text" / sample).read_text()
    saved = "make: Entering directory\n" + text.replace("... ok", "... \x1b[32mok\x1b(B\x1b[m")
    assert read(saved.replace("\n", "\r\n").encode(encoding)).cases == read(text).cases


def test_a_go_test_that_fails_once_under_count_has_failed():
    assert "TestFlaky:failed" in outcomes(read_report(SAMPLES / "gotestsum-reruns.xml", Run()))


def test_go_results_from_the_cache_or_without_an_end_prove_nothing(read):
    def events(*lines):
        return "".join(f'{{"Package":"p",{line}}}\n' for line in lines)

    test = events('"Action":"run","Test":"T"', '"Action":"pass","Test":"T"')
    assert read(test).stopped_early == "the package p has no result"
    cached = events('"Action":"output","Output":"ok  \\tp\\t(cached)\\n"', '"Action":"pass"')
    assert outcomes(read(test + cached)) == "T:notrun"


@pytest.mark.parametrize("suite", ['name="gtest" tests="1"', 'name="pytest" tests="2"'])
def test_two_cases_that_share_a_name_stay_two(read, suite):
    report = read(
        f'<testsuite {suite}><testcase name="a"/><testcase name="a"><failure/></testcase></testsuite>'
    )
    assert outcomes(report) == "a:passed a:failed"


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ("<flakyError><stackTrace>x</stackTrace></flakyError>", "passed~"),
        ("<failure/><rerunFailure/><rerunError/>", "failed"),
        ('<failure type="test failure"/><rerunFailure type="test abort"/>', "failed!"),
        ('<skipped message="TEST_CASE tagged with !mayfail"/><failure/>', "xfailed"),
        (
            '<skipped message="TEST_CASE tagged with !mayfail"/><error>SIGILL - Illegal signal</error>',
            "error!",
        ),
    ],
)
def test_tries_and_tolerated_failures_inside_a_case(read, children, expected):
    assert (
        outcomes(read(f'<testsuite><testcase name="a">{children}</testcase></testsuite>')) == f"a:{expected}"
    )


@pytest.mark.parametrize(
    ("text", "expected", "stop"),
    [
        ("1..2\nok 1 - a\nnot ok 2 b\\#c", "a:passed b#c:failed", ""),
        ("ok\nok\n1..2", "1:passed 2:passed", ""),
        ("1..3\nok 1 a", "a:passed", "it reports 1 tests, and planned 3"),
        ("1..1\nok 1 a\nok 2 b", "a:passed b:passed", "planned 1"),
        ("ok 1 a", "a:passed", "no plan"),
        ("1..1\nok 1 a\nBail out! no device", "a:passed", "Bail out! no device"),
        ("1..0 # SKIP no unit", "", ""),
        ("1..3\nok 1 a # SKIP\nnot ok 2 b # TODO x\nok 3 c # todo", "a:skipped b:xfailed c:skipped", ""),
        ("1..1\nok 1 a\nok\n1..1\nok 1 b\nok 1 c\n1..1", "a:passed b:passed c:passed", ""),
        ("1..2\nok 1 a\n1..1\nok 1 b", "a:passed b:passed", "planned 2"),
        ("1..1\nok 1 a\n  ---\n  got: |\n    not ok 1\n  ...", "a:passed", ""),
        ("1..1\n    1..0\nok 1 g", "g:notrun", ""),
        ("1..1\n    1..2\n    ok 1 a\nok 1 g", "a:passed", "planned 2"),
        ("1..1\n    not ok 1 a\n    1..1\nok 1 g", "a:failed", ""),
        ("1..1\n    ok 1 a\n    1..1\nnot ok 1 g", "a:passed g:failed", ""),
        ("1..1\n    not ok 1 a", "a:failed", "no plan"),
    ],
)
def test_tap(read, text, expected, stop):
    report = read(text)
    assert outcomes(report) == expected
    assert stop in report.stopped_early and bool(stop) == bool(report.stopped_early)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (".F\nfailures:\n\n---- b stdout ----\nx\n\nfailures:\n    b\n", "(passed 1):passed b:failed"),
        ("test a ... hello\nok\ntest b ... boom\nFAILED\nfailures:\n\nfailures:\n    b", "a:passed b:failed"),
    ],
    ids=["quiet", "nocapture"],
)
def test_cargo_in_its_other_styles(read, body, expected):
    summary = "test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured"
    assert outcomes(read(f"running 2 tests\n{body}\n{summary}")) == expected


def test_a_tap_error_of_several_lines_gives_its_first_as_the_message(read):
    (case,) = read(
        "1..1\nnot ok 1\n  ---\n  duration_ms: 2\n  error: |-\n    wrong sum\n    more\n  ..."
    ).cases
    assert case.message == "wrong sum"


def test_other_text_is_refused(read):
    with pytest.raises(UnreadableReport, match="it is not JUnit XML, TAP, or"):
        read("ok  \tt/a\t0.008s\nAll tests passed\n")


@pytest.mark.parametrize(
    "content",
    [
        ("<testsuite>" + "<j:testcase/>" * 3 + "</testsuite>").encode("utf-16"),
        b"1..3\nok 1\nok 2\nok 3\n",
        b"running 3 tests\ntest a ... ok\ntest b ... ok\ntest c ... ok\n",
        b'{"Action":"pass","Package":"p","Test":"a"}\n' * 3,
    ],
)
def test_too_many_cases_are_refused_in_every_format(read, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_CASES", 3)
    read(content)
    monkeypatch.setattr(limits, "MAX_CASES", 2)
    with pytest.raises(UnreadableReport, match="more than 2 cases"):
        read(content)


CARGO_RAN = "running 1 test\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n"
CARGO_IDLE = "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured\n"
GO_IDLE = "ok  \tt/a\t0.005s [no tests to run]\n?   \tt/d\t[no test files]\n"


@pytest.mark.parametrize(
    ("log", "idle"),
    [
        (CARGO_IDLE * 2, ["cargo test"]),
        (CARGO_RAN + CARGO_IDLE, []),
        (GO_IDLE, ["go test"]),
        (GO_IDLE + "ok  \tt/b\t0.008s\n", []),
        ("testing: warning: no tests to run\nPASS\nok  \tt/a\t0.008s\n", ["go test"]),
        ("testing: warning: no tests to run\nPASS\n", ["go test"]),
        ("testing: warning: no tests to run\nPASS\nPASS\n", []),
        ("ok  \tt/a\t(cached)\n", ["go test"]),
        ("[  PASSED  ] 0 tests.\n", ["googletest"]),
        ("[  PASSED  ] 0 tests.\n[  PASSED  ] 10 tests.\n", []),
        ("No tests were found!!!\n", ["ctest"]),
        ("1/1 Test #1: a ....***Skipped   0.00 sec\n", ["ctest"]),
        ("1/1 Test #1: a ....   Passed   0.00 sec\n", []),
        ("===== no tests ran in 0.01s =====\n", ["pytest"]),
        ("2 skipped, 3 deselected in 0.01s\n", ["pytest"]),
        ("===== 1 passed, 2 skipped in 61.01s (0:01:01) =====\n", []),
        ("3 files converted in 0.01s\n", []),
    ],
)
def test_a_log_that_says_that_no_test_ran(log, idle):
    assert idle_drivers(Run(log=log)) == idle


#: What `ctest -j2 --repeat until-pass:3` prints when a retry is the last to end.
CTEST_RETRIED = (
    "1/2 Test #1: a ...***Failed 0.03 sec\n1/2 Test #2: b ...   Passed 1.01 sec\n"
    "    Test #1: a ...   Passed 2.01 sec\n\n100% tests passed, 0 tests failed out of 2\n"
)


@pytest.mark.parametrize(
    ("command", "log", "driver"),
    [
        ("", "!!!!!! stopping after 1 failures !!!!!!\n" + "more\n" * 999, "pytest"),
        ("", "1/3 Test #1: a ...***Failed 0.00 sec\n\n0% tests passed, 1 tests failed out of 1", "ctest"),
        ("", "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] A.exits\n", "googletest"),
        ("", "[==========] Running 1 test(s).\n[==========] 1 test(s) run.\n", None),
        ("", "[==========] Running 2 test cases.\n[==========] 2 test cases ran.\n", None),
        ("./own-harness", "running 3 tests\nall is well\n", None),
        ("./rust-program", "\nrunning 3 tests\n", "cargo test"),
        ("cargo test", "no line end\nrunning 3 tests\n", "cargo test"),
        ("", CTEST_RETRIED, None),
        ("", CTEST_RETRIED.replace("/2 ", "/3 "), "ctest"),
        ("", CTEST_RETRIED + "1/2 Test #1: a ...   Passed 0.00 sec\n100% tests passed", "ctest"),
        ("./t --gtest_fail_fast", "", "googletest"),
        ("./t --abort", "", "Catch2"),
        ("go test -failfast", "", "go test"),
        ("", CARGO_RAN + "error: test failed, to rerun pass `--lib`\n", "cargo test"),
        ("", CARGO_RAN + "error: test failed, to rerun pass `--lib`\nerror: 1 target failed:\n", None),
        ("", "warning: 3/7 tests were not run due to test failure", "nextest"),
        ("meson test --maxfail 1", "1/2 p:a FAIL   0.01s   exit status 1", "meson"),
        ("", "# bats warning: Executed 1 instead of expected 3 tests", "bats"),
    ],
)
def test_signs_that_a_driver_stopped_early(command, log, driver):
    stops = early_stops(Run(command=command, log=log, has_failure=True))
    assert [stop.partition(":")[0] for stop in stops] == ([driver] if driver else [])


def test_without_its_output_a_failure_of_meson_may_be_a_crash(read):
    content = '<testsuite><testcase name="p:a"><failure/></testcase></testsuite>'
    assert outcomes(read(content, "testlog.junit.xml")) == "p:a:failed!"
    assert (
        outcomes(read(content, "testlog.junit.xml", log="1/1 a FAIL  0.01s  exit status 1")) == "p:a:failed"
    )
