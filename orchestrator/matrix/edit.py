"""Write what `learn` found into `matrix.toml`, keeping its comments and layout."""

from __future__ import annotations

import codecs
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, Comment, InlineTable, Table, Whitespace

from orchestrator.errors import UsageError
from orchestrator.support.files import replace_file


def with_key(text: str, suite: str, selector: str, key: str, items: Sequence[str]) -> str:
    """Return the text with `key` set to `items`, in the suite's `when` entry for `selector`.

    If the selector is empty, the key is set in the suite itself.
    """
    return with_list(text, ["suite", suite, *(["when", selector] if selector else []), key], items)


def with_list(text: str, path: list[str], items: Sequence[str]) -> str:
    """Return the text with the key at this path set to `items`."""
    wanted = tomllib.loads(text)
    table = wanted
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table[path[-1]] = list(items)
    # TOML has many ways to spell a table, and each takes a new key in another place. Keep the first
    # edit that changes nothing else.
    for edited in _edits(text, path, list(items)):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == wanted:
                return edited
    line = f"{tomlkit.key(path[2:] or path[1:]).as_string()} = {tomlkit.item(list(items)).as_string()}"
    raise UsageError(
        f"learn cannot edit [{'.'.join(path[: min(2, len(path) - 1)])}] in the form in which it is written",
        f"add this line to it yourself: {line}",
    )


def save(path: Path, text: str) -> None:
    """Replace the file in one step, and keep its byte-order mark and line ends."""
    old = path.read_bytes() if path.exists() else b""
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    line_end = "\r\n" if b"\r\n" in old else "\n"
    try:
        replace_file(path, text.replace("\n", line_end).encode(encoding))
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", "make it and its folder writable"
        ) from None


def _edits(text: str, path: list[str], value: list[str]) -> Iterator[str]:
    for depth in range(len(path) - 1, -1, -1):
        document = tomlkit.parse(text)
        with suppress(KeyError, TOMLKitError):
            table: Any = document
            for key in path[:depth]:
                table = table[key]
            _put(table, path[depth:], value)
            yield document.as_string()
    header = tomlkit.key(path[:-1]).as_string()
    yield f"{text.rstrip()}\n\n[{header}]\n{tomlkit.dumps({path[-1]: value})}"


def _put(table: Any, keys: list[str], value: list[str]) -> None:
    if len(keys) == 1 and keys[0] in table:
        if isinstance(table[keys[0]], Array):
            _refill(table[keys[0]], value)
        else:
            table[keys[0]] = value
    elif isinstance(table, InlineTable):
        nested: Any = value
        for key in reversed(keys[1:]):
            nested, inner = tomlkit.inline_table(), nested
            nested[key] = inner
        table[keys[0]] = nested
    elif isinstance(table, Table) and not table.is_super_table():
        # Comments at the end of a table are about the next table, so they stay last.
        body, trailing = table.value.body, []
        while body and isinstance(body[-1][1], Comment | Whitespace):
            trailing.append(body.pop())
        table.append(tomlkit.key(keys), value)
        table.value.body.extend(reversed(trailing))


def _refill(array: Array, value: list[str]) -> None:
    """Change the array in place, so that the items that stay keep their comments."""
    for index in reversed(range(len(array))):
        if array[index] not in value:
            del array[index]
    for index, item in enumerate(value):
        if item not in array:
            array.insert(index, item)
