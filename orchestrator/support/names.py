"""Match globs against names that are not paths, such as those of functions. `*` matches any characters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from functools import cache


@cache
def name_matcher(glob: str) -> Callable[[str], bool]:
    """Return a function that says whether the glob matches a name.

    A glob also matches its own text, since the names of C++ and Go functions may contain `*` and `[`.
    """
    pattern = re.compile(translate(glob))
    return lambda name: name == glob or pattern.match(name) is not None


def selects(globs: Sequence[str], spellings: Iterable[str]) -> bool:
    """Say whether the globs match any spelling of a name. `!glob` excludes, and later globs win."""
    names = list(spellings)
    for glob in reversed(globs):
        if any(map(name_matcher(glob.removeprefix("!")), names)):
            return not glob.startswith("!")
    return False
