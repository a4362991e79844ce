"""Read a cell's test cases from its reports, and mark the expected failures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from orchestrator.model import Case, CaseStatus, Outcome, Plan
from orchestrator.support import globs
from orchestrator.support.files import digest_of
from orchestrator.testreports import reading
from orchestrator.testreports.drivers import Run
from orchestrator.testreports.report import MAX_CASES, UnreadableReport

_COMPARED_CHARACTERS = 400


@dataclass
class Reports:
    cases: list[Case] = field(default_factory=list)
    by_path: dict[str, Sequence[Case]] = field(default_factory=dict)
    #: There is one reason here for each report that is missing or cannot be read.
    faults: list[str] = field(default_factory=list)
    #: These are the signs in the reports that a test driver ended before its last test.
    early_stops: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Excused:
    cases: tuple[Case, ...]
    #: The globs that match no failing case.
    unmatched: list[str]
    #: Whether `xfail` excused a case that the driver counts as failed, which explains a failing exit status.
    explains_status: bool


def as_run(plan: Plan, outcome: Outcome) -> Run:
    log = outcome.cued_lines
    if log is None:
        log = outcome.log.read_text("utf-8", "replace") if outcome.log.exists() else ""
    variables = (f"{name}={value}" for name, value in plan.env.items())
    return Run(command=" ".join([*variables, plan.run or "", *plan.args]), log=reading.plain_text(log))


def read_reports(junit: Sequence[str], outcome: Outcome, run: Run) -> Reports:
    matches = globs.matcher(junit)
    paths, links = list(filter(matches, outcome.paths())), list(filter(matches, outcome.links))
    reports = Reports()
    reports.faults += [
        f"the report {link} is a link to no file that run wrote in the workspace" for link in links
    ]
    reports.faults += [
        f"run wrote no report that matches {g!r}" for g in globs.unmatched(junit, paths + links)
    ]
    count = 0
    contents: set[str] = set()
    for path in paths:
        try:
            report = reading.read_report(outcome.files / path, run)
        except UnreadableReport as error:
            reports.faults.append(f"unreadable report {path}: {error}")
            continue
        count += len(report.cases)
        if count > MAX_CASES:
            return Reports(faults=[f"the reports hold more than {MAX_CASES:,} cases in all; split the suite"])
        reports.by_path[path] = report.cases
        content = digest_of(outcome.files / path) if paths[1:] else ""
        reports.cases += _new_failures(report.cases, reports.cases) if content in contents else report.cases
        reports.early_stops += [f"{path}: {report.stopped_early}"] if report.stopped_early else []
        contents.add(content)
    return reports


def _new_failures(repeated: Sequence[Case], known: Sequence[Case]) -> list[Case]:
    """Return the failures that a report adds, although it has the same bytes as an earlier one.

    A link or a copy adds nothing. But TAP cases are named after their file, and two programs can fail alike.
    """
    failures = [case for case in repeated if case.status.is_failure]
    names = {case.full_name for case in known} if failures else set()
    return [case for case in failures if case.full_name not in names]


def excuse(cases: Sequence[Case], xfail: Mapping[str, str]) -> Excused:
    """Mark the expected failures. A case that crashed is never one."""
    used: set[str] = set()

    def marked(case: Case) -> Case:
        has_failed = case.status.is_failure or case.status is CaseStatus.XFAILED
        matching = [glob for glob in xfail if _matches_case(glob, case)] if has_failed else []
        used.update(matching)
        if not matching or case.crashed or not case.status.is_failure:
            return case
        return replace(
            case, status=CaseStatus.XFAILED, message=xfail[matching[0]], detail=_message_and_detail(case)
        )

    excused = tuple(map(marked, cases))
    is_any_excused = any(after is not before for after, before in zip(excused, cases, strict=True))
    return Excused(excused, [glob for glob in xfail if glob not in used], is_any_excused)


def _message_and_detail(case: Case) -> str:
    """Return a case's message and detail without repeating the message.

    googletest and others repeat the message in the detail. A long message has had its middle cut out.
    """
    is_repeated = case.message[:_COMPARED_CHARACTERS] in case.detail
    return case.detail if is_repeated else f"{case.message}\n{case.detail}".strip()


def _matches_case(glob: str, case: Case) -> bool:
    # Brackets are also tried as plain text: pytest puts a case's parameters in them.
    patterns = (glob, glob.replace("[", "[[]"))
    return any(fnmatchcase(name, pattern) for name in (case.name, case.full_name) for pattern in patterns)
