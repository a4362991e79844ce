"""Interpret the reports and the log of pytest, with its plugins xdist, timeout, forked and rerunfailures."""

from __future__ import annotations

import re
from dataclasses import replace

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.drivers.base import FATAL_STATUS, Driver, Entry, Reading, Run, lines
from orchestrator.testreports.report import Report

_SUMMARY = lines(
    r"^(?:=+ )?(no tests ran|(?:no|[\d/]+) tests? collected.*|\d+ [a-z ]+(?:, \d+ [a-z ]+)*)"
    r" in \d+\.\d\ds(?: \([\d:]+\))?(?: =+)?$"
)
_RAN = re.compile(r"\d x?(?:passed|failed)")
_DID_NOT_RUN = re.compile(r"no tests|collected|\d (?:skipped|deselected|warning)")


class Pytest(Driver):
    name = "pytest"
    cues = ("!!! ", " rerun")
    timeout_sign = re.compile(r"Failed: Timeout \(?>|\+ Timeout \+|subprocess\.TimeoutExpired")
    crash_message = re.compile(
        r"worker '[^']*' crashed while running"  # xdist
        r"|Failed: Timeout \(?>"  # timeout
        r"|CRASHED with signal \d+"  # forked
        r"|died with <Signals\.SIG|^subprocess\.TimeoutExpired"  # a program that a test ran
        rf"|returned non-zero exit status {FATAL_STATUS}"
    )
    # This line of a traceback shows that a test could not start a program.
    crash_text = re.compile(r"raise child_exception_type\(")
    # pytest prints this after -x, --maxfail, Ctrl-C, pytest.exit or an error in collection.
    stop_sign = lines(
        r"^!{3,} (?:\S*: )??"
        r"(stopping after \d+ failures?|Interrupted\b.*?|KeyboardInterrupt|\S*Exit: .*?) !{3,}"
    )

    def reread(self, entry: Entry, reading: Reading) -> Reading:
        if reading.status is CaseStatus.PASSED and not entry.name:
            # This is the test in which pytest was stopped.
            return Reading(CaseStatus.NOT_RUN, "did not finish")
        if reading.status is CaseStatus.SKIPPED and any(r.kind == "pytest.xfail" for r in entry.results):
            return replace(reading, message=f"expected failure: {reading.message}")
        return reading

    def revise(self, report: Report, run: Run) -> list[Case]:
        """Merge the tries of each test.

        rerunfailures writes a failed try as a case that looks passed, and leaves it out of the total.
        """
        is_ours = not report.labels.isdisjoint(("pytest", "pytest tests"))
        says_rerun = " rerun" in run.log and any(" rerun" in line for line in _SUMMARY.findall(run.log))
        if not is_ours or not (says_rerun or report.totals.get("tests") != len(report.cases)):
            return report.cases
        last = {(case.classname, case.name): index for index, case in enumerate(report.cases)}
        cases, retried = [], set()
        for index, case in enumerate(report.cases):
            test = (case.classname, case.name)
            if case.status is not CaseStatus.PASSED:
                cases.append(case)
            elif index < last[test]:
                retried.add(test)
            else:
                cases.append(replace(case, flaky=True) if test in retried else case)
        return cases

    def ran_nothing(self, log: str) -> bool:
        summaries = _SUMMARY.findall(log)
        return any(map(_DID_NOT_RUN.search, summaries)) and not any(map(_RAN.search, summaries))
