"""Read the output of `go test -json`, and interpret the reports of gotestsum and go-junit-report."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports import report as limits
from orchestrator.testreports.drivers.base import Driver, Run, lines
from orchestrator.testreports.report import MESSAGE_CHARACTERS, Excerpt, Report, UnreadableReport, shortened

#: A JUnit report that has this property comes from Go's tests.
_LABEL = "go.version"
_CRASH = lines(
    r"^(?:panic: |fatal error: |SIG[A-Z]+: |\*\*\* Test killed)|\[(?:build|setup) failed\]"
    r"|\bsignal: (?:killed|aborted|segmentation|illegal|bus error|floating|terminated|trace)"
    r"|executable file not found in|fork/exec .*: no such file"
)
_RERAN = lines(r"^DONE \d+ runs, ")
_PACKAGE_PASSED = lines(r"^ok  \t\S+\t(.*)")
_NO_TESTS = lines(r"^testing: warning: no tests to run|^\?   \t\S+\t\[no test files\]")
_STATUSES = {"pass": CaseStatus.PASSED, "fail": CaseStatus.FAILED, "skip": CaseStatus.SKIPPED}


class Go(Driver):
    name = "go test"
    cues = (" runs, ",)
    timeout_sign = re.compile(r"panic: test timed out|\*\*\* Test killed")
    stop_option = re.compile(r"(?<!\S)-(?:test\.)?failfast(?!=false)")

    def revise(self, report: Report, run: Run) -> list[Case]:
        if _LABEL not in report.labels:
            return report.cases
        tries = defaultdict(list)
        for case in report.cases:
            tries[case.classname, case.name].append(_with_crash(case))
        # With -count, a test also appears several times, and then one failure among them is a failure.
        are_retries = "--rerun-fails" in run.command or bool(_RERAN.search(run.log))
        return _without_empty_groups([_as_one(found, are_retries=are_retries) for found in tries.values()])

    def ran_nothing(self, log: str) -> bool:
        endings = _PACKAGE_PASSED.findall(log)
        tested = [
            ending for ending in endings if "[no tests to run]" not in ending and "(cached)" not in ending
        ]
        if "--- PASS: " in log and tested:
            return False
        # In the package's own folder, go prints a warning and then an ordinary line for the package.
        warned = len(
            re.findall(r"no tests to run\nPASS\n(?:coverage.*\n)?ok  \t[^\[\n]*$", log, re.MULTILINE)
        )
        ran_binary = not endings and len(re.findall(r"(?m)^PASS$", log)) > log.count("no tests to run")
        return bool(endings or _NO_TESTS.search(log)) and len(tested) <= warned and not ran_binary


def _with_crash(case: Case) -> Case:
    has_no_end = "=== RUN" in case.detail and "--- FAIL" not in case.detail
    is_crash = case.status.is_failure and (has_no_end or _CRASH.search(f"{case.message}\n{case.detail}"))
    return replace(case, crashed=True) if is_crash else case


def _as_one(tries: Sequence[Case], *, are_retries: bool) -> Case:
    """Merge the tries of one test into one case.

    gotestsum lists failures first, whenever they came, and it reruns a test only until it passes.
    """
    failures = [case for case in tries if case.status.is_failure]
    passes = [case for case in tries if case.status is CaseStatus.PASSED]
    if failures and passes and are_retries:
        return replace(passes[-1], flaky=True)
    return ([case for case in failures if case.crashed] or failures or passes or tries)[-1]


def _without_empty_groups(cases: Sequence[Case]) -> list[Case]:
    """Mark a test as skipped if none of its subtests passed. Go reports such a test as passed."""
    parents = {(case.classname, parent) for case in cases for parent in _parents(case.name)}
    leaves = (c for c in cases if c.status is CaseStatus.PASSED and (c.classname, c.name) not in parents)
    empty = parents - {(case.classname, parent) for case in leaves for parent in _parents(case.name)}
    return [
        replace(case, status=CaseStatus.SKIPPED, message="none of its subtests passed")
        if case.status is CaseStatus.PASSED and (case.classname, case.name) in empty
        else case
        for case in cases
    ]


def _parents(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name[:MESSAGE_CHARACTERS])]


def read_events(text: Iterable[str], name: str) -> Report:
    """Read the output of `go test -json`."""
    packages: dict[str, _Package] = defaultdict(_Package)
    report = Report([], name, labels={_LABEL})
    ended = 0
    for event in map(_event, text):
        if package := str(event.get("Package", "")):
            ended += "Test" in event and str(event.get("Action")) in _STATUSES
            if ended > limits.MAX_CASES:
                raise UnreadableReport(limits.too_many_cases())
            packages[package].see(package, event)
            if packages[package].has_ended:
                report.cases += packages.pop(package).cases
    for package, unfinished in packages.items():
        report.cases += unfinished.cases
        report.stopped_early = f"the package {package} has no result"
    return report


def _event(line: str) -> dict[str, Any]:
    # Before Go 1.24, this line is not JSON.
    if failed := re.match(r"FAIL\s+(\S+) \[(?:build|setup) failed\]", line):
        return {"Package": failed[1], "Action": "fail", "Output": line}
    try:
        event = json.loads(line) if line.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
    return dict(event)


class _Package:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.has_ended = False
        #: What each test that is running has printed. The package's own output is under "".
        self._output: dict[str, Excerpt] = defaultdict(Excerpt)

    def see(self, package: str, event: dict[str, Any]) -> None:
        test, action = str(event.get("Test", "")), str(event.get("Action"))
        if action == "run" or test in self._output or not test:
            self._output[test].add(str(event.get("Output", "")))
        if action in _STATUSES and test:
            self._add(package, test, _STATUSES[action], event.get("Elapsed"))
        elif action in _STATUSES:
            self._end(package, failed=action == "fail")

    def _add(
        self, package: str, test: str, status: CaseStatus, seconds: object, *, crashed: bool = False
    ) -> None:
        output = str(self._output.pop(test, ""))
        detail = "" if status is CaseStatus.PASSED else output
        said = (line.strip() for line in detail.split("\n") if not line.lstrip().startswith(("=== ", "--- ")))
        case = Case(
            name=test or "(package)",
            classname=package,
            status=status,
            seconds=float(seconds) if isinstance(seconds, int | float) and 0 < seconds < 1e9 else 0.0,
            message=shortened(next(said, ""), MESSAGE_CHARACTERS),
            detail=detail,
            crashed=crashed,
        )
        self.cases.append(case)

    def _end(self, package: str, *, failed: bool) -> None:
        self.has_ended, own_output = True, str(self._output[""])
        # A benchmark never reports its end.
        for test in [test for test in self._output if test and (failed or not test.startswith("Benchmark"))]:
            self._add(package, test, CaseStatus.ERROR, None, crashed=True)
        if failed and (_CRASH.search(own_output) or not any(case.status.is_failure for case in self.cases)):
            self._add(package, "", CaseStatus.ERROR, None, crashed=True)
        if "\t(cached)" in own_output:
            message = "go showed the result of an earlier run; add -count=1"
            self.cases = [replace(case, status=CaseStatus.NOT_RUN, message=message) for case in self.cases]
