"""Records -> `junit.xml`: one suite for each cell, valid against Jenkins's `junit-10.xsd`."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from orchestrator.model import Case, CaseStatus, Record, Verdict
from orchestrator.reports.text import visible
from orchestrator.results.records import DamagedRecord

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
_SPOOL_BYTES = 4 << 20


@dataclass(frozen=True, kw_only=True)
class _Suite:
    name: str
    properties: Mapping[str, str]
    cases: Sequence[Case] = ()
    #: The cases that we add. They keep their names when one of the suite's has the same.
    own_cases: Sequence[Case] = ()
    seconds: float = 0.0
    started: str = ""


def write_junit(records: Iterable[Record | DamagedRecord], out: BinaryIO) -> None:
    """Write the report, holding one record at a time. Equal records give equal bytes."""
    totals: Counter[str] = Counter()
    seconds = 0.0
    # The totals lead the file, but are known last.
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as body:
        for record in records:
            suite = _damaged_suite(record) if isinstance(record, DamagedRecord) else _suite(record)
            counts = _count([*suite.cases, *suite.own_cases])
            body.write("".join(_suite_lines(suite, counts)).encode())
            totals += counts
            seconds += suite.seconds
        out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        out.write(f'<testsuites name="proofmatrix" {_totals(totals, seconds)}>\n'.encode())
        body.seek(0)
        shutil.copyfileobj(body, out)
        out.write(b"</testsuites>\n")


def _suite(record: Record) -> _Suite:
    cases = [*record.cases, *(case for evidence in record.evidence for case in evidence.cases)]
    own_cases = [_evidence_case(record)] if record.evidence or record.verdict is Verdict.UNPROVEN else []
    # A test that skipped itself does not show that the whole cell was unavailable.
    showing = own_cases if record.verdict is Verdict.UNAVAILABLE else cases + own_cases
    status = _SHOWN_AS[record.verdict]
    if record.verdict is not Verdict.PASSED and not any(case.status is status for case in showing):
        own_cases.append(Case(name="cell", status=status, message=record.reason, detail=record.log_tail))
    return _Suite(
        name=record.id,
        properties=_properties(record),
        cases=cases,
        own_cases=own_cases,
        seconds=record.seconds,
        started=record.started,
    )


def _damaged_suite(damage: DamagedRecord) -> _Suite:
    # Not the whole path: the report is the same wherever the folder lies.
    reason = f"cells/{damage.slug}/{damage.path.name}: {damage.cause}"
    return _Suite(
        name=damage.slug,
        properties={"verdict": Verdict.ERROR, "reason": reason},
        own_cases=[Case(name="cell", status=CaseStatus.ERROR, message=reason)],
    )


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


def _count(cases: Iterable[Case]) -> Counter[str]:
    return Counter(_ELEMENTS.get(case.status, "passed") for case in cases)


def _totals(counts: Counter[str], seconds: float) -> str:
    failures, errors = counts["failure"], counts["error"]
    return f'tests="{counts.total()}" failures="{failures}" errors="{errors}" time="{seconds:.3f}"'


def _suite_lines(suite: _Suite, counts: Counter[str]) -> Iterator[str]:
    cell = _attribute(suite.name)
    started = f' timestamp="{_attribute(suite.started)}"' if suite.started else ""
    totals = _totals(counts, suite.seconds)
    yield f'  <testsuite name="{cell}" {totals} skipped="{counts["skipped"]}"{started}>\n'
    yield "    <properties>\n"
    for name, value in suite.properties.items():
        yield f'      <property name="{_attribute(name)}" value="{_attribute(value)}"/>\n'
    yield "    </properties>\n"
    uses: dict[tuple[str, str], int] = {}
    own_lines = [_case_line(case, cell, uses) for case in suite.own_cases]
    yield from [_case_line(case, cell, uses) for case in suite.cases]
    yield from own_lines
    yield "  </testsuite>\n"


def _case_line(case: Case, cell: str, uses: dict[tuple[str, str], int]) -> str:
    classname = f"{cell}.{_attribute(case.classname)}" if case.classname else cell
    name = _unused_name(classname, _attribute(case.name), uses)
    opening = f'    <testcase classname="{classname}" name="{name}" time="{case.seconds:.3f}"'
    element = _ELEMENTS.get(case.status)
    if element is None:
        return f"{opening}/>\n"
    kind = f' type="{case.status}"' if case.status in (CaseStatus.XFAILED, CaseStatus.NOT_RUN) else ""
    result = f'<{element}{kind} message="{_attribute(case.message)}">{_text(case.detail)}</{element}>'
    return f"{opening}>{result}</testcase>\n"


def _unused_name(classname: str, name: str, uses: dict[tuple[str, str], int]) -> str:
    """GitLab merges cases of one class and name, so that a pass could hide a failure."""
    unused = name
    while (classname, unused) in uses:
        uses[classname, name] += 1
        unused = f"{name} ({uses[classname, name]})"
    uses[classname, unused] = 1
    return unused


def _attribute(text: str) -> str:
    return _MARKUP.sub(_reference, visible(text))


def _text(text: str) -> str:
    return _TEXT_MARKUP.sub(_reference, visible(text.replace("\r\n", "\n")))


def _reference(found: re.Match[str]) -> str:
    return _REFERENCES[found[0]]
