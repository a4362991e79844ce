"""Find the cases that every cell of their suite skipped, and that therefore ran nowhere."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator

from orchestrator.model import CaseStatus, Record
from orchestrator.support.text import listed

_MOST_LISTED = 50
_NOT_RUN = (CaseStatus.SKIPPED, CaseStatus.NOT_RUN)


class SkippedEverywhere:
    """Gathers skipped cases from each fresh record. A case that a cell does not list did not run there."""

    def __init__(self) -> None:
        #: For each suite, the full name of each skipped case, by the hash of its class and name.
        self._skipped: dict[str, dict[int, str]] = defaultdict(dict)
        #: A matrix may run millions of cases, so only their hashes are kept, in eight bytes each.
        self._ran: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, record: Record) -> None:
        skipped, ran = self._skipped[record.suite], self._ran[record.suite]
        for case in record.cases:
            if case.status in _NOT_RUN:
                skipped[hash((case.classname, case.name))] = case.full_name
            else:
                ran.append(hash((case.classname, case.name)))

    def lines(self) -> Iterator[str]:
        for suite, skipped in sorted(self._skipped.items()):
            nowhere = set(skipped).difference(self._ran[suite] if skipped else ())
            if names := sorted(skipped[key] for key in nowhere):
                cases = f"{len(names)} cases were" if names[1:] else "1 case was"
                yield f"{suite}: {cases} skipped in every cell: {listed(names, most=_MOST_LISTED)}"
