"""Change a cell's record in a safe order: withdraw a stale one, mark it unfinished, and store the result.

Three rules hold wherever a cell runs. If a run dies after it has started a cell, the cell's earlier pass is
gone. A failure stays in every later record of the cell. And `unavailable` never replaces a fresh
result, since another machine may have run what this one cannot.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.model import Cell, Fingerprint, Record, Verdict
from orchestrator.model.records import RULES
from orchestrator.results.failures import failures_of
from orchestrator.results.records import UNFINISHED, DamagedRecord, load_record
from orchestrator.results.store import RECORD, Store
from orchestrator.support.files import remove_tree


class RecordLife:
    """Changes the record of one cell for one run. Call each method while holding `lock`."""

    def __init__(
        self, store: Store, cell: Cell, fingerprint: Fingerprint, *, backups: Path | None = None
    ) -> None:
        """`backups` is a folder inside the results that holds the earlier results while the cell runs."""
        self._store, self._cell, self._fingerprint = store, cell, fingerprint
        self._backup = (backups or store.folder / ".earlier") / cell.slug

    @property
    def folder(self) -> Path:
        return self._store.cell_folder(self._cell.slug)

    def lock(self) -> AbstractContextManager[None]:
        return self._store.lock(self._cell.slug)

    def current(self) -> Record | None:
        return self._store.read(self._cell.slug)

    def new_record(self, verdict: Verdict, reason: str, facts: Mapping[str, str] | None = None) -> Record:
        """Return a record of this cell that starts now. Nothing is stored."""
        earlier = self.current()
        return Record(
            id=self._cell.id,
            slug=self._cell.slug,
            suite=self._cell.suite,
            axes=self._cell.axes,
            verdict=verdict,
            reason=reason,
            fingerprint=self._fingerprint,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            facts=facts or {},
            rules=RULES,
            failures=failures_of(earlier) if earlier and earlier.rules >= RULES else (),
        )

    def unfinished(self, why: str = "", facts: Mapping[str, str] | None = None) -> Record:
        """Return the record of a cell that has no verdict of its own. Nothing is stored."""
        record = self.new_record(Verdict.ERROR, f"{UNFINISHED}: {why}" if why else UNFINISHED, facts)
        return replace(record, finished=False)

    def is_stale(self, record: Record | None) -> bool:
        """Return whether a finished record is stale.

        An unfinished one may belong to a live run, so it is left alone.
        """
        return bool(record and record.finished and not self._still_holds(record))

    def withdraw_if_stale(self) -> None:
        """Replace a stale record by an unfinished one.

        Call this before slow work, in which the run may die.
        """
        if self.is_stale(self.current()):
            self._store.write(self.unfinished())

    def begin(self, facts: Mapping[str, str] | None = None) -> Record:
        """Leave the cell's folder with nothing but an unfinished record, and return that record."""
        record = self.unfinished(facts=facts)
        self._store.back_up(record, self._backup)
        return record

    def finish(self, record: Record) -> None:
        """Store the cell's final record.

        If it is `unavailable`, fresh earlier results are put back instead.
        """
        if self._keeps_earlier_result(record, self._earlier):
            self.restore()
        else:
            self._store.write(record)
            remove_tree(self._backup)

    def restore(self) -> None:
        """Undo `begin`: put the earlier record back, with its log and its artifacts."""
        self._store.restore(self._cell.slug, self._backup)

    def skip(self, record: Record) -> None:
        """Store the record of a cell that never began."""
        if not self._keeps_earlier_result(record, self.current):
            self._store.write(record)
            self._store.reset(self._cell.slug)

    def _still_holds(self, record: Record) -> bool:
        return record.rules >= RULES and record.fingerprint.still_holds(self._fingerprint)

    def _earlier(self) -> Record | None:
        try:
            return load_record(self._backup / RECORD)
        except (FileNotFoundError, DamagedRecord):
            return None

    def _keeps_earlier_result(self, record: Record, read_earlier: Callable[[], Record | None]) -> bool:
        earlier = read_earlier() if record.verdict is Verdict.UNAVAILABLE else None
        return (
            earlier is not None
            and earlier.finished
            and earlier.verdict is not Verdict.UNAVAILABLE
            and self._still_holds(earlier)
        )
