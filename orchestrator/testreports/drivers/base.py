"""Define the base class of test drivers.

Its methods change nothing, so a driver overrides only what it needs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.report import Report

#: A shell's status for a program that it could not start, or that a signal killed.
FATAL_STATUS = r"(?:-\d+|12[679]|1[3-5]\d)\b"


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """A `<failure>`, `<error>` or `<skipped>`."""

    status: CaseStatus
    kind: str = ""
    #: This is None if the attribute is absent.
    message: str | None = None
    text: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """A `<testcase>`."""

    name: str
    #: Its `status` attribute, in lower case.
    stated: str
    results: Sequence[Result]
    output: str


@dataclass(frozen=True, slots=True)
class Reading:
    status: CaseStatus
    message: str = ""
    crashed: bool = False


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a cell ran and what that printed, without colours. Some drivers say more here than in a report."""

    command: str = ""
    log: str = ""
    #: Whether a test failed, even if that was expected.
    has_failure: bool = False


class Driver:
    name: str
    #: Each line of the log that `revise` or `stopped_early` needs holds one of these, with colours or not.
    cues: tuple[str, ...] = ()
    #: These match the driver's words for a signal, a timeout or a missing program, in a failure's type, in
    #: its message, or anywhere in it.
    crash_type: re.Pattern[str] | None = None
    crash_message: re.Pattern[str] | None = None
    crash_text: re.Pattern[str] | None = None
    #: This matches its words for a test that ran out of time, in its log or in a failure.
    timeout_sign: re.Pattern[str] | None = None
    #: This matches what the driver prints when it ends before its last test.
    stop_sign: re.Pattern[str] | None = None
    #: This matches an option that makes the driver end at the first failure without saying so.
    stop_option: re.Pattern[str] | None = None

    def tells_of_crash(self, failure: Result) -> bool:
        message = failure.message or ""
        return bool(
            (self.crash_type and self.crash_type.match(failure.kind))
            or (self.crash_message and self.crash_message.search(message))
            or (self.crash_text and self.crash_text.search(f"{message}\n{failure.text}"))
        )

    def reread(self, entry: Entry, reading: Reading) -> Reading:
        """Correct the common reading of one `<testcase>`, if it is in this driver's dialect."""
        return reading

    def revise(self, report: Report, run: Run) -> list[Case]:
        """Return the report's cases with each test once, if this driver wrote it."""
        return report.cases

    def stopped_early(self, run: Run) -> str:
        """Return the sign that the driver ended before its last test, or "" if there is none."""
        if self.stop_sign and (found := self.stop_sign.search(run.log)):
            return found[found.lastindex or 0]
        if self.stop_option and run.has_failure and (found := self.stop_option.search(run.command)):
            return f"{found[0]} ends it at the first failure"
        return ""

    def ran_nothing(self, log: str) -> bool:
        """Return whether the log shows that this driver was started and ran no test."""
        return False


def lines(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which `^` and `$` are the ends of a line."""
    return re.compile(pattern, re.MULTILINE)


def has_unmatched_start(log: str, start: re.Pattern[str], end: re.Pattern[str]) -> bool:
    """Return whether more test programs began than ended."""
    return len(start.findall(log)) > len(end.findall(log))
