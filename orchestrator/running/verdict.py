"""Decide a cell's verdict from its outcome and its evidence."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orchestrator.errors import HINT, split_hint
from orchestrator.inputs.absent import Absent
from orchestrator.model import Case, CaseStatus, Cell, Evidence, Outcome, Plan, Verdict
from orchestrator.running.cases import as_run, excuse, read_reports
from orchestrator.running.digests import digests_of, unwritten
from orchestrator.runtimes.workspace import Workspace
from orchestrator.testreports import drivers

_CHECK_FILTER = "check the filter and the folder that `run` gives to the test driver"
_USE_STEPS = (
    'make `run` a list, as in ["DRIVER", "LATER COMMAND"], in which each test driver is the last command '
    "of its step, outside any loop or group, and writes the report itself"
)
_NOT_A_TEST_FAILURE = {124: "a timeout", 126: "a command cannot be executed", 127: "a command was not found"}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    cases: tuple[Case, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    digests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Suite:
    """What the suite's own reports and log show, before any axis judges the outcome."""

    cases: tuple[Case, ...] = ()
    #: Why the cell has failed, apart from its cases and its exit status.
    faults: Sequence[str] = ()
    #: Why a cell that has not failed is still unproven.
    doubts: Sequence[str] = ()
    #: The reports with a failure that `xfail` excuses, which explains the status of the step that wrote them.
    excusing: frozenset[str] = frozenset()


def judge(cell: Cell, plan: Plan, outcome: Outcome, evidence: Sequence[Evidence]) -> Judgement:
    """Return the verdict of the worst finding.

    An error that an axis reports comes first, since it may explain the other findings.
    """
    suite = _read_suite(cell, plan, outcome) if plan.run else _Suite()
    cases, added = suite.cases, [case for found in evidence for case in found.cases]
    all_cases = [*cases, *added]

    def of_axes(verdict: Verdict) -> list[str]:
        return [found.reason for found in evidence if found.verdict is verdict]

    doubts = [
        *_no_own_case_passed(cell, cases, all_cases),
        *_too_few_passes(cell, plan, all_cases),
        *suite.doubts,
    ]
    digests = digests_of(cell.settings.same, outcome)
    if not plan.args:
        doubts += unwritten(cell.settings.same, digests)
    unproven = of_axes(Verdict.UNPROVEN)
    lead = "the tests passed, but " if cell.settings.junit else "the command exited with 0, but "
    if unproven and plan.run and not doubts and not unproven[0].startswith(lead):
        # An axis cannot say this itself, since it does not see the test reports.
        unproven[0] = lead + unproven[0]
    findings = {
        Verdict.ERROR: of_axes(Verdict.ERROR),
        Verdict.UNAVAILABLE: of_axes(Verdict.UNAVAILABLE),
        Verdict.FAILED: [
            *of_axes(Verdict.FAILED),
            *_failures(plan, outcome, all_cases, suite.excusing),
            *suite.faults,
        ],
        Verdict.UNPROVEN: [*doubts, *unproven],
    }
    for verdict, reasons in findings.items():
        if reasons:
            ran = verdict is not Verdict.UNAVAILABLE
            return Judgement(verdict, _joined(reasons), cases if ran else (), tuple(evidence), digests)
    return Judgement(Verdict.PASSED, "", cases, tuple(evidence), digests)


def _joined(reasons: Sequence[str]) -> str:
    """Join several reasons into one, with all the causes first and then each hint on a line of its own."""
    parts = [split_hint(reason) for reason in reasons]
    hints = dict.fromkeys(hint for _, hint in parts if hint)
    return HINT.join(["; ".join(cause for cause, _ in parts), *hints])


def with_dangling_links(judgement: Judgement, inputs: Workspace) -> Judgement:
    if judgement.verdict is not Verdict.FAILED or not (links := inputs.links_that_leave()):
        return judgement
    hint = (
        f"the input {links[0]} links outside the folder of matrix.toml, so it is a broken link inside a cell"
    )
    return replace(judgement, reason=f"{judgement.reason}\nhint: {hint}")


def with_absent_inputs(judgement: Judgement, absent: Sequence[Absent]) -> Judgement:
    """Make a pass unproven if a submodule or an LFS file among its inputs was not fetched.

    The fingerprint covers such a file even where it is absent, so the record would vouch for code that never
    ran.
    """
    if judgement.verdict not in (Verdict.PASSED, Verdict.FAILED) or not absent:
        return judgement
    others = f", like {len(absent) - 1} more of the inputs" if absent[1:] else ""
    cause = f"{absent[0].cause}{others}"
    hint = f'run `{absent[0].command}`, or leave it out with "!{absent[0].path}" in `inputs`'
    if judgement.verdict is Verdict.FAILED:
        return replace(judgement, reason=f"{judgement.reason}\nhint: {cause}: {hint}")
    return replace(judgement, verdict=Verdict.UNPROVEN, reason=f"nothing failed, but {cause}\nhint: {hint}")


def describe_ending(status: int | None, timeout: float) -> str:
    return describe_timeout(timeout) if status is None else describe_status(status)


def describe_status(status: int) -> str:
    if number := _signal_number(status):
        name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
        return f"was killed by {name} (status {status})"
    meaning = f" ({_NOT_A_TEST_FAILURE[status]})" if status in _NOT_A_TEST_FAILURE else ""
    return f"exited with status {status}{meaning}"


def describe_timeout(seconds: float) -> str:
    return f"timed out after {seconds:g} s (the key `timeout` sets this limit)"


def _read_suite(cell: Cell, plan: Plan, outcome: Outcome) -> _Suite:
    settings, run = cell.settings, as_run(plan, outcome)
    if not settings.junit:
        # The cues do not cover a driver's words for an empty run.
        logged = as_run(plan, replace(outcome, cued_lines=None)) if outcome.is_log_cut else run
        idle = [
            f"{name} says that it ran no test{HINT}{_CHECK_FILTER}" for name in drivers.idle_drivers(logged)
        ]
        doubts = idle + _stopped(drivers.early_stops(run), outcome)
        return _Suite((_command_as_case(plan, outcome),), doubts=doubts)
    reports = read_reports(settings.junit, outcome, run)
    excused = excuse(reports.cases, settings.xfail)
    stops = reports.early_stops + drivers.early_stops(replace(run, has_failure=excused.explains_status))
    faults = [] if outcome.timed_out else reports.faults
    # A test that was never reached cannot have failed.
    if not (outcome.timed_out or faults or stops or plan.args):
        faults = [
            f"xfail {g!r} matches no failing case: remove it if that is fixed" for g in excused.unmatched
        ]
    excusing = set()
    if excused.explains_status:
        for path, cases in reports.by_path.items():
            if excuse(cases, settings.xfail).explains_status:
                excusing.add(path)
    return _Suite(excused.cases, faults, _stopped(stops, outcome), frozenset(excusing))


def _stopped(signs: Sequence[str], outcome: Outcome) -> list[str]:
    if outcome.is_log_cut and outcome.cued_lines is None:
        cause = "run printed too much to tell whether its test driver ran to its end"
        return [f"{cause}{HINT}make the tests print less, or split the suite"]
    return [
        f"the suite stopped early ({sign}), so later cases never ran{HINT}let the test driver run to its end"
        for sign in signs[:1]
    ]


def _command_as_case(plan: Plan, outcome: Outcome) -> Case:
    if outcome.status == 0:
        return Case(name="run", status=CaseStatus.PASSED)
    message = "; ".join(_endings(plan, outcome, frozenset()))
    return Case(name="run", status=CaseStatus.FAILED, message=message)


def _endings(plan: Plan, outcome: Outcome, excusing: frozenset[str]) -> list[str]:
    """Describe each failing status of `run` that no expected failure explains."""
    if outcome.status is None:
        return [f"run {describe_timeout(plan.timeout)}"]
    endings = []
    for number, step in enumerate(outcome.steps, 1):
        if not step.status:
            continue
        name = f"step {number} of run" if plan.steps[1:] else "run"
        ending = f"{name} {describe_status(step.status)}"
        if plan.stop_at_failure or _is_crash(step.status):
            endings.append(ending)
        elif not step.reached_end:
            endings.append(f"{ending}, and may have skipped its later commands{HINT}{_USE_STEPS}")
        elif step.failed_parts > 1:
            hint = "xfail excuses only the test driver: give a command that checks its output its own step"
            endings.append(f"{ending}, and {step.failed_parts} parts of its pipe failed{HINT}{hint}")
        elif excusing.isdisjoint(step.reports):
            hint = f"xfail excuses only the step that wrote its report: {_USE_STEPS}"
            endings.append(f"{ending}, and wrote no report with an expected failure{HINT}{hint}")
    # The script itself may have been killed, between two steps or after them.
    has_all_steps = len(outcome.steps) == max(1, len(plan.steps))
    is_explained = has_all_steps and any(step.status == outcome.status for step in outcome.steps)
    if outcome.status and not endings and not is_explained:
        endings.append(f"run {describe_status(outcome.status)}")
    return endings


def _failures(plan: Plan, outcome: Outcome, cases: Sequence[Case], excusing: frozenset[str]) -> Iterator[str]:
    endings = _endings(plan, outcome, excusing)
    failing = [case for case in cases if case.status.is_failure and case.message not in endings]
    if not failing or _is_crash(outcome.status):
        yield from endings
    if failing:
        listed = ", ".join(case.full_name for case in failing[:3]) + (", ..." if len(failing) > 3 else "")
        yield f"{len(failing)} of {len(cases)} cases failed: {listed}"


def _too_few_passes(cell: Cell, plan: Plan, cases: Sequence[Case]) -> Iterator[str]:
    counts = Counter(case.status for case in cases)
    passed = counts.pop(CaseStatus.PASSED, 0)
    # A partial run asks for a few cases on purpose.
    least = 1 if plan.args else cell.settings.min_cases
    if passed < least:
        others = ", ".join(f"{count} {status}" for status, count in counts.items())
        tally = f"{passed} case{'s' * (passed != 1)} passed{f' ({others})' if others else ''}"
        cause = f"{tally}, and min_cases is {least}"
        yield f"{cause}{HINT}{_CHECK_FILTER}{', or lower `min_cases`' if passed else ''}"


def _no_own_case_passed(cell: Cell, own: Sequence[Case], cases: Sequence[Case]) -> Iterator[str]:
    """Yield a reason if none of the suite's own cases passed.

    The cases that an axis adds must not make up for a suite that skipped all of its own.
    """
    if cell.settings.run and cell.settings.junit and not _any_passed(own) and _any_passed(cases):
        yield f"none of the cases in the suite's own report passed{HINT}{_CHECK_FILTER}"


def _any_passed(cases: Sequence[Case]) -> bool:
    return any(case.status is CaseStatus.PASSED for case in cases)


def _is_crash(status: int | None) -> bool:
    return status is None or status in _NOT_A_TEST_FAILURE or bool(_signal_number(status))


def _signal_number(status: int) -> int:
    return status - 128 if 128 < status <= 128 + 64 else 0
