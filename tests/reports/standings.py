"""Standings made by hand, and the reports written from them."""

from dataclasses import replace
from datetime import date

from orchestrator.gate.decision import Decision
from orchestrator.gate.standing import Standing, State
from orchestrator.model import Case, CaseStatus, Evidence, Fingerprint, Record, Verdict, Waiver
from orchestrator.reports import write_reports
from orchestrator.reports.project import ProjectFacts
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Unit

PASS = Case(name="t", status=CaseStatus.PASSED)
SKIP = Case(name="s", status=CaseStatus.SKIPPED)
FAIL = Case(name="f", status=CaseStatus.FAILED)
WAIVER = Waiver(cells=("tier=spr",), reason="a known fault", until=date(2030, 1, 31), verdicts=("failed",))

HOSTILE = (
    "</script><script>alert(1)</script><!--<script> ]]> a|b \\| ::error::x \x1b[31m \udcff ``` **&amp;**"
)
HOSTILE_SHOWN = HOSTILE.replace("\x1b", r"\x1b").replace("\udcff", r"\xff")


def cell(verdict="passed", suite="gemm", axes=None, **fields):
    axes = {"tier": "spr"} if axes is None else axes
    names = {"id": f"{suite}({', '.join(axes.values())})", "slug": "-".join([suite, *axes.values()])}
    names |= {"suite": suite, "axes": axes}
    stamp = {"fingerprint": Fingerprint(keys="", inputs=""), "started": "2026-12-25T12:00:00Z"}
    record = Record(verdict=Verdict(verdict), **names, **stamp, **fields)
    return Standing(state=State(verdict), reason=record.reason, record=record, **names)


def stale(standing):
    return replace(standing, state=State.STALE, reason="its inputs changed")


def missing(standing):
    return replace(standing, state=State.MISSING, reason="it has no record", record=None)


def evidence(verdict="passed", axis="tier", covered=(), uncovered=(), required=(), **fields):
    found = Evidence(axis=axis, verdict=Verdict(verdict), **fields)
    if required:
        features = tuple(Unit(file="libk.so", name=name, required=True) for name in required)
        found = replace(found, coverage=Coverage(features=features))
    return (found.with_features("spr", [*covered, *uncovered], covered),)


def hostile_cell():
    case = Case(name=HOSTILE, status=CaseStatus.FAILED, message=HOSTILE, detail=HOSTILE)
    proof = evidence(summary=HOSTILE, covered=(HOSTILE,), cases=(case,))
    told = {"reason": HOSTILE, "log_tail": f"::error::first\n{HOSTILE}", "facts": {HOSTILE: HOSTILE}}
    standing = cell("failed", axes={"tier": HOSTILE}, cases=(case,), evidence=proof, **told)
    return replace(standing, waiver=replace(WAIVER, reason=HOSTILE))


def write(folder, standings, *, blockers=(), waivers=(), with_missing=True):
    decision = Decision(blockers=tuple(blockers), waivers=tuple(waivers), uncovered={})
    write_reports(Store(folder), standings, lambda: decision, ProjectFacts(), with_missing=with_missing)
    return folder
