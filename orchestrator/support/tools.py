"""Find the sources of the tools."""

from __future__ import annotations

import csv
from pathlib import Path

from orchestrator.errors import BrokenError

#: This file lists the paths below `containers/` that a tool shares with another, one on each line.
_BORROWED = "borrowed.txt"


def tools_folder() -> Path:
    """Return `containers/`, which is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "containers"
    return inside if inside.is_dir() else package.parent / "containers"


def tool_sources(name: str) -> dict[str, Path]:
    """Return the files and folders of a tool's build context, by the names that they have there."""
    folder = tools_folder() / name
    sources = {path.name: path for path in sorted(folder.iterdir())}
    borrowed = sources[_BORROWED].read_text(encoding="utf-8").split() if _BORROWED in sources else []
    return sources | {f"borrowed/{path}": tools_folder() / path for path in borrowed}


def read_table(name: str) -> list[dict[str, str]]:
    """Return the rows of a tab-separated table below `containers/`, which a tool reads too."""
    path = tools_folder() / name
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
    except OSError as error:
        raise BrokenError(f"cannot read {path}: {error.strerror}", "install proofmatrix again") from None
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))
