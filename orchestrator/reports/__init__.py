"""The reports, all derived from the records in a results folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from orchestrator.gate import Decision
    from orchestrator.results.standing import Standing
    from orchestrator.results.store import Store


def write_reports(
    store: Store, standings: Iterable[Standing], decide: Callable[[], Decision], *, with_missing: bool
) -> None:
    """Replace the reports with ones that cover every record now in the store."""
    # Imported here so that `reports.text` stays cheap to import, and free of cycles.
    from orchestrator.reports.junit import write_junit

    # The lock keeps a run that read the records earlier from writing its report later.
    with store.lock_reports(), store.replacing("junit.xml") as out:
        write_junit((standing.record for standing in standings if standing.record), out)
