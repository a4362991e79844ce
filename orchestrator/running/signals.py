"""Make SIGTERM and SIGHUP end a run as Ctrl-C does, so that it cleans up."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# One Ctrl-C often arrives twice, from the terminal and from nox or `timeout`. The second must not interrupt
# the clean-up. A later signal comes from a person who does not want to wait.
_REPEAT_SECONDS = 2.0


@contextmanager
def signals_as_interrupt() -> Iterator[None]:
    def interrupt() -> None:
        raise KeyboardInterrupt

    with on_signals(interrupt):
        yield


@contextmanager
def on_signals(act: Callable[[], None]) -> Iterator[None]:
    last = -math.inf

    def handle(number: int, frame: object) -> None:
        nonlocal last
        if time.monotonic() - last > _REPEAT_SECONDS:
            last = time.monotonic()
            act()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    # Under nohup, SIGHUP is ignored on purpose.
    earlier = {n: signal.signal(n, handle) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
