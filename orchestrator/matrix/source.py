"""Hold the text of `matrix.toml`, and make errors that point to its lines."""

from __future__ import annotations

import io
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.errors import UsageError, suggest
from orchestrator.matrix.lines import KeyPath, index_lines
from orchestrator.model import Key
from orchestrator.support import values
from orchestrator.support.text import encoding_of

MOST_BYTES = 8 << 20
MOST_KEY_PARTS = 32
_KEY_PART = r"""[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'"""
#: tomllib's time and memory grow with the square of a key's dotted parts, so long keys are refused first.
_LONG_KEY = re.compile(rf"(?m)(?:^|[\[{{,])(?:[ \t]*+(?:{_KEY_PART})[ \t]*+\.){{{MOST_KEY_PARTS}}}")


class Source:
    def __init__(self, path: Path, text: str | None = None) -> None:
        self.name = os.path.relpath(path)
        self.text = self._read(path) if text is None else text
        self.data = self._parse()

    def place(self, path: KeyPath, item: str | None = None) -> str:
        """Return a place such as `matrix.toml:14: suite.gemm.witness`, at the line of `item` if given."""
        known = (*path, *self._step_to(path, item))
        while known and known not in self._lines:
            known = known[:-1]
        dotted = ".".join(_quoted(part) for part in path if isinstance(part, str))
        return f"{self.name}:{self._lines.get(known, 1)}" + (f": {dotted}" if dotted else "")

    def error(self, path: KeyPath, cause: str, hint: str, item: str | None = None) -> UsageError:
        return UsageError(f"{self.place(path, item)}: {cause}", hint)

    @contextmanager
    def at(self, path: KeyPath, item: str | None = None) -> Iterator[None]:
        """Add this place in the file to the errors that are raised inside the block."""
        try:
            yield
        except UsageError as error:
            item = error.item if isinstance(error, values.ItemError) else item
            raise self.error(path, error.cause, error.hint, item) from None

    def table(self, path: KeyPath, keys: Collection[str] | None = None) -> dict[str, object]:
        """Return the table at `path`, which is empty if it is absent. It may hold only `keys`."""
        with self.at(path):
            found = values.table(self._value(path))
        for key in found:
            if keys is not None and key not in keys:
                raise self.error((*path, key), f"unknown key {key!r}", suggest(key, keys))
        return found

    def read(self, path: KeyPath, keys: Iterable[Key]) -> dict[str, Any]:
        """Return the table at `path`, with each value as its key parses it."""
        parsers = {key.name: key.parse for key in keys}
        parsed = {}
        for name, value in self.table(path, parsers).items():
            with self.at((*path, name)):
                parsed[name] = parsers[name](value)
        return parsed

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return index_lines(self.text)

    def _value(self, path: KeyPath) -> object:
        value: Any = self.data
        for part in path:
            value = value.get(part, {}) if isinstance(value, dict) else value[part]
        return value

    def _step_to(self, path: KeyPath, item: str | None) -> KeyPath:
        if item is None:
            return ()
        value = self._value(path)
        if not isinstance(value, list):
            return (item,)
        # An item, such as a witness, may be named by its first word alone, and in upper or lower case.
        written = [str(entry) for entry in value]
        first_words = [re.split(r"[\s<>=]", entry.strip())[0].casefold() for entry in written]
        if item in written:
            return (written.index(item),)
        return (first_words.index(item.casefold()),) if item.casefold() in first_words else ()

    def _read(self, path: Path) -> str:
        try:
            with path.open("rb") as file:
                raw = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{self.name}: {error.strerror}", "name the matrix file with -f FILE") from None
        if len(raw) > MOST_BYTES:
            cause = f"{self.name}: the file is larger than {MOST_BYTES >> 20} MiB"
            raise UsageError(cause, "if this is the matrix, split it into several files")
        # UTF-16 without a byte-order mark would pass as UTF-8 that is full of zeros.
        if b"\0" in raw[:4]:
            cause = f"{self.name}:1: this is {encoding_of(raw).upper()}, and TOML must be UTF-8"
            raise UsageError(cause, "save the file as UTF-8")
        try:
            return io.TextIOWrapper(io.BytesIO(raw), "utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise UsageError(f"{self.name}:{line}: this is not UTF-8", "save the file as UTF-8") from None

    def _parse(self) -> dict[str, Any]:
        if long_key := _LONG_KEY.search(self.text):
            number = self.text.count("\n", 0, long_key.end()) + 1
            cause = f"{self.name}:{number}: a key has more than {MOST_KEY_PARTS} dotted parts"
            raise UsageError(cause, "put a name that holds dots in quotes")
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            cause, _, where = str(error).partition(" (at ")
            found = re.search(r"line (\d+)", where)
            line = found[1] if found else len(self.text.rstrip().split("\n"))
        except (RecursionError, ValueError):
            cause, line = "a value is nested too deeply, or is too long", 1
        raise UsageError(f"{self.name}:{line}: not valid TOML: {cause}", _syntax_hint(self.text, int(line)))


def _syntax_hint(text: str, line: int) -> str:
    written = text.split("\n")[line - 1]
    if written.startswith("```"):
        return "remove the Markdown fence (```), which is not part of the file"
    if odd := re.search(r"[^\x20-\x7e\t]", written):
        return (
            f"the line holds {unicodedata.name(odd[0], repr(odd[0]))}: use plain spaces and straight quotes"
        )
    return (
        "put quotes around strings, and around keys that contain = or a dot; "
        "define each key and table only once"
    )


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
