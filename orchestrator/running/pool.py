"""Run tasks that depend on each other in a bounded pool. A task starts only once its needs are met."""

from __future__ import annotations

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from orchestrator.errors import FullDiskError
from orchestrator.support.locks import step_aside

T = TypeVar("T")

# nox kills a session 2 s after it asks it to end.
_WIND_DOWN_SECONDS = 1.5


class Task(Generic[T]):
    """A piece of work in the pool. If it fails, `result` raises its error in the tasks that need it."""

    def __init__(self, work: Callable[[], T], needs: Sequence[Task[Any]], weight: float) -> None:
        self._work = work
        self._value: T
        self.error: BaseException | None = None
        self.succeeded = False
        self.weight = weight
        self.unmet = len(needs)
        self.needed_by: list[Task[Any]] = []
        for need in needs:
            need.needed_by.append(self)

    def perform(self) -> None:
        try:
            self._value = self._work()
            self.succeeded = True
        except BaseException as error:
            self.error = error

    def result(self) -> T:
        if self.error:
            raise self.error
        return self._value


class Pool:
    def __init__(self, workers: int) -> None:
        self._free_places = self._workers = workers
        self._tasks: list[Task[Any]] = []
        self._threads: list[threading.Thread] = []
        self._ready: list[tuple[float, int, Task[Any]]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._ended = threading.Event()
        self._left = 0
        self._fatal: FullDiskError | None = None
        #: This many tasks have got the lock that they waited for, and need a place again. They come before
        #: new tasks.
        self._returning = 0

    def add(self, work: Callable[[], T], needs: Sequence[Task[Any]] = (), *, weight: float = 0) -> Task[T]:
        """Add a task. Among the tasks that are ready, the one with the greatest weight starts first."""
        task = Task(work, needs, weight)
        self._tasks.append(task)
        return task

    def run(self, on_interrupt: Callable[[], None]) -> None:
        """Run the tasks. An interrupt or a full disk ends those at work, by calling `on_interrupt`."""
        if not self._tasks:
            return
        self._left = len(self._tasks)
        for task in self._tasks:
            if not task.unmet:
                self._offer(task)
        try:
            for _ in range(min(self._workers, self._left)):
                self._add_worker()
            self._ended.wait()
            if self._fatal:
                raise self._fatal
            for thread in self._threads:
                thread.join()
        except (KeyboardInterrupt, FullDiskError):
            until = time.monotonic() + _WIND_DOWN_SECONDS
            self.stop()
            on_interrupt()
            for thread in self._threads:
                thread.join(max(0.0, until - time.monotonic()))
            raise

    def stop(self) -> None:
        """Start no more tasks."""
        with self._changed:
            self._ended.set()
            self._changed.notify_all()

    def _add_worker(self) -> None:
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _offer(self, task: Task[Any]) -> None:
        heapq.heappush(self._ready, (-task.weight, next(self._order), task))

    def _work(self) -> None:
        step_aside.set(self._stepping_aside)
        while task := self._take():
            task.perform()
            with self._changed:
                self._left -= 1
                self._free_places += 1
                for waiting in task.needed_by:
                    waiting.unmet -= 1
                    if not waiting.unmet:
                        self._offer(waiting)
                if isinstance(task.error, FullDiskError):
                    self._fatal = task.error
                if self._fatal or not self._left:
                    self._ended.set()
                self._changed.notify_all()

    def _take(self) -> Task[Any] | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._ended.is_set() or (self._ready and self._free_places > self._returning)
            )
            if self._ended.is_set():
                return None
            self._free_places -= 1
            return heapq.heappop(self._ready)[2]

    @contextmanager
    def _stepping_aside(self) -> Iterator[None]:
        """Let another worker take this one's place while its task waits for another run's lock."""
        with self._changed:
            self._free_places += 1
            # The holder of the lock may itself be waiting for a place.
            self._changed.notify_all()
            self._add_worker()
        try:
            yield
        finally:
            with self._changed:
                self._returning += 1
                self._changed.wait_for(lambda: self._free_places)
                self._returning -= 1
                self._free_places -= 1
