"""Write the reports, which are all derived from the records in a results folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from orchestrator.gate.decision import Decision
    from orchestrator.gate.standing import Standing
    from orchestrator.reports.overview import Overview
    from orchestrator.reports.project import ProjectFacts
    from orchestrator.results.store import Store

_SPOOL_BYTES = 1 << 20


def write_reports(
    store: Store,
    standings: Iterable[Standing],
    decide: Callable[[], Decision],
    project: ProjectFacts,
    *,
    with_missing: bool,
) -> Overview:
    """Replace the three reports, in one pass that keeps only one cell's cases in memory at a time.

    `decide` is called after all standings have been read. Unless `with_missing` is set, `junit.xml` leaves
    out the cells that have no record, which suits a run of part of the matrix.
    """
    # Imported here so that a command which only decides need not load them.
    from tempfile import SpooledTemporaryFile

    from orchestrator.gate.coverage import Tables
    from orchestrator.gate.standing import State
    from orchestrator.reports.junit import JUnit
    from orchestrator.reports.overview import Overview, Tile
    from orchestrator.reports.page import Page
    from orchestrator.reports.summary import Summary

    with (
        # The lock keeps a run that read the records earlier from writing its report later.
        store.lock_reports(),
        store.replacing("junit.xml") as xml,
        store.replacing("report.html") as html,
        store.replacing("summary.md") as markdown,
        # The file lies beside the reports, since the temporary folder is often in memory.
        SpooledTemporaryFile(_SPOOL_BYTES, dir=str(store.folder)) as spool,
    ):
        junit, for_people = JUnit(xml, spool), (Page(html, project), Summary(markdown, project.lock_name))
        tiles, coverage = [], Tables()
        for standing in standings:
            tiles.append(tile := Tile.of(standing))
            coverage.add(standing)
            for report in for_people:
                report.add(standing, tile)
            if with_missing or standing.state is not State.MISSING:
                junit.add(standing, tile)
        overview = Overview(
            tiles=tiles,
            decision=decide(),
            with_missing=with_missing,
            coverage=coverage,
            needs=project.needs(coverage),
        )
        junit.finish(overview)
        for report in for_people:
            report.finish(overview)
    return overview
