"""Prepare what all reports share: a few words on each cell, the grid, and the headline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from orchestrator.gate.coverage import Tables
from orchestrator.gate.decision import Blocker, Decision, WaiverUse
from orchestrator.gate.needs import SuiteNeeds
from orchestrator.gate.notes import MOST_LISTED
from orchestrator.gate.standing import FLAKY, Standing, State
from orchestrator.model import Case, CaseStatus, Record, Trip, Waiver
from orchestrator.support.text import listed

#: A cell's look is how the reports show it: its state, or `flaky`. The worst comes first.
LOOKS = (
    State.FAILED,
    State.ERROR,
    State.DAMAGED,
    State.UNPROVEN,
    State.STALE,
    State.MISSING,
    State.UNAVAILABLE,
    FLAKY,
    State.PASSED,
)
# The width is in characters. A table whose headings need more is transposed, if that makes it narrower.
_WIDEST = 100
_NARROWEST_COLUMN = 10


def all_cases(record: Record) -> list[Case]:
    return [*record.cases, *(case for evidence in record.evidence for case in evidence.cases)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def waiver_terms(waiver: Waiver) -> str:
    return f"until {waiver.until}: {waiver.reason}"


def waiver_effect(use: WaiverUse) -> str:
    if use.expired:
        return "has expired, and blocks"
    if not use.waives:
        return "waives nothing"
    return f"waives {listed(use.waives, most=MOST_LISTED)}"


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Tile:
    """A cell as the grid shows it. A tile takes nothing from a stale record.

    It is small enough that we can keep one in memory for every cell.
    """

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    ranks: tuple[int, ...]
    #: One of `LOOKS`.
    look: str
    waived: bool
    #: The axes that gave evidence.
    judged: tuple[str, ...]
    evidence: str
    statuses: Mapping[CaseStatus, int]
    trips: tuple[Trip, ...]

    @classmethod
    def of(cls, standing: Standing) -> Tile:
        record = standing.shown_record
        judged = record.evidence if record else ()
        return cls(
            id=standing.id,
            slug=standing.slug,
            suite=standing.suite,
            axes=standing.axes,
            ranks=standing.ranks or (0,) * (1 + len(standing.axes)),
            look=FLAKY if standing.flaky else standing.state,
            waived=standing.waiver is not None,
            judged=tuple(evidence.axis for evidence in judged),
            evidence="; ".join(evidence.summary for evidence in judged if evidence.summary),
            statuses=Counter(map(attrgetter("status"), all_cases(record) if record else ())),
            trips=tuple(trip for evidence in judged for trip in evidence.trips[:MOST_LISTED]),
        )

    @property
    def cases(self) -> str:
        return ", ".join(f"{self.statuses[s]:,} {s}" for s in CaseStatus if s in self.statuses)


@dataclass(frozen=True, kw_only=True)
class Table:
    """A grid of the suites that share an axis against its values. Cells without an axis have the axis ""."""

    axis: str
    values: Sequence[str]
    corner: str
    columns: Sequence[str]
    #: Each row has a heading and its tiles by column. Rows are sparse, since a matrix need not be full.
    rows: Sequence[tuple[str, Mapping[int, Tile]]]


@dataclass(frozen=True, kw_only=True)
class Overview:
    tiles: Sequence[Tile]
    decision: Decision
    with_missing: bool
    coverage: Tables
    needs: Sequence[SuiteNeeds]

    @cached_property
    def tally(self) -> dict[str, str]:
        """Return the count of each look in words, such as `3 failed (1 waived)`."""
        counts = Counter(tile.look for tile in self.tiles)
        waived = Counter(tile.look for tile in self.tiles if tile.waived)
        words = {look: f"{counts[look]:,} {look}" for look in LOOKS if look in counts}
        for look, count in waived.items():
            words[look] += f" ({count:,} waived)"
        return words

    @property
    def headline(self) -> str:
        tally = ", ".join(self.tally.values())
        return f"{counted(len(self.tiles), 'cell')}: {tally}" if tally else "No cells"

    @property
    def gate_line(self) -> str:
        count = self.decision.accepted
        accepted = f" (the lock accepts {count:,} that did not run)" if count else ""
        if self.decision.passes:
            waived = sum(len(use.waives) for use in self.decision.waivers)
            return "The gate passes" + (f", with {waived:,} waived" if waived else "") + accepted
        return f"The gate is blocked: {self.decision.blocked_by}{accepted}"

    @property
    def other_blockers(self) -> list[Blocker]:
        """Return the blockers that are not already shown by the state of a cell."""
        return [blocker for blocker in self.decision.blockers if not blocker.is_a_state]

    @cached_property
    def tables(self) -> list[Table]:
        judged = {axis for tile in self.tiles for axis in tile.judged}
        groups: dict[str, list[Tile]] = defaultdict(list)
        for tile in sorted(self.tiles, key=attrgetter("ranks")):
            # An axis that gives evidence is what the matrix is about. The user's own axes only add rows.
            groups[min(tile.axes, key=lambda axis: axis not in judged, default="")].append(tile)
        return [_table(axis, tiles) for axis, tiles in groups.items()]


def _table(axis: str, tiles: Sequence[Tile]) -> Table:
    ranks = {tile.axes[axis]: tile.ranks[1 + list(tile.axes).index(axis)] for tile in tiles} if axis else {}
    values = sorted(ranks, key=ranks.__getitem__) or ["verdict"]
    placed = list(_placed(axis, tiles))
    suites = list(dict.fromkeys(row for row, _, _ in placed))
    is_transposed = _width(values) > max(_WIDEST, _width([row for row, _ in suites]))
    if is_transposed:
        places = {row: n for n, row in enumerate(suites)}
        by_value: dict[str, dict[int, Tile]] = {value: {} for value in values}
        for row, value, tile in placed:
            by_value[value][places[row]] = tile
        columns = [heading for heading, _ in suites]
        return Table(axis=axis, values=values, corner=axis, columns=columns, rows=list(by_value.items()))
    numbers = {value: n for n, value in enumerate(values)}
    by_suite: dict[tuple[str, int], dict[int, Tile]] = {row: {} for row in suites}
    for row, value, tile in placed:
        by_suite[row][numbers[value]] = tile
    rows = [(heading, found) for (heading, _), found in by_suite.items()]
    return Table(axis=axis, values=values, corner="suite", columns=values, rows=rows)


def _placed(axis: str, tiles: Sequence[Tile]) -> Iterator[tuple[tuple[str, int], str, Tile]]:
    """Yield each tile with its row and its axis value.

    The record of a removed cell may have the same row and value as a cell, and then gets a row of its own.
    """
    taken: Counter[tuple[str, str]] = Counter()
    for tile in tiles:
        others = [value for name, value in tile.axes.items() if name != axis]
        heading = f"{tile.suite} ({', '.join(others)})" if others else tile.suite
        value = tile.axes.get(axis, "verdict")
        yield (heading, taken[heading, value]), value, tile
        taken[heading, value] += 1


def _width(headings: Sequence[str]) -> int:
    return sum(max(len(heading), _NARROWEST_COLUMN) for heading in headings)
