"""Read the cases from a file that `junit` names, whichever format it holds."""

from __future__ import annotations

import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from orchestrator.support.text import encoding_of
from orchestrator.testreports import report as limits
from orchestrator.testreports.decoding import CHUNK_BYTES
from orchestrator.testreports.drivers import DRIVERS, Run, cargo, go
from orchestrator.testreports.junit import read_junit
from orchestrator.testreports.report import Report, UnreadableReport
from orchestrator.testreports.tap import read_tap

_COLOUR = re.compile(r"\x1b(?:\[[\d;]*[A-Za-z]|\(B)")
_SHORTEST_CASE = len("ok\n")
_LONGEST_LINE = 1 << 16
_MOST_LINES_BEFORE_SIGN = 200_000


@dataclass(frozen=True)
class _TextFormat:
    #: A line that only this format has.
    sign: re.Pattern[str]
    #: What each of its cases starts with.
    case: re.Pattern[bytes]
    read: Callable[[Iterable[str], str], Report]


_TEXT_FORMATS = (
    _TextFormat(re.compile(r'\{.*"Action": ?"'), re.compile(rb'"Action": ?"run"'), go.read_events),
    _TextFormat(cargo.START, re.compile(rb"\ntest "), cargo.read_output),
    _TextFormat(
        re.compile(r"TAP version \d|1\.\.\d+ *(?:#|$)|(?:not )?ok(?: \d| - |$)|Bail out!"),
        re.compile(rb"\n *(?:not )?ok\b"),
        read_tap,
    ),
)


def read_report(path: Path, run: Run | None = None) -> Report:
    """Return a report with each test once, in the file's order. Raises `UnreadableReport`."""
    if has_too_many_cases([path]):
        raise UnreadableReport(limits.too_many_cases())
    with _as_unreadable():
        if text_format := _text_format(path):
            report = text_format.read(_lines(path), path.name)
        else:
            with path.open("rb") as file:
                report = read_junit(file, path.name)
    for driver in DRIVERS:
        report.cases = driver.revise(report, run or Run())
    return report


def has_too_many_cases(paths: Sequence[Path]) -> bool:
    """Return whether the files hold too many cases.

    They are counted without parsing, which would take many seconds and much memory.
    """
    with _as_unreadable():
        if sum(map(_size, paths)) <= limits.MAX_CASES * _SHORTEST_CASE:
            return False
        seen = 0
        for count in (count for path in paths for count in _counts(path)):
            if (seen := seen + count) > limits.MAX_CASES:
                return True
    return False


def plain_text(text: str) -> str:
    """Return a driver's output without its colours, and with plain line ends."""
    return _COLOUR.sub("", text).replace("\r\n", "\n")


def _size(path: Path) -> int:
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise UnreadableReport("it is not a file")
    if found.st_size > limits.MAX_BYTES:
        raise UnreadableReport(
            f"it is larger than {limits.MAX_BYTES >> 30} GiB; keep the tests' output out of it"
        )
    return found.st_size


def _counts(path: Path) -> Iterator[int]:
    text_format = _text_format(path)
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
            # Without its zero bytes, UTF-16 is ASCII enough to count in.
            data = chunk.replace(b"\0", b"")
            yield len(text_format.case.findall(data)) if text_format else _count_testcases(data)


def _count_testcases(data: bytes) -> int:
    return data.count(b"<testcase") or len(re.findall(rb"<(?:[\w.-]{1,40}:)?(?i:testcase)", data))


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
