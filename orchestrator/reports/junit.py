"""Write `junit.xml`: one suite for each cell, valid against Jenkins's `junit-10.xsd`."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO, BinaryIO

from orchestrator.gate.standing import FLAKY, Standing, State
from orchestrator.model import Case, CaseStatus, Record, Trip, Verdict
from orchestrator.reports.overview import Overview, Tile, all_cases, waiver_effect, waiver_terms
from orchestrator.support.text import visible

_SHOWN_AS = {
    Verdict.PASSED: CaseStatus.PASSED,
    Verdict.FAILED: CaseStatus.FAILED,
    Verdict.UNPROVEN: CaseStatus.FAILED,
    Verdict.UNAVAILABLE: CaseStatus.SKIPPED,
    Verdict.ERROR: CaseStatus.ERROR,
}
_WORST_FIRST = (CaseStatus.FAILED, CaseStatus.ERROR, CaseStatus.SKIPPED, CaseStatus.PASSED)
_ELEMENTS = {
    CaseStatus.FAILED: "failure",
    CaseStatus.ERROR: "error",
    CaseStatus.SKIPPED: "skipped",
    CaseStatus.NOT_RUN: "skipped",
    CaseStatus.XFAILED: "skipped",
}
_MARKUP = re.compile('[&<>"\n\t]')
_TEXT_MARKUP = re.compile("[&<>]")
_REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_EMPTY = "/>\n"


@dataclass(frozen=True, kw_only=True)
class _Suite:
    name: str
    properties: Mapping[str, str]
    cases: Sequence[Case] = ()
    #: These are the cases that we add. They keep their names if one of the suite's cases has the same name.
    own_cases: Sequence[Case] = ()
    seconds: float = 0.0
    started: str = ""


class JUnit:
    def __init__(self, out: BinaryIO, spool: IO[bytes]) -> None:
        # The totals lead the file, but are known last, so the suites wait in `spool`.
        self._out, self._spool = out, spool
        self._counts: Counter[str] = Counter()
        self._seconds = 0.0

    def add(self, standing: Standing, tile: Tile) -> None:
        record = standing.shown_record
        suite = _suite(record, tile.statuses) if record else _suite_without_record(standing)
        if standing.has_older_rules:
            stale = _suite_without_record(standing)
            suite = replace(
                suite, properties={**suite.properties, **stale.properties}, own_cases=stale.own_cases
            )
        properties = {**suite.properties, **_remarks(standing)}
        self._write(replace(suite, properties=properties), tile.statuses)

    def finish(self, overview: Overview) -> None:
        if cases := list(_gate_cases(overview)):
            self._write(_Suite(name="gate", properties={}, own_cases=cases), {})
        self._out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        self._out.write(f'<testsuites name="proofmatrix" {_totals(self._counts, self._seconds)}>\n'.encode())
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, self._out)
        self._out.write(b"</testsuites>\n")

    def _write(self, suite: _Suite, statuses: Mapping[CaseStatus, int]) -> None:
        counts: Counter[str] = Counter()
        for status, count in [*statuses.items(), *((case.status, 1) for case in suite.own_cases)]:
            counts[_ELEMENTS.get(status, "passed")] += count
        self._spool.write("".join(_suite_lines(suite, counts)).encode())
        self._counts += counts
        self._seconds += suite.seconds


def _suite(record: Record, statuses: Collection[CaseStatus]) -> _Suite:
    return _Suite(
        name=record.id,
        properties=_properties(record),
        cases=all_cases(record),
        own_cases=_own_cases(record, statuses),
        seconds=record.seconds,
        started=record.started,
    )


def _own_cases(record: Record, statuses: Collection[CaseStatus]) -> list[Case]:
    """Return the cases that we add, so that a viewer shows the verdict even if no case of the suite does."""
    cases = [_evidence_case(record)] if record.evidence or record.verdict is Verdict.UNPROVEN else []
    trips = [_trip_case(trip) for evidence in record.evidence for trip in evidence.trips]
    if record.verdict is Verdict.FAILED and (trips or any(status.is_failure for status in statuses)):
        # A viewer would count one fault twice. The reason is still in the suite's properties.
        return [*trips, *(case for case in cases if not case.status.is_failure)]
    # A test that skipped itself does not show that the whole cell was unavailable.
    showing = [*(() if record.verdict is Verdict.UNAVAILABLE else statuses), *(case.status for case in cases)]
    status = _SHOWN_AS[record.verdict]
    if record.verdict is not Verdict.PASSED and status not in showing:
        cases.append(Case(name="cell", status=status, message=record.reason, detail=record.log_tail))
    return cases


def _trip_case(trip: Trip) -> Case:
    name = f"{trip.check} in {trip.function}"
    return Case(
        name=name, classname="checks", status=CaseStatus.FAILED, message=trip.headline, detail=trip.report
    )


def _suite_without_record(standing: Standing) -> _Suite:
    """Make the suite of a cell that has no fresh record.

    The cases of a stale record are left out, because a viewer would count them as today's passes.
    """
    status = CaseStatus.FAILED if standing.planned else CaseStatus.SKIPPED
    case = Case(
        name="cell",
        status=CaseStatus.ERROR if standing.state is State.DAMAGED else status,
        message=f"{standing.state}: {standing.reason}",
        detail=standing.command if standing.planned else "",
    )
    properties = {"verdict": standing.state, "reason": standing.reason}
    return _Suite(name=standing.id, properties=properties, own_cases=[case])


def _remarks(standing: Standing) -> dict[str, str]:
    remarks = {FLAKY: standing.reason} if standing.flaky else {}
    return remarks | ({"waiver": waiver_terms(standing.waiver)} if standing.waiver else {})


def _gate_cases(overview: Overview) -> Iterator[Case]:
    """Yield the gate's own cases, which do not belong to the suite of any one cell."""
    for blocker in overview.other_blockers:
        # After a run of part of the matrix, the cells that would cover a feature may be yet to come.
        if overview.with_missing or blocker.kind != "uncovered":
            name = f"{blocker.kind}: {blocker.subject}"
            yield Case(name=name, status=CaseStatus.FAILED, message=blocker.reason, detail=blocker.remedy)
    for suite, weaknesses in overview.decision.weaknesses.items():
        for each in weaknesses:
            name = f"{each.title}: {suite}"
            yield Case(
                name=name,
                classname="mutants",
                status=CaseStatus.SKIPPED,
                message=each.reason,
                detail=each.remedy,
            )
    for use in overview.decision.waivers:
        yield Case(
            name=f"waiver: {' '.join(use.waiver.cells)}",
            status=CaseStatus.SKIPPED,
            message=waiver_terms(use.waiver),
            detail=waiver_effect(use),
        )
    if count := overview.decision.accepted:
        message = f"the lock accepts {count:,} kernels or shaders that did not run"
        yield Case(name="accepted", status=CaseStatus.SKIPPED, message=message)


def _evidence_case(record: Record) -> Case:
    judged = [(evidence.verdict, evidence.reason) for evidence in record.evidence]
    if record.verdict is Verdict.UNPROVEN:
        judged.insert(0, (record.verdict, record.reason))
    status = min((_SHOWN_AS[verdict] for verdict, _ in judged), key=_WORST_FIRST.index)
    reasons = list(dict.fromkeys(why for verdict, why in judged if why and verdict is not Verdict.PASSED))
    detail = "\n".join([*reasons, record.log_tail]).strip("\n")
    return Case(name="evidence", status=status, message=reasons[0] if reasons else "", detail=detail)


def _properties(record: Record) -> dict[str, str]:
    properties = {"verdict": record.verdict.value, "reason": record.reason}
    for evidence in record.evidence:
        properties |= {f"witness.{name}": str(seen) for name, seen in sorted(evidence.witnesses.items())}
    if summaries := [evidence.summary for evidence in record.evidence if evidence.summary]:
        properties["evidence"] = "; ".join(summaries)
    for owner, facts in [("cell", record.facts), *((each.axis, each.facts) for each in record.evidence)]:
        for name, value in sorted(facts.items()):
            if properties.setdefault(name, value) != value:
                properties[f"{owner}.{name}"] = value
    return properties


def _totals(counts: Counter[str], seconds: float) -> str:
    failures, errors = counts["failure"], counts["error"]
    return f'tests="{counts.total()}" failures="{failures}" errors="{errors}" time="{seconds:.3f}"'


def _suite_lines(suite: _Suite, counts: Counter[str]) -> Iterator[str]:
    cell = _attribute(suite.name)
    started = f' timestamp="{_attribute(suite.started)}"' if suite.started else ""
    totals = _totals(counts, suite.seconds)
    yield f'  <testsuite name="{cell}" {totals} skipped="{counts["skipped"]}"{started}>\n'
    if suite.properties:
        yield "    <properties>\n"
        for name, value in suite.properties.items():
            yield f'      <property name="{_attribute(name)}" value="{_attribute(value)}"/>\n'
        yield "    </properties>\n"
    lines = _case_lines([*suite.own_cases, *suite.cases], cell)
    yield "".join(lines[len(suite.own_cases) :] + lines[: len(suite.own_cases)])
    yield "  </testsuite>\n"


def _case_lines(cases: Sequence[Case], cell: str) -> list[str]:
    """Return the XML of each case. Working field by field is several times faster than case by case."""
    stated = [case.classname for case in cases]
    spelled = {name: f"{cell}.{_attribute(name)}" if name else cell for name in set(stated)}
    classnames = list(map(spelled.__getitem__, stated))
    names = _distinct(classnames, _attributes([case.name for case in cases]))
    passed = CaseStatus.PASSED
    return [
        f'    <testcase classname="{classname}" name="{name}" time="{case.seconds:.3f}"'
        f"{_EMPTY if case.status is passed else _result(case)}"
        for case, classname, name in zip(cases, classnames, names, strict=True)
    ]


def _result(case: Case) -> str:
    element = _ELEMENTS[case.status]
    kind = f' type="{case.status}"' if case.status in (CaseStatus.XFAILED, CaseStatus.NOT_RUN) else ""
    result = f'<{element}{kind} message="{_attribute(case.message)}">{_text(case.detail)}</{element}>'
    return f">{result}</testcase>\n"


def _distinct(classnames: Sequence[str], names: list[str]) -> list[str]:
    """Make the names unique.

    GitLab merges cases of the same class and name, so a pass could hide a failure.
    """
    if len(set(names)) == len(names):
        return names
    uses: dict[tuple[str, str], int] = {}
    distinct = []
    for classname, name in zip(classnames, names, strict=True):
        unused = name
        while (classname, unused) in uses:
            uses[classname, name] += 1
            unused = f"{name} ({uses[classname, name]})"
        uses[classname, unused] = 1
        distinct.append(unused)
    return distinct


def _attributes(texts: list[str]) -> list[str]:
    together = "".join(texts)
    is_plain = together.isprintable() and not any(mark in together for mark in _REFERENCES)
    return texts if is_plain else list(map(_attribute, texts))


def _attribute(text: str) -> str:
    return _MARKUP.sub(_reference, visible(text))


def _text(text: str) -> str:
    return _TEXT_MARKUP.sub(_reference, visible(text.replace("\r\n", "\n")))


def _reference(found: re.Match[str]) -> str:
    return _REFERENCES[found[0]]
