"""Pass a step's outputs, summary and annotations to the runner of GitHub Actions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.gate.decision import Blocker
from orchestrator.support.text import inert

#: GitHub shows no more annotations than this for one step.
_MOST_ANNOTATIONS = 10
_LONGEST_REASON = 2000
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def set_outputs(outputs: Mapping[str, str]) -> None:
    lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
    print(lines, end="")
    _append("GITHUB_OUTPUT", lines.encode())


def add_to_summary(markdown: Path) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown.read_bytes())


def error_lines(blockers: Sequence[Blocker]) -> Iterator[str]:
    # Failures come first, since they tell the reader more than the cells that a lost job left missing.
    ordered = sorted(blockers, key=lambda blocker: blocker.kind in ("missing", "stale"))
    shown = ordered if len(ordered) <= _MOST_ANNOTATIONS else ordered[: _MOST_ANNOTATIONS - 1]
    for blocker in shown:
        message = f"{blocker.reason[:_LONGEST_REASON]}\nto clear: {blocker.remedy}"
        yield _error(f"{blocker.subject}: {blocker.kind}", message)
    if more := len(ordered) - len(shown):
        yield _error(f"{more} more block the gate", "the summary and this step's log list them")


def _error(title: str, message: str) -> str:
    return f"::error title={inert(title).translate(_IN_PROPERTY)}::{inert(message).translate(_IN_MESSAGE)}"


def _append(variable: str, content: bytes) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with Path(path).open("ab") as file:
            file.write(content)
    except OSError as error:
        raise BrokenError(f"cannot write {path}: {error.strerror}", f"check ${variable}") from None
