"""`node --test`."""

from __future__ import annotations

import re
from dataclasses import replace

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.drivers.base import FATAL_STATUS, Driver, Run, lines
from orchestrator.testreports.report import Report

_FILTER = re.compile(r"--test-(?:name-pattern|skip-pattern|only)\b")
_FILE = re.compile(r"\S+\.[cm]?[jt]s")
#: In its TAP, `exec` and `execFile` say the same for a status of 1 and for a signal.
_CHILD_FAILED = lines(r"^error: (?:['\"`]|\|-\n)Command failed: ")
_MAY_BE_A_CRASH = (
    "a program that the test ran failed or crashed: node's TAP does not say which, "
    "so no xfail can excuse it; --test-reporter=junit does"
)
_EMPTY_GROUP = "node does not count all of its passing entries as tests: this or another is an empty group"


class Node(Driver):
    name = "node"
    crash_type = re.compile("testTimeoutFailure|cancelledByParent|testAborted")
    crash_text = re.compile(
        r"failureType: '(?:testTimeoutFailure|cancelledByParent|testAborted)'|\bsignal: 'SIG[A-Z0-9]+'"
        rf"|\bspawn(?:Sync)? .* E(?:NOENT|ACCES|TIMEDOUT)\b|\bexitCode: {FATAL_STATUS}"
        rf"|\bstatus: {FATAL_STATUS},\s+signal:"
    )

    def revise(self, report: Report, run: Run) -> list[Case]:
        """An empty `describe` is written exactly as a test that passed. Only the totals tell."""
        if not {"pass", "suites", "cancelled"} <= report.totals.keys():
            return report.cases
        cases = list(map(_with_hidden_crash, report.cases))
        passing = [index for index, case in enumerate(cases) if case.status is CaseStatus.PASSED]
        files = [index for index in passing if _FILE.fullmatch(cases[index].name)]
        # A file stands in for its tests when it has none. It is a test itself only if no filter emptied it.
        for index in files if _FILTER.search(run.command) else ():
            cases[index] = replace(
                cases[index], status=CaseStatus.NOT_RUN, message="no test in this file ran"
            )
        for index in sorted(set(passing) - set(files))[max(0, report.totals["pass"] - len(files)) :]:
            cases[index] = replace(cases[index], status=CaseStatus.NOT_RUN, message=_EMPTY_GROUP)
        return cases


def _with_hidden_crash(case: Case) -> Case:
    if case.status.is_failure and not case.crashed and _CHILD_FAILED.search(case.detail):
        return replace(case, crashed=True, message=f"{case.message}\nhint: {_MAY_BE_A_CRASH}")
    return case
