"""A full disk or a folder that cannot be written ends in a message, not a traceback."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.errors import BrokenError


@contextmanager
def faults_of_the_machine(work: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        hint = "check the free space and permissions"
        raise BrokenError(f"this machine failed {work}: {error}", hint) from error
