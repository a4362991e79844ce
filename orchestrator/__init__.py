"""proofmatrix: a cell is green only with evidence that it exercised what it names."""

from __future__ import annotations

import os

__version__ = "0.1.0"
__all__ = ["__version__", "register_sessions"]


def register_sessions(
    file: str | os.PathLike[str] | None = None, *, results: str | os.PathLike[str] | None = None
) -> None:
    """Give nox a session for each cell and each axis value of `file`, by default the nearest matrix.toml."""
    from orchestrator.errors import UsageError, require_posix

    try:
        require_posix()
    except UsageError as error:
        raise SystemExit(f"error: {error}") from None
    # This is imported late, so that the command does not spend time on loading nox.
    from orchestrator import sessions

    sessions.register(file, results)
