"""A bounded pool over tasks that need each other. A worker takes only a task whose needs are met."""

from __future__ import annotations

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# nox kills a session 2 s after it asks it to end.
_WIND_DOWN_SECONDS = 1.5


class Task(Generic[T]):
    """An error in a task is raised by `result`, in the tasks that need it."""

    def __init__(self, work: Callable[[], T], needs: Sequence[Task[Any]], weight: float) -> None:
        self._work = work
        self._value: T
        self.error: BaseException | None = None
        self.weight = weight
        self.unmet = len(needs)
        self.needed_by: list[Task[Any]] = []
        for need in needs:
            need.needed_by.append(self)

    def perform(self) -> None:
        try:
            self._value = self._work()
        except BaseException as error:
            self.error = error

    def result(self) -> T:
        if self.error:
            raise self.error
        return self._value


class Pool:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._tasks: list[Task[Any]] = []
        self._ready: list[tuple[float, int, Task[Any]]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._left = 0
        self._stopped = False

    def add(self, work: Callable[[], T], needs: Sequence[Task[Any]] = (), *, weight: float = 0) -> Task[T]:
        """Of the tasks that are ready, the heaviest starts first."""
        task = Task(work, needs, weight)
        self._tasks.append(task)
        return task

    def run(self, on_interrupt: Callable[[], None]) -> None:
        self._left = len(self._tasks)
        for task in self._tasks:
            if not task.unmet:
                self._offer(task)
        threads = [
            threading.Thread(target=self._work, daemon=True) for _ in range(min(self._workers, self._left))
        ]
        try:
            for thread in threads:
                thread.start()
            with self._changed:
                self._changed.wait_for(lambda: not self._left or self._stopped)
            for thread in threads:
                thread.join()
        except KeyboardInterrupt:
            until = time.monotonic() + _WIND_DOWN_SECONDS
            self.stop()
            on_interrupt()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0.0, until - time.monotonic()))
            raise

    def stop(self) -> None:
        """Start no more tasks."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _offer(self, task: Task[Any]) -> None:
        heapq.heappush(self._ready, (-task.weight, next(self._order), task))

    def _work(self) -> None:
        while task := self._take():
            task.perform()
            with self._changed:
                self._left -= 1
                for waiting in task.needed_by:
                    waiting.unmet -= 1
                    if not waiting.unmet:
                        self._offer(waiting)
                self._changed.notify_all()

    def _take(self) -> Task[Any] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or not self._left or self._stopped)
            return heapq.heappop(self._ready)[2] if self._ready and not self._stopped else None
