"""Show on a terminal what is going on now, with the last line of output of each activity."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from orchestrator.support.progress import Listener
from orchestrator.support.text import visible
from orchestrator.support.verbose import log
from orchestrator.terminal.plain import PlainProgress, duration, plain_line

_SPINNER = "|/-\\"


@dataclass(eq=False)
class _Activity:
    what: str
    started: float = field(default_factory=time.monotonic)
    recent: bytes = b""

    def add_output(self, output: bytes) -> None:
        self.recent = (self.recent + output[-1000:])[-1000:]

    def line(self) -> Text:
        seconds = time.monotonic() - self.started
        spinner = _SPINNER[int(seconds * 8) % len(_SPINNER)]
        head = f"{spinner} {visible(self.what)}  {duration(seconds)}  "
        return Text.assemble(head, (plain_line(self.recent), "dim"), no_wrap=True, overflow="ellipsis")


class LiveProgress(PlainProgress):
    def __init__(self, stream: TextIO, total: int) -> None:
        super().__init__(stream, total)
        self._activities: list[_Activity] = []
        self.display = Live(
            console=Console(file=stream), get_renderable=self._render, transient=True, refresh_per_second=8
        )

    @contextmanager
    def doing(self, what: str, *, is_cell: bool = False) -> Iterator[Listener]:
        activity = _Activity(what)
        log.debug("%s ...", what)
        self._activities.append(activity)
        try:
            yield activity.add_output
        finally:
            self._activities.remove(activity)
        if not is_cell:
            self.say(f"{visible(what)} took {duration(time.monotonic() - activity.started)}")

    def say(self, line: str) -> None:
        self.display.console.print(Text.from_ansi(line))

    def _render(self) -> Group:
        return Group(*(activity.line() for activity in list(self._activities)))
