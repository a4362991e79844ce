"""Read the cases from a file that `junit` names, whichever format it holds."""

from __future__ import annotations

import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from orchestrator.support.text import encoding_of
from orchestrator.testreports import report as limits
from orchestrator.testreports.drivers import DRIVERS, Run, cargo, go
from orchestrator.testreports.junit import read_junit
from orchestrator.testreports.report import Report, UnreadableReport
from orchestrator.testreports.tap import read_tap

_COLOUR = re.compile(r"\x1b(?:\[[\d;]*[A-Za-z]|\(B)")
_LONGEST_LINE = 1 << 16
_MOST_LINES_BEFORE_SIGN = 200_000


@dataclass(frozen=True)
class _TextFormat:
    #: A line that only this format has.
    sign: re.Pattern[str]
    read: Callable[[Iterable[str], str], Report]


_TEXT_FORMATS = (
    _TextFormat(re.compile(r'\{.*"Action": ?"'), go.read_events),
    _TextFormat(cargo.START, cargo.read_output),
    _TextFormat(re.compile(r"TAP version \d|1\.\.\d+ *(?:#|$)|(?:not )?ok(?: \d| - |$)|Bail out!"), read_tap),
)


def read_report(path: Path, run: Run | None = None) -> Report:
    """Return a report with each test once, in the file's order. Raises `UnreadableReport`."""
    with _as_unreadable():
        _check_size(path)
        if text_format := _text_format(path):
            report = text_format.read(_lines(path), path.name)
        else:
            with path.open("rb") as file:
                report = read_junit(file, path.name)
    # Cargo's reader checks the totals, and a run that was cut short states none.
    if len(report.cases) > limits.MAX_CASES:
        raise UnreadableReport(limits.too_many_cases())
    for driver in DRIVERS:
        report.cases = driver.revise(report, run or Run())
    return report


def plain_text(text: str) -> str:
    """Return a driver's output without its colours, and with plain line ends."""
    return _COLOUR.sub("", text).replace("\r\n", "\n")


def _check_size(path: Path) -> None:
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise UnreadableReport("it is not a file")
    if found.st_size > limits.MAX_BYTES:
        raise UnreadableReport(
            f"it is larger than {limits.MAX_BYTES >> 30} GiB; keep the tests' output out of it"
        )


def _text_format(path: Path) -> _TextFormat | None:
    """Return the text format of a file, or None for XML.

    A compiler's messages may come before the first line that shows the format.
    """
    is_blank = True
    for line in islice(_lines(path), _MOST_LINES_BEFORE_SIGN):
        if is_blank and line.lstrip().startswith("<"):
            return None
        is_blank = is_blank and not line.strip()
        for text_format in _TEXT_FORMATS:
            if text_format.sign.match(line):
                return text_format
    if is_blank:
        return None
    raise UnreadableReport(
        "line 1: it is not JUnit XML, TAP, or the output of `cargo test` or `go test -json`"
    )


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        encoding = encoding_of(file.read(200))
    with path.open(encoding=encoding, errors="backslashreplace") as text:
        while line := text.readline(_LONGEST_LINE):
            yield plain_text(line).rstrip().lstrip("\ufeff")


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableReport(f"it cannot be read: {error.strerror}") from error
