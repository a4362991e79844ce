"""Poll a job array until each of its cells has a final record."""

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
    "TIMEOUT": "run this again with --resume, and either more time (--sbatch=--time=LIMIT) or more --tasks",
    "OUT_OF_MEMORY": "run this again with --resume and more memory (--sbatch=--mem=SIZE)",
    "FAILED": "read the cell's log; the nodes must see the project, "
    "the results and this Python at the same paths",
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
        #: This holds, for each task, the cells that have no record yet.
        self._pending = {number: list(shard) for number, shard in enumerate(shards, 1)}
        self._states = dict.fromkeys(self._pending, State(PENDING))
        self._completed_at: dict[int, float] = {}
        self._answered_at = time.monotonic()
        self._said = ""
        self._cancelled = False
        #: These records leave out the cells that were lost because we cancelled them.
        self.records: dict[Cell, Record] = {}

    def follow(self, interrupts: Callable[[], int], *, fail_fast: bool) -> None:
        """Wait for the array to end. One interrupt cancels it, and a second stops the wait for that."""
        pause = _FIRST_PAUSE
        while self._is_unfinished() and not interrupts() and not (fail_fast and self._has_failure()):
            _sleep(pause, interrupts)
            pause = min(pause * 1.1, _LONGEST_PAUSE)
            self._poll()
        if not self._is_unfinished():
            return
        self._say(f"cancelling the array {self._array.id}")
        self._cancelled = True
        self._array.cancel()
        until = time.monotonic() + _CANCEL_SECONDS
        while self._is_unfinished() and interrupts() < 2 and time.monotonic() < until:
            time.sleep(2 * _FIRST_PAUSE)
            self._poll()

    def _is_unfinished(self) -> bool:
        return any(self._pending.values()) or not all(state.has_ended for state in self._states.values())

    def _has_failure(self) -> bool:
        return any(record.verdict.is_failure for record in self.records.values())

    def _poll(self) -> None:
        # When Slurm kills a task, the test gets the signal too, and the task may record it as failed. But
        # Slurm changes the task's state first. So the records are read before the states, and are accepted
        # only if the task was still RUNNING afterwards.
        seen = {n: self._finished(n) for n, state in self._states.items() if state.name == RUNNING}
        try:
            self._states = {n: self._state_after_purge(n, state) for n, state in self._array.states().items()}
        except BrokenError as error:
            self._wait_for_controller(error)
            return
        self._answered_at = time.monotonic()
        self._say(_tally(self._states))
        for number, state in self._states.items():
            if state.name == RUNNING:
                self._accept(number, seen.get(number, {}))
            elif state.has_ended and self._pending[number]:
                self._finish_task(number, state)

    def _state_after_purge(self, number: int, state: State) -> State:
        """Return COMPLETED for a task that ran to its end, and that Slurm purged between two polls."""
        is_purged = state.name == GONE and completion_mark(self._logs, number).exists()
        return State(COMPLETED) if is_purged else state

    def _wait_for_controller(self, error: BrokenError) -> None:
        """Keep trying for a while, since a controller that restarts keeps its jobs."""
        self._say(f"{error.cause}; trying again")
        if time.monotonic() - self._answered_at > _SILENCE_SECONDS:
            hint = (
                f"the array {self._array.id} may still be running; once it has ended, "
                "run this again with --resume"
            )
            raise BrokenError(error.cause, hint) from error

    def _finished(self, number: int) -> dict[Cell, Record]:
        return {cell: record for cell in self._pending[number] if (record := self._ledger.finished(cell))}

    def _accept(self, number: int, records: Mapping[Cell, Record]) -> None:
        for cell, record in records.items():
            self._count(cell, self._ledger.accept(cell, record))
        self._pending[number] = [cell for cell in self._pending[number] if cell not in records]

    def _finish_task(self, number: int, state: State) -> None:
        records = self._finished(number)
        if state.name == COMPLETED:
            self._accept(number, records)
            if time.monotonic() - self._completed_at.setdefault(number, time.monotonic()) < _LAG_SECONDS:
                return
        else:
            self._accept(number, {cell: r for cell, r in records.items() if r.verdict is Verdict.PASSED})
        hint = _HINTS.get(state.name, "run this again with --resume")
        why = f"Slurm's task {self._array.id}_{number} is {state.name}\nhint: {hint}"
        for cell in self._pending[number]:
            record = self._ledger.lose(cell, why, self._logs / f"{number}.log")
            if not self._cancelled:
                self._count(cell, record)
        self._pending[number] = []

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
