"""Read the plain output of `cargo test`, and interpret the JUnit reports of nextest."""

from __future__ import annotations

import re
from collections.abc import Iterable

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports import report as limits
from orchestrator.testreports.drivers.base import Driver, Run, has_unmatched_start, lines
from orchestrator.testreports.report import MESSAGE_CHARACTERS, Excerpt, Report, UnreadableReport, shortened

START = lines(r"^running \d+ tests?$")
_START_AFTER_GAP = lines(r"^\nrunning \d+ tests?$")
_END = lines(r"^test result: \w+\. (\d{1,12}) passed; (\d{1,12}) failed; (\d{1,12}) ignored")
_TARGET = re.compile(r" +(?:Running .*[/\\]([\w-]+?)-[0-9a-f]{16}|Doc-tests (\S+))")
_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. ?(.*)")
_CAPTURED = re.compile(r"---- (.+) stdout ----")
_SIGNAL = re.compile(r"process didn't exit successfully: .*\((signal: .*)\)")
_CHILD_CRASH = re.compile(r"unix_wait_status\((?:[4689]|11|13[2469])\)|signal: \d+ \(SIG")
_FAILED_FAST = "it ends at the first program with a failure, unless you add --no-fail-fast"


class Cargo(Driver):
    name = "cargo test"
    cues = ("running ", "test result: ", "test failed, to rerun", "target failed", "targets failed")

    def stopped_early(self, run: Run) -> str:
        # Anyone's test program may print `running 3 tests`. Rust's puts an empty line before it.
        is_rust = "cargo" in run.command or _END.search(run.log) or _START_AFTER_GAP.search(run.log)
        if is_rust and has_unmatched_start(run.log, START, _END):
            return "a program ended without its summary"
        return _FAILED_FAST if _failed_fast(run.log) else ""

    def ran_nothing(self, log: str) -> bool:
        return {(passed, failed) for passed, failed, _ in _END.findall(log)} == {("0", "0")}


class Nextest(Driver):
    name = "nextest"
    cues = (" not run",)
    crash_type = re.compile("test (?:abort|timeout)|execution failure")
    timeout_sign = re.compile(r"\bTIMEOUT \[ *\d|test timeout")
    stop_sign = re.compile(r"\d+/\d+ tests? w(?:ere|as) not run")


def _failed_fast(text: str) -> bool:
    return "error: test failed, to rerun" in text and not re.search(r"error: \d+ targets? failed", text)


def read_output(text: Iterable[str], name: str) -> Report:
    """Read what `cargo test` or one of its test programs printed, with or without standard error."""
    report, errors = Report([], name), Excerpt()
    target = ""
    program: _Program | None = None
    for line in text:
        if found := _TARGET.match(line):
            target = found[1] or found[2]
        elif START.match(line):
            _end_without_summary(program, report)
            program = _Program(target)
        elif program and (found := _END.match(line)):
            report.cases += program.cases(
                *map(int, found.groups()), room=limits.MAX_CASES - len(report.cases)
            )
            program = None
        elif found := _SIGNAL.search(line):
            crash = Case(
                name="(program)", classname=target, status=CaseStatus.ERROR, message=found[1], crashed=True
            )
            report.cases.append(crash)
        elif program:
            program.see(line)
        if "error: " in line:
            errors.add(f"{line}\n")
    _end_without_summary(program, report)
    report.stopped_early = report.stopped_early or (_FAILED_FAST if _failed_fast(str(errors)) else "")
    return report


def _end_without_summary(program: _Program | None, report: Report) -> None:
    if program:
        report.cases += program.cases_so_far()
        report.stopped_early = "a test program ended without its summary"


class _Program:
    """The output of one test program.

    Tests may print into its result lines, so the counts of its summary decide.
    """

    def __init__(self, target: str) -> None:
        self._target = target
        #: The text that followed each test's name.
        self._results: dict[str, str] = {}
        self._captured: dict[str, Excerpt] = {}
        self._capturing: Excerpt | None = None
        self._failures: list[str] | None = None

    def see(self, line: str) -> None:
        if found := _CAPTURED.fullmatch(line):
            self._capturing = self._captured[found[1]] = Excerpt()
        elif line in ("failures:", "successes:"):
            self._capturing, self._failures = None, [] if line == "failures:" else None
        elif self._capturing:
            self._capturing.add(f"{line}\n")
        elif self._failures is not None and line.startswith("    "):
            self._failures.append(line.strip())
        elif found := _TEST.match(line):
            self._results[found[1]] = found[2][:MESSAGE_CHARACTERS]

    def cases(self, passed: int, failed: int, ignored: int, *, room: int) -> list[Case]:
        if passed + failed + ignored > room:
            raise UnreadableReport(limits.too_many_cases())
        failing = dict.fromkeys([*(self._failures or ()), *self._ending_in("FAILED")])
        skipped = dict.fromkeys(self._ending_in("ignored"))
        passing = [test for test in self._results if test not in failing and test not in skipped][:passed]
        return [
            *self._cases(passing, CaseStatus.PASSED, passed),
            *self._cases(list(failing), CaseStatus.FAILED, failed),
            *self._cases(list(skipped), CaseStatus.SKIPPED, ignored),
        ]

    def cases_so_far(self) -> list[Case]:
        endings = {"ok": CaseStatus.PASSED, "FAILED": CaseStatus.FAILED, "ignored": CaseStatus.SKIPPED}
        return [
            case for word, status in endings.items() for case in self._cases(self._ending_in(word), status, 0)
        ]

    def _ending_in(self, word: str) -> list[str]:
        return [test for test, result in self._results.items() if result.partition(",")[0] == word]

    def _cases(self, tests: list[str], status: CaseStatus, count: int) -> list[Case]:
        """Make `count` cases, numbering those without a name.

        With `--quiet`, cargo names only the tests that fail.
        """
        unnamed = [f"({status} {number + 1})" for number in range(len(tests), count)]
        return [self._case(test, status) for test in (*tests, *unnamed)]

    def _case(self, test: str, status: CaseStatus) -> Case:
        detail = str(self._captured.get(test, "")) if status.is_failure else ""
        reason = self._results.get(test, "").partition("ignored, ")[2] if status is CaseStatus.SKIPPED else ""
        return Case(
            name=test,
            classname=self._target,
            status=status,
            message=reason or shortened(" ".join(detail.split("\n")[:2]), MESSAGE_CHARACTERS),
            detail=detail,
            crashed=bool(_CHILD_CRASH.search(detail)),
        )
