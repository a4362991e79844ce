"""Decide a cell's verdict from its outcome and its evidence."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from orchestrator.inputs.absent import Absent
from orchestrator.model import Case, CaseStatus, Cell, Evidence, Outcome, Plan, Verdict
from orchestrator.running.cases import as_run, excuse, read_reports
from orchestrator.runtimes.workspace import Workspace
from orchestrator.testreports import drivers

_CHECK_FILTER = "check the filter and the folder that `run` gives it"
_NOT_A_TEST_FAILURE = {124: "a timeout", 126: "a command cannot be executed", 127: "a command was not found"}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    cases: tuple[Case, ...] = ()
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class _Suite:
    """What `run` showed by itself, before any axis is asked."""

    cases: tuple[Case, ...] = ()
    #: Why the cell has failed, apart from its cases and its exit status.
    faults: Sequence[str] = ()
    #: Why a cell that has not failed is still unproven.
    doubts: Sequence[str] = ()
    #: Whether a failure that `xfail` excuses explains a failing exit status.
    has_excuse: bool = False


def judge(cell: Cell, plan: Plan, outcome: Outcome, evidence: Sequence[Evidence]) -> Judgement:
    """Return the verdict of the worst finding.

    An axis's own fault comes first, as it may explain the others.
    """
    suite = _read_suite(cell, plan, outcome) if plan.run else _Suite()
    cases, added = suite.cases, [case for found in evidence for case in found.cases]
    all_cases = [*cases, *added]
    has_excuse = suite.has_excuse or any(case.status is CaseStatus.XFAILED for case in added)

    def of_axes(verdict: Verdict) -> list[str]:
        return [found.reason for found in evidence if found.verdict is verdict]

    findings = {
        Verdict.ERROR: of_axes(Verdict.ERROR),
        Verdict.UNAVAILABLE: of_axes(Verdict.UNAVAILABLE),
        Verdict.FAILED: [
            *of_axes(Verdict.FAILED),
            *_failures(plan, outcome, all_cases, has_excuse=has_excuse),
            *suite.faults,
        ],
        Verdict.UNPROVEN: [
            *_nothing_of_its_own(cell, cases, all_cases),
            *_shortfalls(cell, plan, all_cases),
            *suite.doubts,
            *of_axes(Verdict.UNPROVEN),
        ],
    }
    for verdict, reasons in findings.items():
        if reasons:
            ran = verdict is not Verdict.UNAVAILABLE
            return Judgement(verdict, "; ".join(reasons), cases if ran else (), tuple(evidence))
    return Judgement(Verdict.PASSED, "", cases, tuple(evidence))


def with_dangling_links(judgement: Judgement, inputs: Workspace) -> Judgement:
    if judgement.verdict is not Verdict.FAILED or not (links := inputs.links_that_leave()):
        return judgement
    hint = f"the input {links[0]} links outside the folder of matrix.toml, so in a cell it leads nowhere"
    return replace(judgement, reason=f"{judgement.reason}\nhint: {hint}")


def with_absent_inputs(judgement: Judgement, absent: Sequence[Absent]) -> Judgement:
    """A fingerprint covers a submodule or an LFS file even where it is absent, so such a pass is unproven."""
    if judgement.verdict not in (Verdict.PASSED, Verdict.FAILED) or not absent:
        return judgement
    others = f", like {len(absent) - 1} more of the inputs" if absent[1:] else ""
    cause = f"{absent[0].cause}{others}"
    hint = f'run `{absent[0].command}`, or leave it out with "!{absent[0].path}" in `inputs`'
    if judgement.verdict is Verdict.FAILED:
        return replace(judgement, reason=f"{judgement.reason}\nhint: {cause}: {hint}")
    return replace(judgement, verdict=Verdict.UNPROVEN, reason=f"the tests passed, but {cause}\nhint: {hint}")


def describe_ending(status: int | None, timeout: float) -> str:
    return describe_timeout(timeout) if status is None else describe_status(status)


def describe_status(status: int) -> str:
    if number := _signal_number(status):
        name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
        return f"was killed by {name} (status {status})"
    meaning = f" ({_NOT_A_TEST_FAILURE[status]})" if status in _NOT_A_TEST_FAILURE else ""
    return f"exited with status {status}{meaning}"


def describe_timeout(seconds: float) -> str:
    return f"timed out after {seconds:g} s (the key is `timeout`)"


def _read_suite(cell: Cell, plan: Plan, outcome: Outcome) -> _Suite:
    settings, run = cell.settings, as_run(plan, outcome)
    if not settings.junit:
        idle = [f"{name} says that it ran no test: {_CHECK_FILTER}" for name in drivers.idle_drivers(run)]
        return _Suite((_command_as_case(plan, outcome),), doubts=idle + _stopped(drivers.early_stops(run)))
    reports = read_reports(settings.junit, outcome, run)
    excused = excuse(reports.cases, settings.xfail)
    stops = reports.early_stops + drivers.early_stops(replace(run, has_failure=excused.explains_status))
    faults = [] if outcome.timed_out else reports.faults
    # A test that was never reached cannot have failed.
    if not (outcome.timed_out or faults or stops or plan.args):
        faults = [
            f"xfail {g!r} matches no failing case: remove it if that is fixed" for g in excused.unmatched
        ]
    return _Suite(excused.cases, faults, _stopped(stops), excused.explains_status)


def _stopped(signs: Sequence[str]) -> list[str]:
    return [
        f"the suite stopped early ({sign}), so later cases never ran: let it run to its end"
        for sign in signs[:1]
    ]


def _command_as_case(plan: Plan, outcome: Outcome) -> Case:
    if outcome.status == 0:
        return Case(name="run", status=CaseStatus.PASSED)
    message = f"run {describe_ending(outcome.status, plan.timeout)}"
    return Case(name="run", status=CaseStatus.FAILED, message=message)


def _failures(plan: Plan, outcome: Outcome, cases: Sequence[Case], *, has_excuse: bool) -> Iterator[str]:
    ending = ""
    if outcome.timed_out:
        ending = f"run {describe_timeout(plan.timeout)}"
    elif outcome.status:
        ending = f"run {describe_status(outcome.status)}"
    failing = [case for case in cases if case.status.is_failure and not (ending and case.message == ending)]
    if ending and (not (failing or has_excuse) or _is_crash(outcome.status)):
        yield ending
    if failing:
        listed = ", ".join(case.full_name for case in failing[:3]) + (", ..." if len(failing) > 3 else "")
        yield f"{len(failing)} of {len(cases)} cases failed: {listed}"


def _shortfalls(cell: Cell, plan: Plan, cases: Sequence[Case]) -> Iterator[str]:
    counts = Counter(case.status for case in cases)
    passed = counts.pop(CaseStatus.PASSED, 0)
    # A partial run asks for a few cases on purpose.
    least = 1 if plan.args else cell.settings.min_cases
    if passed < least:
        others = ", ".join(f"{count} {status}" for status, count in counts.items())
        yield f"{passed} cases passed{f' ({others})' if others else ''}, and min_cases is {least}"


def _nothing_of_its_own(cell: Cell, own: Sequence[Case], cases: Sequence[Case]) -> Iterator[str]:
    """Yield a reason if none of the suite's own cases passed.

    The cases that an axis adds must not make up for a suite that skipped all of its own.
    """
    if cell.settings.run and cell.settings.junit and not _any_passed(own) and _any_passed(cases):
        yield "no case of run passed"


def _any_passed(cases: Sequence[Case]) -> bool:
    return any(case.status is CaseStatus.PASSED for case in cases)


def _is_crash(status: int | None) -> bool:
    return status is None or status in _NOT_A_TEST_FAILURE or bool(_signal_number(status))


def _signal_number(status: int) -> int:
    return status - 128 if 128 < status <= 128 + 64 else 0
