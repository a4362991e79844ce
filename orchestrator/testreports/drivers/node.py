"""Interpret the TAP and JUnit reports of `node --test`."""

from __future__ import annotations

import re
from dataclasses import replace

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.drivers.base import FATAL_STATUS, Driver, Result, Run, lines
from orchestrator.testreports.report import Report

_FILTER = re.compile(r"--test-(?:name-pattern|skip-pattern|only)\b")
_FILE = re.compile(r"\S+\.[cm]?[jt]s")
#: In its TAP, `exec` and `execFile` say the same for a status of 1 and for a signal.
_CHILD_FAILED = lines(r"^error: (?:['\"`]|\|-\n)Command failed: ")
_MAY_BE_A_CRASH = (
    "node's TAP does not say whether the program that this test started failed or crashed, "
    "so neither xfail nor a TODO excuses it; --test-reporter=junit tells the two apart"
)
_EMPTY_GROUP = "node counts fewer passed tests than it lists, so this entry or another is an empty group"


class Node(Driver):
    name = "node"
    timeout_sign = re.compile(r"testTimeoutFailure|test timed out after")
    crash_type = re.compile("testTimeoutFailure|cancelledByParent|testAborted")
    crash_text = re.compile(
        r"failureType: '(?:testTimeoutFailure|cancelledByParent|testAborted)'|\bsignal: 'SIG[A-Z0-9]+'"
        rf"|\bspawn(?:Sync)? .* E(?:NOENT|ACCES|TIMEDOUT)\b|\bexitCode: {FATAL_STATUS}"
        rf"|\bstatus: {FATAL_STATUS},\s+signal:"
    )

    def tells_of_crash(self, failure: Result) -> bool:
        return super().tells_of_crash(failure) or bool(_CHILD_FAILED.search(failure.text))

    def revise(self, report: Report, run: Run) -> list[Case]:
        """Mark empty groups as not run. node writes them as passed tests, and only its totals differ."""
        if not {"pass", "suites", "cancelled"} <= report.totals.keys():
            return report.cases
        cases = list(map(_with_hint, report.cases))
        passing = [index for index, case in enumerate(cases) if case.status is CaseStatus.PASSED]
        files = [index for index in passing if _FILE.fullmatch(cases[index].name)]
        # node reports a file that has no tests as one passed test. Under a filter, that means that nothing in
        # it ran.
        for index in files if _FILTER.search(run.command) else ():
            cases[index] = replace(
                cases[index], status=CaseStatus.NOT_RUN, message="no test in this file ran"
            )
        for index in sorted(set(passing) - set(files))[max(0, report.totals["pass"] - len(files)) :]:
            cases[index] = replace(cases[index], status=CaseStatus.NOT_RUN, message=_EMPTY_GROUP)
        return cases


def _with_hint(case: Case) -> Case:
    if case.crashed and _CHILD_FAILED.search(case.detail):
        return replace(case, message=f"{case.message}\nhint: {_MAY_BE_A_CRASH}")
    return case
