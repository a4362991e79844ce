"""proofmatrix runs test suites across hardware, and passes a cell only with evidence of what it ran."""

from __future__ import annotations

import os

__version__ = "0.2.0"
__all__ = ["__version__", "register_sessions"]


def register_sessions(
    file: str | os.PathLike[str] | None = None, *, results: str | os.PathLike[str] | None = None
) -> None:
    """Register a nox session for each cell and for each axis value of a matrix.

    `file` is the matrix file, by default the nearest `matrix.toml`. `results` is the results folder, by
    default `matrix-results/` beside that file.
    """
    from orchestrator.errors import UsageError, require_posix

    try:
        require_posix()
    except UsageError as error:
        raise SystemExit(f"error: {error}") from None
    # This is imported late, so that the command does not spend time on loading nox.
    from orchestrator import sessions

    sessions.register(file, results)
