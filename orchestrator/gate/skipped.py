"""Find the cases that every cell of their suite skipped, and that therefore ran nowhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.model import CaseStatus, Record

_MOST_LISTED = 50


class SkippedEverywhere:
    """Sees each fresh record once. A case that some cell did not list was not run by that cell either."""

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
                more = f", and {len(names) - _MOST_LISTED} more" if names[_MOST_LISTED:] else ""
                yield f"{suite}: {cases} skipped in every cell: {', '.join(names[:_MOST_LISTED])}{more}"
