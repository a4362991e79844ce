"""Match globs against POSIX paths that are relative to the workspace.

`*`, `?` and `[..]` stay within one folder and match dotfiles, while `**` crosses folders. A glob that names a
folder matches everything below it. `!glob` excludes, and later globs win.
"""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile

_WILDCARD = re.compile(r"(\*+|\?|\[(?>[!^]?)(?>\]?)[^\]]*\])")


def matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Return a function that says whether `globs` match a path."""
    last_first = [(_compile(parts(glob)).fullmatch, not excludes(glob)) for glob in reversed(globs)]

    def takes(path: str) -> bool:
        for matches, wanted in last_first:
            if matches(path):
                return wanted
        return False

    return takes


def unmatched(globs: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Return the globs that match none of the paths, apart from those that start with `!`."""
    return [glob for glob in globs if not excludes(glob) and not any(map(matcher([glob]), paths))]


def may_take_below(globs: Sequence[str], folder: str) -> bool:
    """Say whether `globs` could match something in `folder`, without looking into it."""
    for glob in reversed(globs):
        pattern = parts(glob)
        if not excludes(glob):
            if _leads_into(pattern, folder.split("/")):
                return True
        elif _compile(pattern[:-1] if pattern[-1:] == ("**",) else pattern).fullmatch(folder):
            return False
    return False


def literal_prefix(glob: str) -> str:
    """Return the leading path parts that hold no wildcard."""
    return "/".join(takewhile(lambda part: not _WILDCARD.search(part), parts(glob)))


def excludes(glob: str) -> bool:
    return glob.startswith("!")


@cache
def parts(glob: str) -> tuple[str, ...]:
    """Split a glob into path parts. An absolute glob starts with an empty part, and so matches nothing."""
    glob = glob.removeprefix("!")
    named = tuple(part for part in glob.split("/") if part not in ("", "."))
    return ("", *named) if glob.startswith("/") or not glob else named


def _leads_into(pattern: Sequence[str], folders: Sequence[str]) -> bool:
    for part, folder in zip(pattern, folders, strict=False):
        if "**" in part:
            return True
        if not _compile((part,)).fullmatch(folder):
            return False
    return True


@cache
def _compile(pattern: tuple[str, ...]) -> re.Pattern[str]:
    if not pattern:
        return re.compile(".+", re.DOTALL)
    folders = "".join("(?:.+/)?" if part == "**" else _translate(part) + "/" for part in pattern[:-1])
    return re.compile(f"{folders}{_translate(pattern[-1])}(?:/.*)?", re.DOTALL)


def _translate(part: str) -> str:
    pieces = _WILDCARD.split(part)
    return "".join(_wildcard(piece) if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))


def _wildcard(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*" if token == "*" else ".*"
    if token.startswith("[^"):
        token = "[!" + token[2:]
    # fnmatch handles the edge cases of character ranges. The two-character anchor at its end is cut off.
    return "(?!/)" + fnmatch.translate(token)[:-2]
