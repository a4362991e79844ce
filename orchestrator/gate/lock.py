"""Read and write `matrix.lock`, which lists where each kernel or shader ran, and those that need not run."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.matrix.source import Source
from orchestrator.support.text import visible

_HEADER = "# `proofmatrix learn` writes this file. Commit it, and the gate keeps each listed kernel running."
_REPAIR = "mend that line, or restore the file from git"
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})( |\r?$)", re.MULTILINE)
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One line of the lock."""

    #: The axis values at which the unit must go on running.
    at: frozenset[str] = frozenset()
    #: The share of its parts that is accepted in place of `min_share`. With no `at`, it need not run at all.
    share: float | None = None
    #: A line for nameless units has the number that ran at each value, and the number that need not run.
    ran: Mapping[str, int] = field(default_factory=dict)
    accepted: int = 0
    #: A line for a unit's mutants has the kinds that the tests need not catch.
    unchecked: frozenset[str] = frozenset()


NEVER_RUNS = Entry(share=0.0)
#: The entries of one suite, by file and name.
Entries = dict[tuple[str, str], Entry]
Lock = dict[str, Entries]


def in_order(values: Iterable[str]) -> list[str]:
    """Sort values by the alphabet, but so that 8 comes before 16."""
    return sorted(values, key=lambda value: (len(value) if value.isdecimal() else 0, value))


def read_lock(path: Path) -> Lock:
    """Return the entries of each suite. Raises `UsageError` if the file is there and is damaged."""
    if not os.path.lexists(path):
        return {}
    source = _source_of(path)
    if not source.text.strip():
        raise source.error((), "the file is empty", "restore it from git, or delete it")
    lock: Lock = {}
    for suite, files in source.data.items():
        for file, lines in _table(source, (suite,), files).items():
            for name, value in _table(source, (suite, file), lines).items():
                if (entry := _entry(value)) is None:
                    cause = 'expected a list such as ["hsw"], or a table that `learn` wrote'
                    raise source.error((suite, file, name), cause, _REPAIR)
                lock.setdefault(suite, {})[file, name] = entry
    return lock


def _source_of(path: Path) -> Source:
    try:
        return Source(path)
    except UsageError as error:
        text = path.read_text("utf-8", "replace") if path.is_file() and os.access(path, os.R_OK) else ""
        if not (marker := _CONFLICT.search(text)):
            raise UsageError(error.cause, _REPAIR if text else "restore the file from git") from None
    line = text.count("\n", 0, marker.start()) + 1
    raise UsageError(
        f"{os.path.relpath(path)}:{line}: the file has a merge conflict",
        "keep one line for each kernel of both sides, delete the markers, and run `proofmatrix learn`",
    )


def _table(source: Source, path: tuple[str, ...], value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise source.error(path, 'this line must stand under a heading such as [SUITE."FILE"]', _REPAIR)
    return value


def _entry(value: object) -> Entry | None:
    # Imported here, since a project without a lock does not need it.
    import msgspec

    if value == []:
        return NEVER_RUNS
    fields = {"at": value} if isinstance(value, list) else value
    if not isinstance(fields, dict) or not fields or not fields.keys() <= vars(NEVER_RUNS).keys():
        return None
    try:
        entry = msgspec.convert(fields, Entry)
    except msgspec.ValidationError:
        return None
    is_in_range = 0 <= (entry.share or 0) <= 1 and min([entry.accepted, *entry.ran.values()]) >= 0
    return entry if is_in_range else None


def text_of(lock: Lock) -> str:
    lines = [_HEADER]
    for suite in sorted(lock):
        heading = None
        for (file, name), entry in sorted(lock[suite].items()):
            if file != heading:
                lines += ["", f"[{_key(suite)}.{_key(file)}]"]
                heading = file
            lines.append(f"{_key(name)} = {_value(entry)}")
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    # JSON and TOML escape alike, apart from DEL, which TOML forbids.
    quoted = json.dumps(visible(name), ensure_ascii=False).replace("\x7f", "\\u007f")
    return name if _BARE_KEY.fullmatch(name) else quoted


def _value(entry: Entry) -> str:
    if entry == NEVER_RUNS:
        return "[]  # accepted: it runs nowhere"
    if entry.unchecked:
        kinds = json.dumps(sorted(entry.unchecked), ensure_ascii=False)
        return f"{{ unchecked = {kinds} }}  # accepted: no test notices"
    at = json.dumps(in_order(entry.at), ensure_ascii=False)
    if entry.share is not None:
        return f"{{ at = {at}, share = {entry.share} }}  # accepted: little of it runs"
    if entry.at:
        return at
    counts = ", ".join(f"{_key(value)} = {entry.ran[value]}" for value in in_order(entry.ran))
    parts = [f"ran = {{ {counts} }}"] if counts else []
    if entry.accepted or not counts:
        parts.append(f"accepted = {entry.accepted}")
    return f"{{ {', '.join(parts)} }}"
