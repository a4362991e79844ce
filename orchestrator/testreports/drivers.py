"""What test drivers mean by what they write in a `<testcase>`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.model import CaseStatus

RESULT_ELEMENTS = {"error": CaseStatus.ERROR, "failure": CaseStatus.FAILED, "skipped": CaseStatus.SKIPPED}

#: The values of `status` and `result`. Any other is taken as not run, never as a pass.
_STATED = {
    **dict.fromkeys(("", "run", "completed", "pass", "passed", "success", "ok"), CaseStatus.PASSED),
    **dict.fromkeys(("fail", "failed", "failure"), CaseStatus.FAILED),
    **dict.fromkeys(("error", "errored", "timeout", "timedout", "crashed", "aborted"), CaseStatus.ERROR),
    **dict.fromkeys(("skip", "skipped", "ignored", "pending"), CaseStatus.SKIPPED),
}
_STATED_CRASHES = {"timeout", "timedout", "crashed", "aborted"}
_WORST_FIRST = (
    CaseStatus.ERROR,
    CaseStatus.FAILED,
    CaseStatus.SKIPPED,
    CaseStatus.NOT_RUN,
    CaseStatus.PASSED,
)

# A shell's status for a program that it could not start, or that a signal killed.
_FATAL_STATUS = r"(?:-\d+|12[679]|1[3-5]\d)\b"
_CTEST_COULD_NOT_START = re.compile(
    "Unable to find executable|Required Files Missing|Failed to change working directory"
    "|Missing Configuration|Failed to start"
)
_CTEST_CRASH = re.compile(
    r"Timeout|SEGFAULT|ILLEGAL|INTERRUPT|NUMERICAL|OTHER_FAULT|BAD_COMMAND|Not Run|Bus error"
    r"|(?:Subprocess|Child) \w+|User interrupt|SIG[A-Z0-9]+|Signal \d+"
)
_CRASH_MESSAGE = re.compile(
    r"worker '[^']*' crashed while running"  # pytest-xdist
    r"|Failed: Timeout \(?>"  # pytest-timeout
    r"|CRASHED with signal \d+"  # pytest-forked
    r"|died with <Signals\.SIG|^subprocess\.TimeoutExpired"  # a program that a Python test ran
    rf"|returned non-zero exit status {_FATAL_STATUS}"
    rf"|^exited with error code {_FATAL_STATUS}"  # Bazel
)
_CRASH_TYPE = re.compile(r"(?:test (?:abort|timeout)|execution failure)")  # nextest
_CRASH_DETAIL = re.compile(
    r"^(?:Timeout: )?Reached timeout of \d+ seconds"  # lit
    rf"|^Exit Code: {_FATAL_STATUS}"  # lit
    r"|raise child_exception_type\("  # a program that a Python test could not start
    r"|^[ \t]*SIG[A-Z]+ - [\w ()-]+ signal",  # Catch2
    re.MULTILINE,
)
# ctest passes a test that it listed elsewhere, and that the program does not have on this processor.
_GOOGLETEST_COUNT = re.compile(r"\[==========\] Running (\d+) test")
# As in CMake 3.25, which gives all three an empty message.
_OLD_CTEST = (
    "failed, crashed or timed out: this CTest does not say which, so no xfail can excuse it; "
    "that of CMake 3.31 does"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """A `<failure>`, `<error>` or `<skipped>`."""

    status: CaseStatus
    kind: str
    #: None where the attribute is absent.
    message: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Reading:
    status: CaseStatus
    message: str = ""
    crashed: bool = False


def interpret(attributes: Mapping[str, str], results: Sequence[Result], output: str) -> Reading:
    """The worst that a case's attributes and children say of it."""
    words = [attributes.get(name, "").strip().lower() for name in ("status", "result")]
    statuses = [_STATED.get(word, CaseStatus.NOT_RUN) for word in words]
    status = min(statuses + [result.status for result in results], key=_WORST_FIRST.index)
    if status is CaseStatus.PASSED and output and set(_GOOGLETEST_COUNT.findall(output)) == {"0"}:
        return Reading(CaseStatus.NOT_RUN, "googletest ran no test under this name")
    if status is CaseStatus.PASSED:
        # pytest writes a nameless case for the test in which it was stopped.
        return Reading(status) if attributes.get("name") else Reading(CaseStatus.NOT_RUN, "did not finish")

    result = next((result for result in results if result.status is status), None)
    message = _message(result) if result else f"marked {words[statuses.index(status)]}"
    if words[0] == "notrun" and _CTEST_COULD_NOT_START.match(message):
        return Reading(CaseStatus.ERROR, message, crashed=True)
    if words[0] == "notrun" and message == "Fixture dependency failed":
        return Reading(CaseStatus.NOT_RUN, message)
    if words[0] == "fail" and result and result.message == "" and not result.text:
        return Reading(status, _OLD_CTEST, crashed=True)
    crashed = (
        not _STATED_CRASHES.isdisjoint(words)
        or (words[0] == "fail" and bool(_CTEST_CRASH.fullmatch(message)))
        or any(_tells_of_crash(result) for result in results if result.status.is_failure)
    )
    return Reading(status, message, crashed)


def _message(result: Result) -> str:
    message = (result.message or "").strip() or result.text.strip().partition("\n")[0] or result.kind
    return f"expected failure: {message}" if result.kind == "pytest.xfail" else message


def _tells_of_crash(result: Result) -> bool:
    message = result.message or ""
    return bool(
        _CRASH_MESSAGE.search(message)
        or _CRASH_TYPE.match(result.kind)
        or _CRASH_DETAIL.search(f"{message}\n{result.text}")
    )
