"""Interpret `meson test`.

Its report shows a crash exactly as a failure, and only its log tells them apart.
"""

from __future__ import annotations

import re
from dataclasses import replace

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.drivers.base import FATAL_STATUS, Driver, Run, lines
from orchestrator.testreports.report import Report

_RESULT = lines(
    r"^ *(\d+)/(\d+) (\S.{0,300}?) +"
    r"(OK|FAIL|SKIP|ERROR|TIMEOUT|INTERRUPT|EXPECTEDFAIL|UNEXPECTEDPASS|IGNORED)"
    r" +\d+\.\d\ds *(.*)"
)
_CRASH = re.compile(rf"signal \d+|exit status {FATAL_STATUS}")
_NO_LOG = (
    "the test failed or crashed; meson says which only in its output, "
    "so xfail applies only if `run` prints that output"
)


class Meson(Driver):
    name = "meson"
    cues = ("OK", "FAIL", "SKIP", "ERROR", "TIMEOUT", "INTERRUPT", "UNEXPECTEDPASS", "IGNORED")
    timeout_sign = re.compile(r" TIMEOUT +\d+\.\d\ds|Test did not finish before configured timeout")
    crash_text = re.compile(r"Test did not finish before configured timeout|Test was interrupted")

    def revise(self, report: Report, run: Run) -> list[Case]:
        results = _RESULT.findall(run.log)
        if not results and re.fullmatch(r"testlog.*\.junit\.xml", report.name):
            return [
                replace(c, crashed=True, message=_NO_LOG) if c.status.is_failure else c for c in report.cases
            ]
        cases = list(report.cases)
        for _, _, test, result, ending in results:
            if result in ("FAIL", "ERROR", "TIMEOUT", "INTERRUPT") and _CRASH.search(ending):
                _mark_crash(cases, test, ending)
        return cases

    def stopped_early(self, run: Run) -> str:
        """Compare meson's counter with its total, which is the only sign of --maxfail."""
        results = _RESULT.findall(run.log) if run.has_failure and "--maxfail" in run.command else []
        done, total = max(((int(done), int(total)) for done, total, *_ in results), default=(0, 0))
        return f"it ran {done} of {total} tests" if done < total else ""


def _mark_crash(cases: list[Case], test: str, ending: str) -> None:
    """Mark a test's failing cases as crashed.

    A test that prints TAP may crash without any failing case, and then gets one.
    """
    name = _bare(test)
    own = [n for n, case in enumerate(cases) if case.status.is_failure and _bare(case.name) == name]
    for index in own:
        cases[index] = replace(cases[index], crashed=True, message=cases[index].message or ending)
    if not own and any(case.classname.endswith(name) for case in cases):
        cases.append(Case(name=test, status=CaseStatus.ERROR, message=ending, crashed=True))


def _bare(name: str) -> str:
    """Drop the project and the suite, which the log and the report spell differently in each version."""
    return re.split(r":| / ", name)[-1].strip()
