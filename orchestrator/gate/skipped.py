"""Find the cases that every cell of their suite skipped, and that therefore ran nowhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.model import CaseStatus, Record
from orchestrator.support.text import listed

_MOST_LISTED = 50


class SkippedEverywhere:
    """Gathers skipped cases from each fresh record. A case that a cell does not list did not run there."""

    def __init__(self) -> None:
        self._skipped: dict[str, set[str]] = defaultdict(set)
        self._ran: dict[str, set[str]] = defaultdict(set)

    def add(self, record: Record) -> None:
        for case in record.cases:
            is_skipped = case.status in (CaseStatus.SKIPPED, CaseStatus.NOT_RUN)
            (self._skipped if is_skipped else self._ran)[record.suite].add(case.full_name)

    def lines(self) -> Iterator[str]:
        for suite, skipped in sorted(self._skipped.items()):
            if names := sorted(skipped - self._ran[suite]):
                cases = f"{len(names)} cases were" if names[1:] else "1 case was"
                yield f"{suite}: {cases} skipped in every cell: {listed(names, most=_MOST_LISTED)}"
