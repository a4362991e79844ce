"""Write `report.html`, which holds the files of `assets/` and the JSON data that their script draws.

No record's text ever becomes markup. Each cell's details are a block of their own, parsed when it is opened.
"""

from __future__ import annotations

import base64
import hashlib
import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.gate.decision import Blocker
from orchestrator.gate.standing import Standing, State
from orchestrator.model import Case, CaseStatus, Evidence, Record
from orchestrator.reports.coverage_data import coverage_data
from orchestrator.reports.overview import LOOKS, Overview, Table, Tile, all_cases, waiver_effect, waiver_terms
from orchestrator.reports.project import ProjectFacts, count_of, titles_of

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("parts.js", "tables.js", "coverage.js", "source.js", "details.js", "attention.js", "main.js")
_STYLES = ("page.css", "coverage.css")
#: A larger page is slow to open, so once it has this size, the remaining cells get less detail.
_FULL_DETAIL_BYTES = 12 << 20
_LONGEST_NOTE = 200
#: These blockers are about a suite, even where its only cell has the same name.
_OF_A_SUITE = ("uncovered", "lost", "unchecked", "differs")
_ACCEPT, _GATE = "proofmatrix learn --accept", "proofmatrix gate"
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True, kw_only=True)
class _Limits:
    passed_cases: int
    other_cases: int
    log_lines: int
    with_counts: bool


_FULL = _Limits(passed_cases=5000, other_cases=500, log_lines=1000, with_counts=True)
_LEAN = _Limits(passed_cases=10, other_cases=10, log_lines=40, with_counts=False)
_LEAN_AND_GREEN = _Limits(passed_cases=10, other_cases=3, log_lines=3, with_counts=False)


class Page:
    def __init__(self, out: BinaryIO, project: ProjectFacts) -> None:
        self._out, self._project = out, project
        self._last_run = ""
        self._script = "".join(map(_asset, _SCRIPTS))
        digest = base64.b64encode(hashlib.sha256(self._script.encode()).digest()).decode()
        head = _asset("page.html").replace("SCRIPT_DIGEST", digest)
        self._size = out.write(head.replace("/* STYLE */", "".join(map(_asset, _STYLES))).encode())

    def add(self, standing: Standing, tile: Tile) -> None:
        self._write_data("cell", _brief(standing, tile, self._project))
        if standing.record:
            lean = _LEAN_AND_GREEN if standing.state is State.PASSED else _LEAN
            details = _details(standing.record, _FULL if self._size < _FULL_DETAIL_BYTES else lean)
            is_here = standing.record_folder.parent.parent == self._project.results
            self._write_data("details", details | {"logIsHere": is_here})
            self._last_run = max(self._last_run, standing.record.started)

    def finish(self, overview: Overview) -> None:
        numbers = {tile: number for number, tile in enumerate(overview.tiles)}
        waivers = [
            {
                "cells": " ".join(use.waiver.cells),
                "terms": waiver_terms(use.waiver),
                "effect": waiver_effect(use),
            }
            for use in overview.decision.waivers
        ]
        suites = {cell.suite for cell in self._project.cells.values()}
        data = {
            "project": self._project.name,
            "commit": self._project.commit,
            "lastRun": self._last_run,
            "looks": LOOKS,
            "passes": overview.decision.passes,
            "gate": overview.gate_line,
            "headline": overview.headline,
            "tally": overview.tally,
            "blockers": [_blocker(each, suites, self._project.flags) for each in overview.decision.blockers],
            "waivers": waivers,
            "notes": overview.decision.notes,
            "coverage": coverage_data(overview, self._project.sources),
            "tables": [_table(table, numbers) for table in overview.tables],
        }
        self._write_data("overview", data)
        self._out.write(f"<script>{self._script}</script>\n</body>\n</html>\n".encode())

    def _write_data(self, kind: str, data: object) -> None:
        # Without `<`, nothing can end the element or open a comment in it.
        text = _encode(data).replace("<", "\\u003c")
        self._size += self._out.write(
            f'<script type="application/json" class="{kind}">{text}</script>\n'.encode()
        )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _blocker(blocker: Blocker, suites: Collection[str], flags: str) -> dict[str, Any]:
    """Describe a blocker, with the commands that clear it. Where the remedy is an edit, they follow it."""
    suite = blocker.subject if blocker.kind in _OF_A_SUITE else ""
    if blocker.has_command:
        commands = [(f"To clear it: {blocker.advice}", blocker.remedy)]
    elif suite in suites:
        selection = f"{shlex.quote(suite)}{flags}"
        commands = [("After the fix: ", f"proofmatrix run {selection}")]
        if _ACCEPT in blocker.remedy:
            commands.append(("Or, to accept it: ", f"{_ACCEPT} {selection}"))
    elif _ACCEPT in blocker.remedy:
        commands = [("To accept it: ", f"{_ACCEPT}{flags}")]
    elif blocker.kind in ("expired", "empty"):
        commands = [("Then: ", f"{_GATE}{flags}")]
    else:
        commands = [("", f"{_GATE}{flags}")] if _GATE in blocker.remedy else []
    edit = "" if blocker.has_command else blocker.remedy
    return {**vars(blocker), "suite": suite, "edit": edit, "commands": commands}


def _brief(standing: Standing, tile: Tile, project: ProjectFacts) -> dict[str, Any]:
    record, cell = standing.shown_record, project.cells.get(standing.id)
    brief = {
        "id": standing.id,
        "slug": standing.slug,
        "suite": standing.suite,
        "axes": dict(standing.axes),
        "look": tile.look,
        "reason": standing.reason,
        "waiver": waiver_terms(standing.waiver) if standing.waiver else "",
        "command": standing.command if standing.planned else "",
        "outside": standing.id in project.outside_the_gate,
        "run": cell and (cell.settings.run or "").strip(),
        "env": cell and dict(cell.settings.env),
        "titles": cell and titles_of(cell),
        "evidence": tile.evidence,
        "cases": tile.cases,
        "fresh": record is not None,
        "judged": [_judged(evidence) for evidence in record.evidence] if record else [],
    }
    return {key: value for key, value in brief.items() if value or key == "axes"}


def _judged(evidence: Evidence) -> dict[str, Any]:
    """Return the part of an evidence that the page tabulates against the values of its axis."""
    return {
        "axis": evidence.axis,
        "covered": {name: count_of(name, evidence) for name in evidence.covered},
        "uncovered": evidence.uncovered,
        "required": evidence.required,
        "cases": [[case.full_name, case.status, case.message[:_LONGEST_NOTE]] for case in evidence.cases],
    }


def _details(record: Record, limits: _Limits) -> dict[str, Any]:
    return {
        "verdict": record.verdict,
        "started": record.started,
        "seconds": record.seconds,
        "facts": dict(record.facts),
        "log": "\n".join(record.log_tail.split("\n")[-limits.log_lines :]),
        "evidence": [_evidence(evidence, limits) for evidence in record.evidence],
        "lean": limits is not _FULL,
        **_cases(all_cases(record), limits),
    }


def _evidence(evidence: Evidence, limits: _Limits) -> dict[str, Any]:
    return {
        "axis": evidence.axis,
        "verdict": evidence.verdict,
        "reason": evidence.reason,
        "summary": evidence.summary,
        "trips": [trip.report for trip in evidence.trips[: limits.other_cases]],
        "witnesses": dict(evidence.witnesses),
        "counts": dict(evidence.counts) if limits.with_counts else {},
        "facts": dict(evidence.facts),
    }


def _cases(cases: Sequence[Case], limits: _Limits) -> dict[str, Any]:
    """Encode cases for the page.

    Plain passes, the vast majority, go by column, which is smaller and faster.
    """
    passed = CaseStatus.PASSED
    plain = [case for case in cases if case.status is passed and not case.message][: limits.passed_cases]
    others = [case for case in cases if case.status is not passed or case.message]
    others.sort(key=lambda case: (not case.status.is_failure, case.status is passed))
    return {
        "total": len(cases),
        "cases": [
            [case.full_name, case.status, round(case.seconds * 1000), case.message, case.detail]
            for case in others[: limits.other_cases]
        ],
        "passedNames": [f"{case.classname}.{case.name}" if case.classname else case.name for case in plain],
        "passedMs": [int(case.seconds * 1000 + 0.5) for case in plain],
    }


def _table(table: Table, numbers: Mapping[Tile, int]) -> dict[str, Any]:
    rows = [
        [heading, {column: numbers[tile] for column, tile in tiles.items()}] for heading, tiles in table.rows
    ]
    return {
        "axis": table.axis,
        "values": table.values,
        "corner": table.corner,
        "columns": table.columns,
        "rows": rows,
    }
