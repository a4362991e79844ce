"""The reports, all derived from the records in a results folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.results.store import Store


def write_reports(store: Store) -> None:
    """Replace the reports with ones that cover every record now in the store."""
    # Imported here so that `reports.text` stays cheap to import, and free of cycles.
    from orchestrator.reports.junit import write_junit

    # The lock keeps a run that read the records earlier from writing its report later.
    with store.lock_reports(), store.replacing("junit.xml") as out:
        write_junit(store.records(), out)
