"""Log what `-v` shows: each step, each command and each call to the container engine."""

from __future__ import annotations

import logging
import os
import shlex
import sys
from typing import Any

from orchestrator.support.text import inert

#: This logger is silent until `turn_on` is called. Never log the value of a `pass_env` variable.
log = logging.getLogger("proofmatrix")
log.setLevel(logging.WARNING)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(super().format(record))


def turn_on() -> None:
    if log.isEnabledFor(logging.DEBUG):
        return
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    sys.addaudithook(_log_processes)


def _log_processes(event: str, details: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen":
        log.debug("process: %s", shlex.join(map(os.fsdecode, details[1])))
