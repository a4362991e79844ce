"""Find the line of each key and list item in a valid TOML text, since tomllib does not report lines."""

from __future__ import annotations

import re
import tomllib
from collections import Counter, deque

KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""
    (?P<skip> \s+ | \#[^\n]* )
    | "{3} (?: \\. | [^\\] )*? "{3,5} | '{3} .*? '{3,5}
    | " (?: \\. | [^"\\] )* " | ' [^']* '
    | [][{}=,.] | [^][{}=,.\s\#"']+
    """,
    re.VERBOSE | re.DOTALL,
)


def index_lines(text: str) -> dict[KeyPath, int]:
    """Return the line where each path first appears. List items and `[[tables]]` count from 0."""
    return _Walker(text).walk()


class _Walker:
    def __init__(self, text: str) -> None:
        self._tokens: deque[tuple[str, int]] = deque()
        line = 1
        for match in _TOKEN.finditer(text):
            if not match["skip"]:
                self._tokens.append((match[0], line))
            line += match[0].count("\n")
        self._lines: dict[KeyPath, int] = {}
        self._table_arrays: Counter[KeyPath] = Counter()

    def walk(self) -> dict[KeyPath, int]:
        table: KeyPath = ()
        while self._tokens:
            if self._tokens[0][0] == "[":
                table = self._header()
            else:
                self._pair(table)
        return self._lines

    def _take(self, token: str) -> bool:
        found = bool(self._tokens) and self._tokens[0][0] == token
        if found:
            self._tokens.popleft()
        return found

    def _key(self, path: KeyPath) -> KeyPath:
        while True:
            token, line = self._tokens.popleft()
            path = (*path, next(iter(tomllib.loads(f"{token} = 0"))) if token[0] in "\"'" else token)
            self._lines.setdefault(path, line)
            if not self._take("."):
                return path
            if path in self._table_arrays:
                path = (*path, self._table_arrays[path] - 1)

    def _header(self) -> KeyPath:
        _, line = self._tokens.popleft()
        is_array = self._take("[")
        path = self._key(())
        self._take("]")
        if is_array:
            self._take("]")
            self._table_arrays[path] += 1
            path = (*path, self._table_arrays[path] - 1)
        self._lines[path] = line
        return path

    def _pair(self, table: KeyPath) -> None:
        path = self._key(table)
        self._take("=")
        self._value(path)

    def _value(self, path: KeyPath) -> None:
        token, line = self._tokens.popleft()
        self._lines.setdefault(path, line)
        if token == "[":
            index = 0
            while not self._take("]"):
                self._value((*path, index))
                self._take(",")
                index += 1
        elif token == "{":
            while not self._take("}"):
                self._pair(path)
                self._take(",")
        elif token[0] not in "\"'":
            # A float or a date is several tokens.
            while self._tokens and self._tokens[0][1] == line and self._tokens[0][0] not in ",]}":
                self._tokens.popleft()
