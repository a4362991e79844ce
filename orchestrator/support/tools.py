"""Find the sources of the tools, and the places where they lie compiled on this machine."""

from __future__ import annotations

import csv
import importlib.util
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.model import Tool
from orchestrator.support.cache import cache_root, content_key
from orchestrator.support.files import digest_of

#: The package of the wheel `proofmatrix-tools`. It has a folder for each tool, named by `sources_key`.
WHEEL_PACKAGE = "proofmatrix_tools"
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


@cache
def sources_key(tool: Tool) -> str:
    """Return a hash of all that a tool is compiled from. It is the same in a checkout and in a wheel."""
    digests = {}
    for name, source in tool_sources(tool.name).items():
        for path in (source, *source.rglob("*")):
            inside = path.relative_to(source)
            if path.is_file() and "__pycache__" not in (name, *inside.parts):
                digests[f"{name}/{inside.as_posix()}"] = digest_of(path)
    return content_key(tool.name, tool.build_args, digests)


def wheel_folder() -> Path | None:
    """Return the folder of `proofmatrix-tools`, if that is installed."""
    spec = importlib.util.find_spec(WHEEL_PACKAGE)
    return Path(spec.origin).parent if spec and spec.origin else None


def for_host(tool: Tool) -> Tool:
    """Return the tool as this machine runs it: from its usual folder, a wheel that matches, or the cache."""
    if Path(tool.folder).is_dir():
        return tool
    key, wheel = sources_key(tool), wheel_folder()
    if wheel and (wheel / key).is_dir():
        return replace(tool, on_host=wheel / key)
    return replace(tool, on_host=cache_root() / "tools" / key)


def folder_in_any_sandbox(tool: Tool) -> str:
    """Return a word of the shell for the tool's folder, for a script that may run in either runtime."""
    usual, on_host = shlex.quote(tool.folder), shlex.quote(for_host(tool).folder)
    return f'"$(if [ -d {usual} ]; then printf %s {usual}; else printf %s {on_host}; fi)"'
