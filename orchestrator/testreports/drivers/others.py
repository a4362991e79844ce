"""Interpret the test drivers whose rules take only a few lines."""

from __future__ import annotations

import re

from orchestrator.model import CaseStatus
from orchestrator.testreports.drivers.base import (
    FATAL_STATUS,
    Driver,
    Entry,
    Reading,
    Run,
    has_unmatched_start,
    lines,
)


class GoogleTest(Driver):
    name = "googletest"
    cues = ("[==========]",)
    stop_option = re.compile(r"--gtest_fail_fast(?!=[0f])|GTEST_FAIL_FAST=[1t]\w*")
    _start = re.compile(r"\[==========\] Running (\d+) test")
    # cmocka and utest.h start in the same words, and end with `3 test(s) run.` and `3 test cases ran.`
    _end = re.compile(r"\[==========\] \d+ test.* r[au]n\.")
    _passed = re.compile(r"\[  (?:PASSED|FAILED)  \] (\d+) test")

    def reread(self, entry: Entry, reading: Reading) -> Reading:
        # ctest passes a test that it listed elsewhere, and that the program does not have on this processor.
        if reading.status is CaseStatus.PASSED and set(self._start.findall(entry.output)) == {"0"}:
            return Reading(CaseStatus.NOT_RUN, "googletest ran no test under this name")
        return reading

    def stopped_early(self, run: Run) -> str:
        if has_unmatched_start(run.log, self._start, self._end):
            return "a program ended without its summary"
        return super().stopped_early(run)

    def ran_nothing(self, log: str) -> bool:
        return set(self._passed.findall(log)) == {"0"}


class Catch2(Driver):
    name = "Catch2"
    crash_text = lines(r"^[ \t]*SIG[A-Z]+ - [\w ()-]+ signal")
    stop_option = re.compile(r"(?<!\S)--abort(?![\w-])")

    def reread(self, entry: Entry, reading: Reading) -> Reading:
        """Mark a failure as expected if the test is tagged `!mayfail` or `!shouldfail`.

        Catch2 marks both alike.
        """
        is_tolerated = any(result.message == "TEST_CASE tagged with !mayfail" for result in entry.results)
        if is_tolerated and reading.status.is_failure and not reading.crashed:
            return Reading(CaseStatus.XFAILED, "Catch2 tolerates this failure")
        return reading


class Lit(Driver):
    name = "lit"
    cues = ("skipping remaining tests",)
    timeout_sign = re.compile(r"Reached timeout of \d+ seconds")
    crash_text = lines(rf"^(?:Timeout: )?Reached timeout of \d+ seconds|^Exit Code: {FATAL_STATUS}")
    stop_sign = re.compile(r"(reached (?:maximum number of test failures|timeout)), skipping remaining tests")


class Bazel(Driver):
    name = "Bazel"
    crash_message = re.compile(rf"^exited with error code {FATAL_STATUS}")


class Bats(Driver):
    name = "bats"
    cues = (" instead of expected ",)
    timeout_sign = re.compile("' failed due to timeout")
    crash_text = lines(rf"' failed (?:with status {FATAL_STATUS}|due to timeout)")
    stop_sign = re.compile(r"Executed \d+ instead of expected \d+ tests")
