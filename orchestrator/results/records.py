"""Records <-> JSON. The format is public: see docs/results.md."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable
from dataclasses import fields
from enum import StrEnum
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.model import Case, CaseStatus, Evidence, Fingerprint, Record, Verdict

FORMAT = 1
_MOST_SECONDS = 1e12

_Built = TypeVar("_Built")
_Reader = Callable[[Any], Any]


class DamagedRecord(Exception):
    """A record that cannot be read whole, and so vouches for nothing."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    @property
    def slug(self) -> str:
        return self.path.parent.name

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def dump_record(record: Record) -> bytes:
    return json.dumps({"format": FORMAT, **_plain(record)}, default=_plain, allow_nan=False).encode() + b"\n"


def load_record(path: Path) -> Record:
    """Raises `DamagedRecord`, or `FileNotFoundError` where there is none."""
    try:
        data = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise
    except OSError as error:
        raise DamagedRecord(path, f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise DamagedRecord(path, f"not JSON: {error}") from error
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise DamagedRecord(path, "not a record: it states no format")
    if version > FORMAT:
        raise DamagedRecord(path, f"format {version} is newer than {FORMAT}; upgrade proofmatrix to read it")
    try:
        return _read_record(data)
    except _Misfit as misfit:
        raise DamagedRecord(path, f"{misfit.place.lstrip('.')} {misfit.problem}") from None


def _plain(value: Any) -> dict[str, Any]:
    if isinstance(value, Case):
        # Most cases pass and say nothing, and there can be very many.
        optional = ("classname", "seconds", "message", "detail", "crashed")
        stated = {name: item for name in optional if (item := getattr(value, name))}
        return {"name": value.name, "status": value.status, **stated}
    if isinstance(value, Record | Evidence | Fingerprint):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value)


class _Misfit(Exception):
    """A value of the wrong shape. Each enclosing reader adds its step to `place`."""

    def __init__(self, problem: str, place: str = "") -> None:
        self.problem = problem
        self.place = place

    def within(self, step: str) -> _Misfit:
        return _Misfit(self.problem, step + self.place)


def _exactly(kind: type, described: str) -> _Reader:
    def read(value: Any) -> Any:
        if type(value) is not kind:
            raise _Misfit(f"must be {described}")
        return value

    return read


_text = _exactly(str, "a string")
_count = _exactly(int, "a whole number")
_flag = _exactly(bool, "true or false")
_array = _exactly(list, "a list")
_object = _exactly(dict, "an object")


def _seconds(value: Any) -> float:
    if type(value) not in (float, int) or not 0 <= value <= _MOST_SECONDS:
        raise _Misfit("must be a number of seconds")
    return float(value)


def _one_of(kind: type[StrEnum]) -> _Reader:
    members = {member.value: member for member in kind}

    def read(value: Any) -> StrEnum:
        try:
            return members[value]
        except (KeyError, TypeError):
            raise _Misfit(f"must be one of {', '.join(members)}") from None

    return read


def _list_of(read_item: _Reader) -> _Reader:
    def read(value: Any) -> tuple[Any, ...]:
        given, items = _array(value), []
        try:
            for item in given:
                items.append(read_item(item))
        except _Misfit as misfit:
            raise misfit.within(f"[{len(items)}]") from None
        return tuple(items)

    return read


def _table_of(kind: type, read_item: _Reader) -> _Reader:
    def read(value: Any) -> dict[str, Any]:
        given, table = _object(value), {}
        if set(map(type, given.values())) <= {kind}:
            return dict(given)
        for key, item in given.items():
            try:
                table[key] = read_item(item)
            except _Misfit as misfit:
                raise misfit.within(f".{key}") from None
        return table

    return read


def _shape(
    build: Callable[..., _Built], required: dict[str, _Reader], optional: dict[str, _Reader] | None = None
) -> Callable[[Any], _Built]:
    """Reads an object. Unknown keys are passed over, so that a format can gain some."""
    readers = required | (optional or {})

    def read(value: Any) -> _Built:
        values = {}
        for key, item in _object(value).items():
            try:
                if key in readers:
                    values[key] = readers[key](item)
            except _Misfit as misfit:
                raise misfit.within(f".{key}") from None
        for key in required:
            if key not in values:
                raise _Misfit("is missing", f".{key}")
        return build(**values)

    return read


_read_case = _shape(
    Case,
    {"name": _text, "status": _one_of(CaseStatus)},
    {"classname": _text, "seconds": _seconds, "message": _text, "detail": _text, "crashed": _flag},
)
_CASE_DEFAULTS = {field.name: field.default for field in fields(Case)}
_STATUSES = {status.value: status for status in CaseStatus}


def _read_cases(value: Any) -> tuple[Case, ...]:
    try:
        return _cases_by_column(_array(value))
    except (KeyError, TypeError, ValueError):
        # Something is unusual. One case at a time is slower, but says what, and where.
        cases: tuple[Case, ...] = _list_of(_read_case)(value)
        return cases


def _cases_by_column(rows: list[Any]) -> tuple[Case, ...]:
    """A report may read a million cases, so this runs no Python for each: not even `Case.__init__`."""
    stated = set(chain.from_iterable(rows)) | {"name", "status"}
    cases = tuple(map(object.__new__, repeat(Case, len(rows))))
    for key, default in _CASE_DEFAULTS.items():
        column = _column(rows, key, default) if key in stated else repeat(default)
        deque(map(getattr(Case, key).__set__, cases, column), maxlen=0)
    return cases


def _column(rows: list[Any], key: str, default: object) -> list[Any]:
    column: list[Any] = list(map(dict.get, rows, repeat(key), repeat(default)))
    if key == "status":
        return list(map(_STATUSES.__getitem__, column))
    if not set(map(type, column)) <= {str if key == "name" else type(default)}:
        raise TypeError(key)
    if key == "seconds" and not (min(column) >= 0 and sum(column) <= _MOST_SECONDS):
        raise ValueError(key)
    return column


_counts = _table_of(int, _count)
_texts = _table_of(str, _text)
_read_evidence = _shape(
    Evidence,
    {
        "axis": _text,
        "verdict": _one_of(Verdict),
        "reason": _text,
        "summary": _text,
        "witnesses": _counts,
        "counts": _counts,
        "facts": _texts,
        "cases": _read_cases,
        "covered": _list_of(_text),
        "uncovered": _list_of(_text),
        "required": _list_of(_text),
    },
)
_read_fingerprint = _shape(
    Fingerprint,
    {"keys": _text, "inputs": _text, "ignored": lambda value: None if value is None else _text(value)},
)
_read_record = _shape(
    Record,
    {
        "id": _text,
        "slug": _text,
        "suite": _text,
        "axes": _texts,
        "verdict": _one_of(Verdict),
        "reason": _text,
        "fingerprint": _read_fingerprint,
        "started": _text,
        "seconds": _seconds,
        "cases": _read_cases,
        "evidence": _list_of(_read_evidence),
        "facts": _texts,
        "log_tail": _text,
    },
)
