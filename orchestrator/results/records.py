"""Write records as JSON, and read them back. The format is public: see README.md in this folder."""

from __future__ import annotations

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from orchestrator.model import Case, Record
from orchestrator.units import Unit

FORMAT = 2
#: This begins the reason of a cell that has started and has no verdict yet.
UNFINISHED = "did not finish"
#: There can be very many cases and units, so their fields are left out while they have these defaults.
_LEFT_OUT: dict[type, dict[str, object]] = {
    Case: {field.name: field.default for field in fields(Case)},
    Unit: {field.name: field.default for field in fields(Unit)} | {"counts": {}},
}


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
    # Imported here, since it loads msgspec, and listing a matrix reads no record.
    from orchestrator.results import stored

    try:
        if version == 1:
            # The first records have no `finished` key, and say this only in their reason.
            data.setdefault("finished", not str(data.get("reason")).startswith(UNFINISHED))
            return stored.record_of_format_1(data)
        return stored.record_of(data)
    except ValueError as error:
        raise DamagedRecord(path, str(error)) from None


def _plain(value: Any) -> dict[str, Any]:
    """Turn one object into JSON. msgspec would write every default of a dataclass."""
    if left_out := _LEFT_OUT.get(type(value)):
        return {name: item for name, empty in left_out.items() if (item := getattr(value, name)) != empty}
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value)
