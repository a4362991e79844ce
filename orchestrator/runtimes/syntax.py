"""Ask a shell where a user's text has the end of a command, or a pipe.

We know nothing of quotes, comments or here-documents. Each question is the text with a few words put in, and
the answer is whether `sh -n` still accepts it. Nothing is executed.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

#: Each closes a loop, a branch or a group and opens another, so it fits only after a command of its body.
_SPLITS = ("; done; while :; do :", "; fi; if :; then :", "; }; { :", "; ); ( :", "; ;; x) :")


@dataclass(frozen=True, kw_only=True)
class End:
    """The place where a command ends, unless it is the condition of a loop or a branch."""

    at: int
    #: It lies in a loop, a branch or a group.
    is_nested: bool
    #: Another command comes next, and not a word such as `fi` or the end of the text.
    is_followed: bool


class Syntax:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def ends(self) -> list[End]:
        found = []
        for at in [*self._places_of(";", "\n", " #", "\t#"), len(self._text)]:
            head, tail = self._text[:at], self._text[at:]
            is_nested = not self._is_complete(head)
            if not is_nested or self._ends_a_nested_command(at):
                is_followed = self._accepts(f"{head} && {tail.removeprefix(';')}")
                found.append(End(at=at, is_nested=is_nested, is_followed=is_followed))
        return found

    @cached_property
    def pipes(self) -> list[int]:
        """Return the place of each pipe. Only after one may another member follow, and yet no `!`."""
        places = self._places_of("|")
        return [at for at in places if self._fits(" { :; } | ", at + 1) and not self._fits(" ! ", at + 1)]

    def has_nested_list(self, start: int) -> bool:
        """Say whether there is a loop, a branch or a group after `start` that may end halfway."""
        for at in self._places_of("&&"):
            if at > start and not self._is_quoted(at) and not self._is_complete(self._text[:at]):
                return True
        return any(end.is_nested and end.at > start for end in self.ends)

    def _ends_a_nested_command(self, at: int) -> bool:
        if self._is_quoted(at) or not self._fits("; { :; }", at):
            return False
        return any(self._fits(split, at) for split in _SPLITS)

    def _places_of(self, *words: str) -> Iterator[int]:
        return (at for at in range(len(self._text)) if self._text.startswith(words, at))

    def _is_complete(self, head: str) -> bool:
        """The brace closes only outside quotes, comments, here-documents and other commands."""
        return self._accepts(f"{{ :\n{head}; }}")

    def _is_quoted(self, at: int) -> bool:
        return self._fits(" ;;; ", at)

    def _fits(self, words: str, at: int) -> bool:
        return self._accepts(self._text[:at] + words + self._text[at:])

    def _accepts(self, text: str) -> bool:
        return _is_valid(text, self._shell)

    @cached_property
    def _shell(self) -> str:
        """An image whose /bin/sh is bash takes more than this machine's /bin/sh may."""
        if _is_valid(self._text, "/bin/sh"):
            return "/bin/sh"
        return shutil.which("bash") or "/bin/sh"


@cache
def syntax_of(text: str) -> Syntax:
    """Return the one `Syntax` of a text, so that a thousand cells ask no more than one does."""
    return Syntax(text)


def _is_valid(text: str, shell: str) -> bool:
    done = subprocess.run([shell, "-n"], input=os.fsencode(text), capture_output=True, check=False)
    return done.returncode == 0
