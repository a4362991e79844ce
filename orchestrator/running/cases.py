"""A cell's test cases: read from its reports, with the expected failures marked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from orchestrator.model import Case, CaseStatus, Outcome
from orchestrator.support import globs

_TELLING_CHARACTERS = 400


@dataclass(frozen=True)
class Reports:
    cases: tuple[Case, ...]
    #: Reports that are missing or cannot be read.
    faults: tuple[str, ...]


def read_reports(junit: Sequence[str], outcome: Outcome) -> Reports:
    # A cell without `junit` never needs the parser.
    from orchestrator.testreports.junit import UnreadableReport, read_cases

    matches = globs.matcher(junit)
    reports = list(filter(matches, outcome.paths()))
    links = list(filter(matches, outcome.links))
    faults = [f"the report {link} is a link to no file of the workspace" for link in links]
    faults += [f"run wrote no report that matches {g!r}" for g in globs.unmatched(junit, reports + links)]
    cases: list[Case] = []
    for report in reports:
        try:
            cases += read_cases(outcome.files / report)
        except UnreadableReport as error:
            faults.append(f"unreadable report {report}: {error}")
    return Reports(tuple(cases), tuple(faults))


def excuse(cases: Sequence[Case], xfail: Mapping[str, str]) -> tuple[tuple[Case, ...], list[str]]:
    """The cases with expected failures marked, and the globs that matched no failing case."""
    used: set[str] = set()

    def marked(case: Case) -> Case:
        matching = [glob for glob in xfail if _names(glob, case)] if case.status.is_failure else []
        used.update(matching)
        if not matching or case.crashed:
            return case
        return replace(case, status=CaseStatus.XFAILED, message=xfail[matching[0]], detail=_all_said(case))

    return tuple(map(marked, cases)), [glob for glob in xfail if glob not in used]


def _all_said(case: Case) -> str:
    """googletest and others repeat the message in the detail. A long message has lost its middle."""
    is_repeated = case.message[:_TELLING_CHARACTERS] in case.detail
    return case.detail if is_repeated else f"{case.message}\n{case.detail}".strip()


def _names(glob: str, case: Case) -> bool:
    # Brackets are also tried as plain text: pytest puts a case's parameters in them.
    patterns = (glob, glob.replace("[", "[[]"))
    return any(fnmatchcase(name, pattern) for name in (case.name, case.full_name) for pattern in patterns)
