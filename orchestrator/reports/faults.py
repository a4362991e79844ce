"""Name what blocks the gate among kernels and shaders, and find the source line of each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.gate.coverage import Row
from orchestrator.gate.decision import Decision
from orchestrator.gate.mutants import UNCHECKED, SuiteMutants
from orchestrator.gate.needs import LOST, UNCOVERED, SuiteNeeds, excused
from orchestrator.reports.overview import Overview
from orchestrator.reports.sources import Sources
from orchestrator.support.text import listed, percent

#: A trip's source may name a second line after its own.
_FIRST_PLACE = re.compile(r"(.+?):([0-9]{1,9})(?: and |$)")


@dataclass(frozen=True, kw_only=True)
class Fault:
    """Something that blocks the gate, at a line of one of the project's files."""

    title: str
    reason: str
    path: str
    line: int


def blocking_rows(needs: SuiteNeeds, decision: Decision) -> Iterator[tuple[str, Row, str]]:
    """Yield each unit for which its suite blocks, between the kind of blocker and the reason."""
    kinds = {blocker.kind for blocker in decision.blockers if blocker.subject == needs.suite}
    lost = {row: loss.values for loss in needs.losses() for row in loss.rows}
    waived: set[Row] = set()
    for use in decision.waivers:
        if not use.expired:
            waived |= excused(use.waiver, {cell.id for cell in needs.cells}, [*needs.unmet, *lost])
    for row, values in lost.items():
        if LOST in kinds and row not in waived:
            yield LOST, row, f"no longer runs on {listed(values)}, although {needs.lock_name} lists it"
    for row in needs.unmet if UNCOVERED in kinds else ():
        if not (row.is_feature or row.is_accepted or row in waived or row in lost):
            too_little = f"ran too little: {percent(row.passed_share or 0)} of it"
            yield UNCOVERED, row, too_little if row.values else "ran in no fresh, passing cell"
    unchecked = set(SuiteMutants(needs).unaccepted_names()) if UNCHECKED in kinds else set()
    for table in needs.tables if unchecked else ():
        for row in table.rows:
            if row.must_catch and row.unit.name in unchecked:
                yield UNCHECKED, row, "ran, but no test was shown to check its results"


def faults_of(overview: Overview, sources: Sources) -> list[Fault]:
    """Return the faults whose line is known. A check that tripped in several cells is listed once."""
    faults: dict[tuple[object, ...], Fault] = {}
    blocked = {blocker.subject for blocker in overview.decision.blockers if blocker.is_a_state}
    for tile in overview.tiles:
        for trip in tile.trips if tile.id in blocked else ():
            place = _FIRST_PLACE.match(trip.source)
            if place and (path := sources.find(tile.suite, place[1])):
                fault = Fault(
                    title=f"{tile.id}: {trip.check}", reason=trip.report, path=path, line=int(place[2])
                )
                faults.setdefault((trip.check, path, fault.line), fault)
    for needs in overview.needs:
        for kind, row, reason in blocking_rows(needs, overview.decision):
            if start := _first_line(needs.suite, row, sources):
                path, line = start
                fault = Fault(
                    title=f"{needs.suite}: {kind}", reason=f"{row.unit.name} {reason}", path=path, line=line
                )
                faults.setdefault((kind, row.unit.name, path, line), fault)
    return list(faults.values())


def _first_line(suite: str, row: Row, sources: Sources) -> tuple[str, int] | None:
    for build in row.builds.values():
        for source, line in build.lines:
            is_known = line > 0 and 0 <= source < len(build.sources)
            if is_known and (path := sources.find(suite, build.sources[source])):
                return path, line
    return None
