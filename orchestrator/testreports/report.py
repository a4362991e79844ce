"""Define what every reader of a test report returns, and the limits that they share."""

from __future__ import annotations

from dataclasses import dataclass, field

from orchestrator.model import Case

MAX_BYTES = 1 << 30
MAX_CASES = 1_000_000
MESSAGE_CHARACTERS = 1_000
DETAIL_CHARACTERS = 8_000


class UnreadableReport(Exception):
    """A report cannot be read.

    The message has the line and the cause, and the caller adds the file's name.
    """


@dataclass
class Report:
    """The cases of one file as it lists them, and the marks by which its driver can be recognised."""

    cases: list[Case]
    #: The file's base name.
    name: str = ""
    #: The names of its suites and of their properties.
    labels: set[str] = field(default_factory=set)
    #: The totals that it states itself, by their names. They never count as cases.
    totals: dict[str, int] = field(default_factory=dict)
    #: The sign in the file that its driver did not reach the last test. It is empty if there is none.
    stopped_early: str = ""


def too_many_cases() -> str:
    return f"it holds more than {MAX_CASES:,} cases; split the suite"


class Excerpt:
    """The beginning and the end of a text that arrives in pieces."""

    def __init__(self, limit: int = DETAIL_CHARACTERS, text: str = "") -> None:
        self._half = limit // 2
        self._head = self._tail = ""
        self._length = 0
        self.add(text)

    def add(self, text: str) -> None:
        self._length += len(text)
        room = self._half - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._half :]

    def __str__(self) -> str:
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} characters left out]\n" if left_out else ""
        return f"{self._head}{gap}{self._tail}".strip()


def shortened(text: str, limit: int) -> str:
    # The margin keeps us from cutting a text that has been shortened already.
    return text.strip() if len(text) <= limit + 100 else str(Excerpt(limit, text))
