"""Pass a step's outputs, summary and annotations to the runner of GitHub Actions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.gate.decision import Blocker
from orchestrator.matrix import Matrix
from orchestrator.reports.faults import Fault
from orchestrator.support.text import inert

#: GitHub shows no more annotations than this for one step.
_MOST_ANNOTATIONS = 10
_LONGEST_REASON = 2000
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def repository_of(matrix: Matrix) -> Path:
    folders = (matrix.root, *matrix.root.parents)
    return next((folder for folder in folders if (folder / ".git").exists()), matrix.root)


def set_outputs(outputs: Mapping[str, str]) -> None:
    lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
    print(lines, end="")
    _append("GITHUB_OUTPUT", lines.encode())


def add_to_summary(markdown: Path) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown.read_bytes())


def error_lines(
    blockers: Sequence[Blocker], faults: Sequence[Fault] = (), folder: Path = Path()
) -> Iterator[str]:
    """Yield the annotations. `folder` leads from the top of the repository to the faults' paths."""
    placed, others = [], []
    for fault in faults:
        place = {"file": (folder / fault.path).as_posix(), "line": str(fault.line)}
        placed.append(_error(fault.reason[:_LONGEST_REASON], **place, title=fault.title))
    # Failures come first, since they tell the reader more than the cells that a lost job left missing.
    for blocker in sorted(blockers, key=lambda blocker: blocker.kind in ("missing", "stale")):
        message = f"{blocker.reason[:_LONGEST_REASON]}\nto clear: {blocker.advice}{blocker.remedy}"
        others.append(_error(message, title=f"{blocker.subject}: {blocker.kind}"))
    # They take turns, or the kernels that a failed cell left uncovered would crowd out that failure.
    lines = list(filter(None, chain(*zip_longest(placed, others))))
    shown = lines if len(lines) <= _MOST_ANNOTATIONS else lines[: _MOST_ANNOTATIONS - 1]
    yield from shown
    if more := len(lines) - len(shown):
        yield _error("the summary and this step's log list them", title=f"{more} more block the gate")


def _error(message: str, **properties: str) -> str:
    stated = ",".join(f"{name}={inert(text).translate(_IN_PROPERTY)}" for name, text in properties.items())
    return f"::error {stated}::{inert(message).translate(_IN_MESSAGE)}"


def _append(variable: str, content: bytes) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with Path(path).open("ab") as file:
            file.write(content)
    except OSError as error:
        raise BrokenError(f"cannot write {path}: {error.strerror}", f"check ${variable}") from None
