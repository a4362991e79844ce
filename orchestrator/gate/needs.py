"""Compare what a suite's fresh, passing cells ran between them with what they must run, and with the lock."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from orchestrator.gate.coverage import Row, Table
from orchestrator.gate.lock import Entries, Entry, in_order
from orchestrator.model import Cell, Waiver
from orchestrator.support.names import selects
from orchestrator.support.stable_paths import stable_path
from orchestrator.support.text import visible
from orchestrator.units import DEFAULT_MIN_SHARE, MIN_SHARE

UNCOVERED, LOST = "uncovered", "lost"
_NAMELESS = "nameless"
#: The heading and the key of a line of the lock.
Line = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Loss:
    """A line of the lock that no longer holds."""

    file: str
    name: str
    #: The values at which it no longer runs.
    values: tuple[str, ...]
    #: The units that the line stands for. There are none if they are gone, or have no names.
    rows: tuple[Row, ...] = ()
    is_gone: bool = False


class SuiteNeeds:
    """The required units of one suite, beside the lock's entries for it. It marks the accepted rows."""

    def __init__(
        self, suite: str, cells: Sequence[Cell], tables: Sequence[Table], entries: Entries, lock_name: str
    ) -> None:
        self.suite, self.cells, self.tables = suite, cells, tables
        self.lock_name = lock_name
        # A line that counted a toolchain's kernels among a file's says nothing about the file's own.
        own_only = {heading_of(file, table.noun) for table in tables for file in table.own_only}
        self.entries = {
            (file, name): entry
            for (file, name), entry in entries.items()
            if file not in own_only or not name.startswith(f"({_NAMELESS} ")
        }
        self._min_shares = {c.id: c.settings.options.get(MIN_SHARE, DEFAULT_MIN_SHARE) for c in cells}
        #: The rows under the line that `learn` writes for them. Namesakes share a line, as nameless rows do.
        self.lines: dict[Line, list[Row]] = defaultdict(list)
        #: The same, for every file that holds a copy, since the lock may have been written for any of them.
        self._rows_at: dict[Line, list[Row]] = defaultdict(list)
        self._headings: dict[Row, list[str]] = {}
        for table in tables:
            for row in table.required:
                self._add(row, table.noun)
        self.unmet = [row for table in tables for row in self.unmet_in(table)]
        self._mark_accepted()

    def _add(self, row: Row, noun: str) -> None:
        headings = [heading_of(file, noun) for file in (row.unit.file, *sorted(row.files))]
        self._headings[row] = list(dict.fromkeys(headings))
        self.lines[headings[0], key_of(row)].append(row)
        for heading in self._headings[row]:
            self._rows_at[heading, key_of(row)].append(row)
            self._rows_at[heading, own_key_of(row)].append(row)

    def min_share(self, row: Row) -> float:
        return max((self._min_shares[cell] for cell in row.cells(passed_only=True)), default=0.0)

    def is_met(self, row: Row) -> bool:
        share = row.passed_share
        return bool(row.values) and (share is None or share >= self.min_share(row))

    def unmet_in(self, table: Table) -> list[Row]:
        """Return what no passing cell ran enough of, file by file, with a file's features before its units.

        What a failed cell requires counts too, since its build may hold code that no other build does.
        """
        rows = [row for row in table.required if not self.is_met(row)]
        return sorted(rows, key=lambda row: (row.unit.file, not row.is_feature, row.unit.key, row.machine))

    def acceptance_of(self, row: Row) -> Entry | None:
        """Return the entry that excuses a named row. A line that namesakes share excuses none of them."""
        for heading in self._headings[row]:
            for line in ((heading, own_key_of(row)), (heading, key_of(row))):
                entry = self.entries.get(line)
                is_its_own = line[1] != key_of(row) or len(self._rows_at[line]) == 1
                if entry and entry.share is not None and is_its_own:
                    return entry
        return None

    def _mark_accepted(self) -> None:
        nameless: dict[Line, list[Row]] = defaultdict(list)
        for row in self.unmet:
            if not row.unit.is_named:
                nameless[self._headings[row][0], key_of(row)].append(row)
            elif entry := self.acceptance_of(row):
                runs_enough = bool(row.values) and (row.passed_share or 0) >= (entry.share or 0)
                row.is_accepted = runs_enough or not entry.at
        for line, rows in nameless.items():
            for row in rows:
                row.is_accepted = len(rows) <= self.entries.get(line, Entry()).accepted
        # A set need not run in a file if none of the kernels that need it there must.
        are_accepted: dict[object, bool] = {}
        for row in self._headings:
            for isa_set in row.unit.sets[:1]:
                for file in row.files:
                    place = row.machine, file, isa_set
                    are_accepted[place] = row.is_accepted and are_accepted.get(place, True)
        for row in self.unmet:
            if row.is_feature:
                row.is_accepted |= are_accepted.get((row.machine, row.unit.file, row.unit.name), False)

    def losses(self) -> list[Loss]:
        """Return the lines that no longer hold. A value whose cell has no counts is that cell's blocker."""
        listed = {value for entry in self.entries.values() for value in (*entry.at, *entry.ran)}
        known = set(filter(self.is_known, listed))
        losses = []
        for (file, name), entry in sorted(self.entries.items()):
            rows = self._rows_at.get((file, name), [])
            ran = Counter(value for row in rows for value in row.runs)
            wanted = {**dict.fromkeys(entry.at, 1), **entry.ran}
            if missed := in_order(value for value in wanted.keys() & known if ran[value] < wanted[value]):
                named = () if entry.ran else tuple(rows)
                losses.append(Loss(file=file, name=name, values=tuple(missed), rows=named, is_gone=not rows))
        return losses

    def is_known(self, value: str) -> bool:
        """Say whether every cell that could run a unit at this value has said which units it ran."""
        counted: dict[str, set[str]] = defaultdict(set)
        for table in self.tables:
            for cell_id, values in table.counted.items():
                counted[cell_id].update(values)
        at_value = [cell for cell in self.cells if value in cell.axes.values() or value in counted[cell.id]]
        return all(counted[cell.id] for cell in at_value or self.cells)


@cache
def heading_of(file: str, noun: str) -> str:
    return visible(stable_path(file)) or f"{noun}s"


def key_of(row: Row) -> str:
    if row.is_feature:
        return f"({row.unit.name})"
    if not row.unit.is_named:
        kind = f"own {_NAMELESS}" if row.is_own_only else _NAMELESS
        return f"({' '.join([kind, *row.unit.sets[:1]])})"
    return visible(row.unit.name)


def own_key_of(row: Row) -> str:
    """Return a key that tells a row from its namesakes, such as the same function on another architecture."""
    return f"{key_of(row)} ({' '.join(filter(None, [row.machine, *row.unit.sets[:1]]))})"


def excused(waiver: Waiver, cells: set[str], rows: Sequence[Row]) -> set[Row]:
    """Return the unmet rows that a waiver excuses. `cells` holds the ids of the suite's cells.

    Excusing a feature that never ran also excuses the units that need it.
    """
    if not waiver.features:
        return set(rows) if UNCOVERED in waiver.verdicts and cells <= waiver.covers else set()
    if cells.isdisjoint(waiver.covers):
        return set()
    named = {row for row in rows if selects(waiver.features, filter(None, (row.unit.name, row.unit.symbol)))}
    features = {(row.machine, row.unit.file, row.unit.name) for row in named if row.is_feature}
    return named | {row for row in rows if (row.machine, row.unit.file, *row.unit.sets[:1]) in features}
