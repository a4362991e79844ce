"""Write records as JSON, and read them back. The format is public: see docs/results.md."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, Field, fields, is_dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from orchestrator.model import Case, Evidence, Fingerprint, Record

FORMAT = 1
#: This begins the reason of a cell that has started and has no verdict yet.
UNFINISHED = "did not finish"
_MOST_SECONDS = 1e12
#: Every release writes these keys. Their fields have defaults, but a record that lacks one is not whole.
_RECORD_KEYS = ("reason", "seconds", "cases", "evidence", "facts", "log_tail")
_EVIDENCE_KEYS = (
    *("reason", "summary", "witnesses", "counts", "facts", "cases"),
    *("covered", "uncovered", "required"),
)
#: Any other field is left out while it has its default, so a record holds only the additions that it uses.
_ALWAYS_WRITTEN = {Record: _RECORD_KEYS, Evidence: _EVIDENCE_KEYS, Fingerprint: ("ignored",)}
_OPTIONAL_CASE_KEYS = tuple(field.name for field in fields(Case) if field.name not in ("name", "status"))


class DamagedRecord(Exception):
    """The record cannot be read completely, so it proves nothing."""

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
    """Read a record. Raise `DamagedRecord` if it is damaged, or `FileNotFoundError` if there is none."""
    try:
        data = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise
    except OSError as error:
        raise DamagedRecord(path, f"it cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise DamagedRecord(path, f"it is not JSON: {error}") from error
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise DamagedRecord(path, "it is not a record, because it states no format")
    if version > FORMAT:
        raise DamagedRecord(path, f"format {version} is newer than {FORMAT}; upgrade proofmatrix to read it")
    try:
        return _read_record(data)
    except ValueError as error:
        raise DamagedRecord(path, str(error)) from None


def _plain(value: Any) -> dict[str, Any]:
    if isinstance(value, Case):
        # Most cases pass and say nothing, and there can be very many.
        stated = {name: item for name in _OPTIONAL_CASE_KEYS if (item := getattr(value, name))}
        return {"name": value.name, "status": value.status, **stated}
    if not is_dataclass(value):
        return dict(value)
    always = _ALWAYS_WRITTEN.get(type(value), ())
    items = ((field, getattr(value, field.name)) for field in fields(value))
    return {field.name: item for field, item in items if field.name in always or item != _default(field)}


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _read_record(data: dict[str, Any]) -> Record:
    """Convert parsed JSON to a record. Unknown keys are ignored, so that the format can gain new ones."""
    # Imported here, since listing a matrix reads no record.
    import msgspec

    # Older records have no `finished` key, and say this only in their reason.
    data.setdefault("finished", not str(data.get("reason")).startswith(UNFINISHED))
    # msgspec's own JSON reader would refuse the lone surrogates that stand for bytes which were not UTF-8.
    record = msgspec.convert(data, Record)
    _require(data, _RECORD_KEYS, "$")
    _require(data["fingerprint"], ("ignored",), "$.fingerprint")
    _check_seconds([record], "$")
    _check_seconds(record.cases, "$.cases[{}]")
    for index, evidence in enumerate(record.evidence):
        _require(data["evidence"][index], _EVIDENCE_KEYS, f"$.evidence[{index}]")
        _check_seconds(evidence.cases, f"$.evidence[{index}].cases[{{}}]")
    return record


def _require(stored: dict[str, Any], keys: Iterable[str], place: str) -> None:
    for key in keys:
        if key not in stored:
            raise ValueError(f"Object missing required field `{key}` - at `{place}`")


def _check_seconds(timed: Sequence[Case | Record], place: str) -> None:
    seconds = list(map(attrgetter("seconds"), timed))
    # A report may read a million cases, so they are looked at one by one only if something is wrong.
    if min(seconds, default=0) >= 0 and sum(seconds) <= _MOST_SECONDS:
        return
    for index, value in enumerate(seconds):
        if not 0 <= value <= _MOST_SECONDS:
            raise ValueError(f"Expected a number of seconds - at `{place.format(index)}.seconds`")
