"""Define our errors, and the exit code that each one leads to."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum

#: This stands between the cause and the hint of a message.
HINT = "\nhint: "


class ExitCode(IntEnum):
    OK = 0
    NOT_GREEN = 1
    USAGE = 2
    BROKEN = 3
    UNAVAILABLE = 4
    INTERRUPTED = 130


class ProofmatrixError(Exception):
    """An error with a cause and a hint about how to fix it. It is shown without a traceback."""

    exit_code: ExitCode

    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(cause, hint)
        self.cause = cause
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.cause}{HINT}{self.hint}"


class UsageError(ProofmatrixError):
    """The command line or a file is wrong, and the user can fix it."""

    exit_code = ExitCode.USAGE


class SettingError(UsageError):
    """A suite key has a wrong value. The loader adds the place where the key was set."""

    def __init__(self, key: str, cause: str, hint: str, *, item: str | None = None) -> None:
        super().__init__(cause, hint)
        self.key = key
        self.item = item


class BrokenError(ProofmatrixError):
    """The container engine, an image or a tool broke. The user's test is not at fault."""

    exit_code = ExitCode.BROKEN
    #: This is the end of the output of whatever broke.
    output = b""


class FullDiskError(BrokenError):
    """The results cannot be stored, so no cell is worth running."""


class UnavailableError(ProofmatrixError):
    """This machine cannot provide what a cell names. The hint says what could."""

    exit_code = ExitCode.UNAVAILABLE


def require_posix() -> None:
    """Refuse Windows before anything is imported that only Linux and macOS have."""
    if sys.platform == "win32":
        hint = "install WSL with `wsl --install`, and then install and run proofmatrix inside it"
        raise UsageError("proofmatrix does not run on Windows itself; it needs WSL", hint)


def split_hint(message: str) -> tuple[str, str]:
    """Return the cause and the hint of a message. The hint may be empty."""
    cause, _, hint = message.partition(HINT)
    return cause, hint


def suggest(wrong: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """Return a hint that names the nearest known word, or all known words if none is near."""
    by_folded = {word.casefold(): word for word in known}
    if nearest := difflib.get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]}?"
    return otherwise or f"choose from {', '.join(by_folded.values())}"


@contextmanager
def faults_of_the_machine(work: str) -> Iterator[None]:
    """Turn an OSError, such as a full disk, into a message. `work` is a noun, such as `the run`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        hint = "check the free disk space and the file permissions"
        raise BrokenError(f"an operation on this machine failed during {work}: {error}", hint) from error
