"""Interpret the reports and the log of CTest."""

from __future__ import annotations

import re

from orchestrator.model import CaseStatus
from orchestrator.testreports.drivers.base import Driver, Entry, Reading, Run, lines

_COULD_NOT_START = re.compile(
    "Unable to find executable|Required Files Missing|Failed to change working directory"
    "|Missing Configuration|Failed to start"
)
_CRASH = re.compile(
    r"Timeout|SEGFAULT|ILLEGAL|INTERRUPT|NUMERICAL|OTHER_FAULT|BAD_COMMAND|Not Run|Bus error"
    r"|(?:Subprocess|Child) \w+|User interrupt|SIG[A-Z0-9]+|Signal \d+"
)
# CMake 3.25 writes a failure, a crash and a timeout alike, with an empty message.
_OLD_CTEST = (
    "the test failed, crashed or timed out; this CTest does not say which, so no xfail can excuse it; "
    "the CTest of CMake 3.31 tells them apart"
)
_PROGRESS_OR_END = lines(r"^ *(?:(\d{1,12})/(\d{1,12}) +)?Test +#(\d+): (.*)|^\d+% tests passed")
_DID_NOT_RUN = re.compile(r"\*\*\*(?:Skipped|Not Run)")


class CTest(Driver):
    name = "ctest"
    cues = ("Test #", "Test  ", "% tests passed")
    timeout_sign = re.compile(
        r"\*\*\*Timeout|\ATimeout|\bSIG(?:ALRM|XCPU)\b|Subprocess (?:killed|terminated)"
    )

    def reread(self, entry: Entry, reading: Reading) -> Reading:
        if entry.stated == "notrun" and _COULD_NOT_START.match(reading.message):
            return Reading(CaseStatus.ERROR, reading.message, crashed=True)
        if entry.stated == "notrun" and reading.message == "Fixture dependency failed":
            return Reading(CaseStatus.NOT_RUN, reading.message)
        if entry.stated == "fail" and any(r.message == "" and not r.text for r in entry.results):
            return Reading(reading.status, _OLD_CTEST, crashed=True)
        if entry.stated == "fail" and _CRASH.fullmatch(reading.message):
            return Reading(reading.status, reading.message, crashed=True)
        return reading

    def stopped_early(self, run: Run) -> str:
        """Compare CTest's counter with its total, which is the only sign of --stop-on-failure or --stop-time.

        Under --repeat, a test's other tries have no counter, and it can end short although every test ran.
        """
        done = total = 0
        seen: set[str] = set()
        for number, of, test, _ in _PROGRESS_OR_END.findall(run.log):
            if number:
                done, total = int(number), int(of)
            if test:
                seen.add(test)
            elif (ran := max(done, len(seen))) < total:
                return f"it ran {ran} of {total} tests"
            else:
                done, total, seen = 0, 0, set()
        return ""

    def ran_nothing(self, log: str) -> bool:
        results = [result for _, _, test, result in _PROGRESS_OR_END.findall(log) if test]
        return all(map(_DID_NOT_RUN.search, results)) and (bool(results) or "No tests were found!!!" in log)
