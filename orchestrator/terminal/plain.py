"""Print plain lines while a run goes on, and a table at its end."""

from __future__ import annotations

import os
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from orchestrator.model import Case, Record, Verdict
from orchestrator.support.progress import Listener, Progress
from orchestrator.support.text import inert, visible, without_commands

_COLOURS = {
    Verdict.PASSED: "32",
    Verdict.FAILED: "1;31",
    Verdict.UNPROVEN: "1;33",
    Verdict.UNAVAILABLE: "36",
    Verdict.ERROR: "1;35",
}
_TAIL_LINES = 20
_CASES_SHOWN = 10
_LINES_OF_A_CASE = 6
_LONGEST_OUTPUT_LINE = 100


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{int(seconds // 60)}m{int(seconds % 60):02}s"


def shown(path: Path) -> str:
    """Return a path as the user would type it from the current folder."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def plain_line(output: bytes) -> str:
    """Return the last line of a program's output, without its colours."""
    plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output.decode(errors="replace"))
    return visible(re.split(r"[\r\n]", plain.rstrip())[-1].strip())


def reports_line(results: Path) -> str:
    return f"report: {shown(results / 'report.html')}, with junit.xml and summary.md beside it"


def further_line(line: str) -> str:
    """Indent a line of a reason after the first. A bar marks all but hints as quoted text."""
    return f"  {line}" if line.startswith("hint: ") else f"  | {line}"


class PlainProgress(Progress):
    """Print one line as each activity starts, and one for each verdict."""

    def __init__(self, stream: TextIO, total: int) -> None:
        self._stream, self._total = stream, total
        self._done = 0
        self._lock = threading.Lock()

    def planned(self, total: int) -> None:
        self._total = total

    @contextmanager
    def doing(self, what: str, *, is_cell: bool = False) -> Iterator[Listener]:
        started = time.monotonic()
        self.say(f"{visible(what)} ...")
        yield lambda output: None
        if not is_cell:
            self.say(f"{visible(what)} took {duration(time.monotonic() - started)}")

    def still_doing(self, what: str, last_line: bytes) -> None:
        output = plain_line(last_line)[:_LONGEST_OUTPUT_LINE]
        self.say(visible(f"still {what}: {output}" if output else f"still {what}"))

    def note(self, text: str) -> None:
        self.say(visible(f"note: {text}"))

    def stepped(self, text: str, *, seconds_left: float = 0) -> None:
        self.say(visible(text) + (f" ({duration(seconds_left)} left)" if seconds_left >= 1 else ""))

    def finished(self, record: Record) -> None:
        with self._lock:
            self._done += 1
            count, is_last = f"[{self._done}/{self._total}]", self._done == self._total
        verdict = _coloured(record.verdict, record.verdict, self._stream)
        self.say(f"{count} {visible(record.id)}: {verdict} in {duration(record.seconds)}")
        # The full explanation comes only when the whole run ends, which may be much later.
        if record.verdict in (Verdict.FAILED, Verdict.ERROR) and not is_last:
            self.say(further_line(visible(record.reason).partition("\n")[0]))

    def say(self, line: str) -> None:
        # It is not a cell's fault if the reader closes the pipe, as `head` does.
        with self._lock, suppress(OSError):
            print(without_commands(line), file=self._stream, flush=True)


def print_results(records: Sequence[Record], logs: Sequence[Path], stream: TextIO) -> None:
    """Explain each cell that is not green, and print the table last, so that it stays in sight."""
    for record, log in zip(records, logs, strict=True):
        if record.verdict is not Verdict.PASSED:
            print("", *map(without_commands, _explanation(record, log, stream)), sep="\n", file=stream)
    if records:
        print("", *_table(records, stream), "", _totals(records), sep="\n", file=stream)


def _explanation(record: Record, log: Path, stream: TextIO) -> Iterator[str]:
    yield f"{visible(record.id)}: {_coloured(record.verdict, record.verdict, stream)}"
    first, *rest = visible(record.reason).split("\n")
    yield f"  reason: {first}"
    yield from map(further_line, rest)
    trips = [trip for found in record.evidence for trip in found.trips]
    for trip in trips[:_CASES_SHOWN]:
        headline, *details = visible(trip.report).split("\n")
        if trips[1:] or headline not in first:
            yield f"  | {headline}"
        yield from (f"  | {line}" for line in details)
    if trips[_CASES_SHOWN:]:
        yield f"  and {len(trips) - _CASES_SHOWN} more findings, which the report lists"
    cases = (*record.cases, *(case for found in record.evidence for case in found.cases))
    # A command with no report is one case, whose message is the reason.
    failing = [case for case in cases if case.status.is_failure and case.message != record.reason]
    for case in failing[:_CASES_SHOWN]:
        yield from _case_lines(case)
    if failing[_CASES_SHOWN:]:
        yield f"  and {len(failing) - _CASES_SHOWN} more failing cases, which the report lists"
    if record.log_tail:
        yield f"  log: {shown(log)}"
        yield from (f"  | {line}" for line in visible(record.log_tail).split("\n")[-_TAIL_LINES:])


def _case_lines(case: Case) -> Iterator[str]:
    """Yield the first lines of a failure. Drivers differ in whether the message or the detail explains it."""
    text = case.detail if case.message in case.detail else f"{case.message}\n{case.detail}"
    first, *rest = visible(text.strip() or case.status).split("\n")
    yield f"  | {visible(case.full_name)}: {first}"
    yield from (f"  |   {line}" for line in rest[: _LINES_OF_A_CASE - 1])


def _table(records: Sequence[Record], stream: TextIO) -> Iterator[str]:
    rows = [("cell", "verdict", "cases", "evidence", "time")]
    for record in records:
        evidence = "; ".join(found.summary for found in record.evidence if found.summary) or "-"
        rows.append(
            (inert(record.id), record.verdict, _cases(record), inert(evidence), duration(record.seconds))
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, verdict in zip(rows, [None, *(record.verdict for record in records)], strict=True):
        cells = [*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]
        if verdict:
            cells[1] = _coloured(cells[1], verdict, stream)
        yield "  ".join(cells)


def _cases(record: Record) -> str:
    cases = (*record.cases, *(case for found in record.evidence for case in found.cases))
    counts = Counter(case.status for case in cases)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common()) or "-"


def _totals(records: Sequence[Record]) -> str:
    counts = Counter(record.verdict for record in records)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return f"{len(records)} cell{'' if len(records) == 1 else 's'}: {verdicts}"


def _coloured(text: str, verdict: Verdict, stream: TextIO) -> str:
    coloured = is_terminal(stream) and not os.environ.get("NO_COLOR")
    return f"\x1b[{_COLOURS[verdict]}m{text}\x1b[0m" if coloured else text
