"""Globs over names that are not paths, such as those of functions. A `*` takes any characters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from functools import cache


@cache
def name_matcher(glob: str) -> Callable[[str], bool]:
    """Return a test of a name. A name always matches itself, though C++ and Go names hold `*` and `[`."""
    pattern = re.compile(translate(glob))
    return lambda name: name == glob or pattern.match(name) is not None


def selects(globs: Sequence[str], spellings: Iterable[str]) -> bool:
    """Say whether globs take something that has these names. `!glob` excludes, and later globs win."""
    names = list(spellings)
    for glob in reversed(globs):
        if any(map(name_matcher(glob.removeprefix("!")), names)):
            return not glob.startswith("!")
    return False
