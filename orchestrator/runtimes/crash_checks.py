"""Make a shell script go on after a command that fails, and still stop after one that crashes.

A suite with `xfail` needs this, since its test driver exits with 1 and the later lines must still run. POSIX
`sh` has no trap for a failing command, so we add a check after each command that `sh -e` would watch.
"""

from __future__ import annotations

import re

# The check exits on the status of `timeout`, of a program that cannot be started, or of a signal. It returns
# any other status, and `&& :` keeps the user's own `set -e` from acting on that a second time.
_DEFINITION = "proofmatrix_check() { case $1 in 12[4679]|1[3-8][0-9]|19[0-2]) exit $1;; esac; return $1; }; "
_CHECK = "; proofmatrix_check $? && :"
_OPERATOR = re.compile(r"\(\s*\)|&&|\|\||;;&?|;&|<<<|<<-?|[<>][&|>]?|[;&|()\n]")
_BLANK = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)*")
_QUOTES = {"'": "'", '"': '"', "`": "`", "$(": ")", "=(": ")", "${": "}"}
_OPENS_HEAD = ("if", "elif", "while", "until", "for")
_BEFORE_COMMAND = ("if", "elif", "while", "until", "then", "do", "else", "{", "!")


def with_crash_checks(script: str) -> str:
    """Return the script with the checks added. Every line keeps its number."""
    pieces, start = [_DEFINITION], 0
    for end in _Scanner(script).command_ends():
        pieces += [script[start:end], _CHECK]
        start = end
    return "".join([*pieces, script[start:]])


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        #: Where the last word ended, or None if the next word starts a command.
        self._end: int | None = None
        #: Whether the next word is looked up as a keyword.
        self._at_start = True
        #: How many conditions, or heads of `for` loops, we are in. `sh -e` ignores a failure there.
        self._heads = 0
        self._in_pattern = False
        self._words: list[str] = []
        self._here_documents: list[re.Pattern[str]] = []

    def command_ends(self) -> list[int]:
        ends = []
        while token := self._token():
            if token in (";", "\n") and self._end is not None and not self._heads and not self._in_pattern:
                ends.append(self._end)
            if _OPERATOR.fullmatch(token):
                self._see_operator(token)
            else:
                self._see_word(token)
        return ends

    def _see_operator(self, token: str) -> None:
        if token in ("<<", "<<-"):
            delimiter = re.escape(re.sub(r"[\"'\\]", "", self._token()))
            indent = r"\t*" if token == "<<-" else ""
            self._here_documents.append(re.compile(rf"^{indent}{delimiter}$\n?", re.MULTILINE))
            self._end = self._at
        elif token[0] not in "<>":
            closes_subshell = token == ")" and not self._in_pattern
            self._in_pattern = token.startswith((";;", ";&")) or (self._in_pattern and token != ")")
            self._end, self._at_start = self._at if closes_subshell else None, True
        while token == "\n" and self._here_documents:
            found = self._here_documents.pop(0).search(self._text, self._at)
            self._at = found.end() if found else len(self._text)

    def _see_word(self, word: str) -> None:
        keyword = word if self._at_start or word == "{" else ""
        if self._in_pattern:
            self._in_pattern = keyword != "esac"
        elif keyword == "case":
            self._in_pattern = True
        elif keyword in _OPENS_HEAD:
            self._heads += 1
        elif keyword in ("then", "do") or (word == "do" and self._words[-2:-1] == ["for"]):
            self._heads, keyword = max(0, self._heads - 1), word
        starts_command = keyword in _BEFORE_COMMAND and not self._in_pattern
        self._end = None if starts_command else self._at
        self._at_start = starts_command or keyword in ("}", "fi", "done", "esac")
        self._words.append(word)

    def _token(self) -> str:
        blank = _BLANK.match(self._text, self._at)
        start = self._at = blank.end() if blank else self._at
        if operator := _OPERATOR.match(self._text, start):
            self._at = operator.end()
        else:
            while self._at < len(self._text) and self._text[self._at] not in " \t\n;&|()<>":
                self._skip_one("")
        return self._text[start : self._at]

    def _skip_one(self, inside: str) -> None:
        """Move past one character, or past all of a quotation or a substitution that starts here."""
        ahead = self._text[self._at : self._at + 2]
        opening = next(filter(ahead.startswith, _QUOTES), "")
        if inside == "'":
            self._at += 1
        elif ahead[:1] == "\\":
            self._at += 2
        elif inside in ("$(", "=(") and ahead[:1] == "(":
            self._at += 1
            self._skip_to_close("$(")
        elif opening and not (inside == '"' and opening in ("'", "=(")):
            self._at += len(opening)
            self._skip_to_close(opening)
        else:
            self._at += 1

    def _skip_to_close(self, opening: str) -> None:
        while self._at < len(self._text) and self._text[self._at] != _QUOTES[opening]:
            self._skip_one(opening)
        self._at += 1
