"""Write `summary.md`, with changes and failures first, within GitHub's limit for a step summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from orchestrator.gate.standing import FLAKY, Standing, State
from orchestrator.reports.lock_changes import lock_changes
from orchestrator.reports.overview import (
    LOOKS,
    Overview,
    Table,
    Tile,
    all_cases,
    counted,
    waiver_effect,
    waiver_terms,
)
from orchestrator.support.text import visible

# GitHub drops a summary of more than 1 MiB. These limits leave room for headings and for notes about cuts.
_BLOCKERS_BYTES = 50_000
_WAIVERS_BYTES = 100_000
_NOT_GREEN_BYTES = 400_000
_TOTAL_BYTES = 1_000_000

_MOST_CHANGES = 30
_MOST_CASES = 10
_MOST_LINES = 20
_LONGEST_LINE = 300
_LONGEST_EVIDENCE = 60
_MARKS = {
    State.PASSED: "\N{WHITE HEAVY CHECK MARK}",
    State.FAILED: "\N{CROSS MARK}",
    State.ERROR: "\N{COLLISION SYMBOL}",
    State.DAMAGED: "\N{COLLISION SYMBOL}",
    State.UNPROVEN: "\N{BLACK QUESTION MARK ORNAMENT}",
    State.STALE: "\N{HOURGLASS}",
    State.MISSING: "\N{WHITE LARGE SQUARE}",
    State.UNAVAILABLE: "\N{HEAVY MINUS SIGN}",
    FLAKY: "\N{GAME DIE}",
}
# An underscore inside a word means nothing to Markdown, and ISA sets are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


class Summary:
    def __init__(self, out: BinaryIO, lock_name: str) -> None:
        self._out, self._lock_name = out, lock_name
        self._not_green: dict[str, list[str]] = {look: [] for look in LOOKS}
        self._sizes = dict.fromkeys(LOOKS, 0)
        self._not_green_count = 0

    def add(self, standing: Standing, tile: Tile) -> None:
        # The grid already says all that is known about a missing cell.
        if tile.look in (State.PASSED, State.MISSING):
            return
        self._not_green_count += 1
        if self._sizes[tile.look] < _NOT_GREEN_BYTES:
            self._not_green[tile.look].append(entry := _cell_entry(standing, tile))
            self._sizes[tile.look] += len(entry)

    def finish(self, overview: Overview) -> None:
        blockers, waivers = list(_blockers(overview)), list(_waivers(overview))
        not_green = (entry for look in LOOKS for entry in self._not_green[look])
        text = f"# {overview.gate_line}\n\n{overview.headline}.\n"
        text += self._changes(overview)
        text += _section("Not green", not_green, self._not_green_count, "cell", _NOT_GREEN_BYTES)
        text += _section("Other blockers", blockers, len(blockers), "blocker", _BLOCKERS_BYTES)
        text += _section("Waivers", waivers, len(waivers), "waiver", _WAIVERS_BYTES)
        tables = sorted(overview.tables, key=lambda table: min(map(_worst, table.rows)))
        rows = (row for table in tables for row in _rows(table))
        room = _TOTAL_BYTES - len(text.encode())
        text += _section("Cells", rows, sum(len(table.rows) for table in tables), "row", room)
        self._out.write(text.encode())

    def _changes(self, overview: Overview) -> str:
        changes = lock_changes(overview.needs)
        if not self._lock_name:
            return "\nThere is no lock to compare with. `proofmatrix learn` writes one.\n" if changes else ""
        lines = [f"- {_inline(change)}" for change in changes[:_MOST_CHANGES]]
        if rest := changes[_MOST_CHANGES:]:
            lines.append(f"- and {len(rest):,} more")
        text = "\n".join(lines) or "The fresh records show no change."
        return f"\n## Changes against {_inline(self._lock_name)}\n\n{text}\n"


def _section(title: str, entries: Iterable[str], total: int, noun: str, room: int) -> str:
    kept = []
    for entry in entries:
        if (room := room - len(entry.encode())) < 0:
            break
        kept.append(entry)
    if left_out := total - len(kept):
        kept.append(
            f"\nLeft out to fit GitHub's size limit: {counted(left_out, noun)}. `report.html` has them all.\n"
        )
    return f"\n## {title}\n\n{''.join(kept).strip()}\n" if kept else ""


def _blockers(overview: Overview) -> Iterator[str]:
    for blocker in overview.other_blockers:
        first, *rest = blocker.reason.split("\n")
        items = "".join(
            f"  - {_inline(line)}\n" for line in [*rest, f"To clear: {blocker.advice}{blocker.remedy}"]
        )
        yield f"- **{blocker.kind}** {_inline(f'{blocker.subject}: {first}')}\n{items}"


def _waivers(overview: Overview) -> Iterator[str]:
    for use in overview.decision.waivers:
        words = f"{' '.join(use.waiver.cells)}, {waiver_terms(use.waiver)}. It {waiver_effect(use)}."
        yield f"- For {_inline(words)}\n"


def _cell_entry(standing: Standing, tile: Tile) -> str:
    text = f"### {_inline(standing.id)}: {_verdict(tile)}\n\n"
    if standing.waiver:
        text += f"Waived {_inline(waiver_terms(standing.waiver))}\n\n"
    lines = standing.reason.split("\n")[:_MOST_LINES] if standing.reason else []
    record = None if standing.flaky else standing.fresh_record
    failures = {status for status in tile.statuses if status.is_failure}
    failing = [case for case in all_cases(record) if case.status in failures] if record else []
    # The command of a suite without a report is a case whose message is the reason itself.
    failing = [case for case in failing if not (case.full_name == "run" and case.message == standing.reason)]
    lines += [f"{case.status}: {case.full_name}: {case.message}" for case in failing[:_MOST_CASES]]
    if len(failing) > _MOST_CASES:
        lines.append(f"and {len(failing) - _MOST_CASES:,} more")
    text += _block(lines) if lines else ""
    if record and record.log_tail:
        log = _block(record.log_tail.split("\n")[-_MOST_LINES:])
        text += f"<details><summary>The end of the log</summary>\n\n{log}</details>\n\n"
    return text + (_fenced(visible(standing.command), "sh") if standing.planned else "")


def _worst(row: tuple[str, Mapping[int, Tile]]) -> int:
    return min(LOOKS.index(tile.look) for tile in row[1].values())


def _rows(table: Table) -> Iterator[str]:
    """Yield a table's rows. The headings are part of the first, so that a cut never leaves them alone."""
    lead = f"\n### By {_inline(table.axis)}\n\n" if table.axis else "\n### Without an axis\n\n"
    lead += _row(map(_inline, [table.corner, *table.columns])) + _row(["---"] * (1 + len(table.columns)))
    for heading, tiles in sorted(table.rows, key=_worst):
        cells = (_tile(tiles[n]) if n in tiles else "" for n in range(len(table.columns)))
        yield lead + _row([_inline(heading), *cells])
        lead = ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _tile(tile: Tile) -> str:
    evidence = f"<br><sub>{_inline(_whole_items(tile.evidence))}</sub>" if tile.evidence else ""
    return _verdict(tile) + evidence


def _whole_items(evidence: str) -> str:
    """Shorten a list of witnesses between two of them where that is possible, and not within a name."""
    cut = _cut(evidence, _LONGEST_EVIDENCE)
    return f"{cut.rpartition(', ')[0]}, ..." if cut != evidence and ", " in cut else cut


def _verdict(tile: Tile) -> str:
    return f"{_MARKS[tile.look]} {tile.look}{', waived' if tile.waived else ''}"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(visible(_cut(text, 4 * _LONGEST_LINE)).split()))


def _block(lines: Iterable[str]) -> str:
    """Return the lines as a code block, with a bar before each.

    Without the bar, a line that starts with `::` would be a command wherever GitHub Actions prints it.
    """
    cut = (visible(_cut(line, _LONGEST_LINE)).replace("\n", " ") for line in lines)
    return _fenced("\n".join(f"| {line}".rstrip() for line in cut), "text")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}\n\n"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
