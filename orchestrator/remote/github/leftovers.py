"""Keep the files that a job's set-up steps leave in the checkout out of the cells' inputs.

The gate decides in a clone of its own, which lacks those files, and so it would find every record stale.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import UsageError, faults_of_the_machine
from orchestrator.inputs.git import Checkout

_SPECIAL_IN_PATTERN = re.compile(r"[\\*?\[ ]")


def ignore_leftovers(folder: Path) -> Iterator[str]:
    """Have git ignore the new files below `folder`, and yield a line for the log about each change.

    An ignored file is not copied to a workspace unless `inputs` names it, so a record still says what was
    tested. A change to a tracked file is never hidden.
    """
    if os.environ.get("GITHUB_ACTIONS") != "true":
        cause = "github ignore-leftovers runs only in a job of GitHub Actions"
        raise UsageError(
            cause,
            "on your own machine it would hide your new files from git; list them in .gitignore instead",
        )
    if not (checkout := Checkout.open(folder.resolve())):
        return
    if new := checkout.untracked():
        with faults_of_the_machine("the update of git's list of ignored files"):
            _append(checkout.exclude_file(), [_pattern(path) for path in new])
        yield from (f"{path} is not in the commit, so git now ignores it" for path in new)
    if changed := checkout.changed():
        yield from (f"warning: an earlier step changed {path}" for path in changed)
        yield (
            "hint: the gate checks out the unchanged commit, "
            "so it will find the records of these cells stale; make the change in `build` instead"
        )
    for submodule in checkout.submodules:
        if os.path.lexists(folder / submodule / ".git"):
            yield from ignore_leftovers(folder / submodule)


def _pattern(path: str) -> str:
    """Return a gitignore line for the path. A line cannot hold a line break, so `?` stands for one."""
    return "/" + re.sub(r"[\r\n]", "?", _SPECIAL_IN_PATTERN.sub(r"\\\g<0>", path))


def _append(file: Path, lines: list[str]) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as stream:
        stream.write(os.fsencode("\n".join(["", *lines, ""])))
