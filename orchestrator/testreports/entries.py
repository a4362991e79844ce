"""Read one `<testcase>`, first by the rules that all drivers share, and then by each driver's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from orchestrator.model import CaseStatus
from orchestrator.testreports.drivers import DRIVERS, tells_of_crash
from orchestrator.testreports.drivers.base import Entry, Reading, Result

#: Surefire and nextest write the later tries of a case that failed every time as `rerun` elements.
RESULT_ELEMENTS = {
    "error": CaseStatus.ERROR,
    "skipped": CaseStatus.SKIPPED,
    **dict.fromkeys(("failure", "rerunfailure", "rerunerror"), CaseStatus.FAILED),
}
#: These elements are the failed tries of a case that passed in the end.
FLAKY_ELEMENTS = ("flakyfailure", "flakyerror")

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
_PASSED = Reading(CaseStatus.PASSED)


def interpret(attributes: Mapping[str, str], results: Sequence[Result], output: str) -> Reading:
    """Return the worst status that a case's attributes and child elements give it."""
    words = [attributes.get(name, "").strip().lower() for name in ("status", "result")]
    statuses = [_STATED.get(word, CaseStatus.NOT_RUN) for word in words]
    status = min(statuses + [result.status for result in results], key=_WORST_FIRST.index)
    if status is CaseStatus.PASSED and not output and attributes.get("name"):
        return _PASSED
    reading = _PASSED
    if status is not CaseStatus.PASSED:
        result = next((result for result in results if result.status is status), None)
        message = _message(result) if result else f"marked {words[statuses.index(status)]}"
        failures = (result for result in results if result.status.is_failure)
        crashed = not _STATED_CRASHES.isdisjoint(words) or any(map(tells_of_crash, failures))
        reading = Reading(status, message, crashed)
    entry = Entry(name=attributes.get("name", ""), stated=words[0], results=results, output=output)
    for driver in DRIVERS:
        reading = driver.reread(entry, reading)
    return reading


def _message(result: Result) -> str:
    return (result.message or "").strip() or result.text.strip().partition("\n")[0] or result.kind
