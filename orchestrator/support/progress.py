"""Define how a run reports its progress to the command line or to nox."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator.model import Record

#: A listener is called with each piece of an activity's output.
Listener = Callable[[bytes], None]


class Progress:
    """This base class shows nothing. Its methods are called from several threads."""

    def planned(self, total: int) -> None:
        """Announce how many cells will run."""

    @contextmanager
    def doing(self, what: str, *, is_cell: bool = False) -> Iterator[Listener]:
        """Show an activity for as long as the block lasts.

        A cell's activity ends with a call to `finished`.
        """
        yield lambda output: None

    def still_doing(self, what: str, last_line: bytes) -> None:
        """Show that a slow activity is still running, with the last line of its output."""

    def note(self, text: str) -> None:
        """Tell the user something now, without waiting for the end of the run."""

    def stepped(self, text: str, *, seconds_left: float = 0) -> None:
        """Announce one of many small steps."""

    def finished(self, record: Record) -> None:
        """Announce that a cell has its verdict."""
