"""How a run tells a front what it is doing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator.model import Record

#: Takes a piece of an activity's output.
Listener = Callable[[bytes], None]


class Progress:
    """Shows nothing. Its methods are called from several threads."""

    def planned(self, total: int) -> None:
        """So many cells will run."""

    @contextmanager
    def doing(self, what: str, *, is_cell: bool = False) -> Iterator[Listener]:
        """An activity, for as long as it lasts. A cell's ends in `finished`."""
        yield lambda output: None

    def still_doing(self, what: str, last_line: bytes) -> None:
        """A slow activity is still at work, and this is the last line of its output."""

    def note(self, text: str) -> None:
        """Something happened that the user should hear of now."""

    def finished(self, record: Record) -> None:
        """A cell has its verdict."""
