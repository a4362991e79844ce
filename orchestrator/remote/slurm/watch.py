"""Follow an array until each of its cells has a record that can be believed."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.model import Cell, Record, Verdict
from orchestrator.remote.slurm.array import COMPLETED, GONE, PENDING, RUNNING, Array, State
from orchestrator.remote.slurm.ledger import Ledger
from orchestrator.remote.slurm.task import completion_mark
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress

# The pause grows, so that a short run ends soon and a long one does not burden the controller.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
#: How long a network file system may hide what a node has written.
_LAG_SECONDS = 60
_SILENCE_SECONDS = 600
#: Slurm gives a cancelled task 30 s by default.
_CANCEL_SECONDS = 60
_HINTS = {
    "TIMEOUT": "ask for more time with --sbatch=--time=LIMIT, or for more --tasks, and add --resume",
    "OUT_OF_MEMORY": "ask for more memory with --sbatch=--mem=SIZE, and add --resume",
    "FAILED": "the nodes must see the project, the results and this Python at the same paths; see the log",
}


class Watch:
    def __init__(
        self,
        array: Array,
        shards: Sequence[Sequence[Cell]],
        ledger: Ledger,
        logs: Path,
        progress: PlainProgress,
    ) -> None:
        self._array, self._ledger, self._logs, self._progress = array, ledger, logs, progress
        #: It holds, for each task, the cells that have no record yet.
        self._open = {number: list(shard) for number, shard in enumerate(shards, 1)}
        self._states = dict.fromkeys(self._open, State(PENDING))
        self._completed_at: dict[int, float] = {}
        self._answered_at = time.monotonic()
        self._said = ""
        self._cancelled = False
        #: It leaves out the cells that were lost because we cancelled them.
        self.records: dict[Cell, Record] = {}

    def follow(self, interrupts: Callable[[], int], *, fail_fast: bool) -> None:
        """The first interrupt cancels the array, and the second stops waiting for that."""
        pause = _FIRST_PAUSE
        while self._is_going() and not interrupts() and not (fail_fast and self._has_failure()):
            _sleep(pause, interrupts)
            pause = min(pause * 1.1, _LONGEST_PAUSE)
            self._look()
        if not self._is_going():
            return
        self._say(f"cancelling the array {self._array.id}")
        self._cancelled = True
        self._array.cancel()
        until = time.monotonic() + _CANCEL_SECONDS
        while self._is_going() and interrupts() < 2 and time.monotonic() < until:
            time.sleep(2 * _FIRST_PAUSE)
            self._look()

    def _is_going(self) -> bool:
        return any(self._open.values()) or not all(state.has_ended for state in self._states.values())

    def _has_failure(self) -> bool:
        return any(record.verdict.is_failure for record in self.records.values())

    def _look(self) -> None:
        # Slurm signals a test along with its task, which may then write the test down as failed. But it
        # changes the state first, so a record read before a state of RUNNING is the test's own doing.
        seen = {n: self._finished(n) for n, state in self._states.items() if state.name == RUNNING}
        try:
            self._states = {n: self._recalled(n, state) for n, state in self._array.states().items()}
        except BrokenError as error:
            self._wait_for_controller(error)
            return
        self._answered_at = time.monotonic()
        self._say(_tally(self._states))
        for number, state in self._states.items():
            if state.name == RUNNING:
                self._accept(number, seen.get(number, {}))
            elif state.has_ended and self._open[number]:
                self._close(number, state)

    def _recalled(self, number: int, state: State) -> State:
        """Slurm purges a task some time after its end, which may be between two of our polls."""
        is_purged = state.name == GONE and completion_mark(self._logs, number).exists()
        return State(COMPLETED) if is_purged else state

    def _wait_for_controller(self, error: BrokenError) -> None:
        """Keep trying for a while, since a controller that restarts keeps its jobs."""
        self._say(f"{error.cause}; trying again")
        if time.monotonic() - self._answered_at > _SILENCE_SECONDS:
            hint = f"the array {self._array.id} may go on: once it has ended, run this again with --resume"
            raise BrokenError(error.cause, hint) from error

    def _finished(self, number: int) -> dict[Cell, Record]:
        return {cell: record for cell in self._open[number] if (record := self._ledger.finished(cell))}

    def _accept(self, number: int, records: Mapping[Cell, Record]) -> None:
        for cell, record in records.items():
            self._count(cell, self._ledger.accept(cell, record))
        self._open[number] = [cell for cell in self._open[number] if cell not in records]

    def _close(self, number: int, state: State) -> None:
        records = self._finished(number)
        if state.name == COMPLETED:
            self._accept(number, records)
            if time.monotonic() - self._completed_at.setdefault(number, time.monotonic()) < _LAG_SECONDS:
                return
        else:
            self._accept(number, {cell: r for cell, r in records.items() if r.verdict is Verdict.PASSED})
        hint = _HINTS.get(state.name, "run this again with --resume")
        why = f"Slurm's task {self._array.id}_{number} is {state.name}\nhint: {hint}"
        for cell in self._open[number]:
            record = self._ledger.lose(cell, why, self._logs / f"{number}.log")
            if not self._cancelled:
                self._count(cell, record)
        self._open[number] = []

    def _count(self, cell: Cell, record: Record) -> None:
        self.records[cell] = record
        self._progress.finished(record)

    def _say(self, news: str) -> None:
        if news != self._said:
            self._said = news
            self._progress.say(f"slurm: {inert(news)}")


def _tally(states: Mapping[int, State]) -> str:
    def words(state: State) -> str:
        has_reason = state.name == PENDING and state.reason != "None"
        return state.name.lower() + (f" ({state.reason})" if has_reason else "")

    return "tasks: " + ", ".join(
        f"{count} {what}" for what, count in Counter(map(words, states.values())).items()
    )


def _sleep(seconds: float, interrupts: Callable[[], int]) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until and not interrupts():
        time.sleep(0.05)
