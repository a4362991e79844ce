"""Parse the kinds of value that keys of `matrix.toml` take. Each parser comes with its JSON Schema."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Generic, TypeVar

from orchestrator.errors import UsageError, suggest

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DURATION = re.compile(r"(?:\d+(?:\.\d+)?\s*[hms]\s*)+")
_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d+)?) ?(?:([MG])(?:i?B)?)?\s*", re.IGNORECASE)
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_LONGEST_DURATION = 365 * 24 * 3600
_MOST_CORES = 8192

Schema = Mapping[str, Any]
_Parsed = TypeVar("_Parsed", covariant=True)


@dataclass(frozen=True)
class Parser(Generic[_Parsed]):
    """A parser checks a TOML value.

    Its schema allows every value that the parser accepts, but may also allow some that the parser refuses.
    """

    parse: Callable[[object], _Parsed]
    schema: Schema

    def __call__(self, value: object) -> _Parsed:
        return self.parse(value)


def takes(schema: Schema) -> Callable[[Callable[[object], _Parsed]], Parser[_Parsed]]:
    return lambda parse: Parser(parse, schema)


def matching(pattern: re.Pattern[str]) -> Schema:
    """Return the schema of strings that match. The pattern must be ASCII, and mean the same in JavaScript."""
    return {"type": "string", "pattern": f"^(?:{pattern.pattern})$"}


def one_or_many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


class ItemError(UsageError):
    """One item of a list or a table is wrong.

    The error names it, so that the item's own line can be shown.
    """

    def __init__(self, item: object, cause: str, hint: str) -> None:
        super().__init__(cause, hint)
        self.item = str(item)


def describe(value: object) -> str:
    """Describe a TOML value for an error message."""
    match value:
        case bool():
            return str(value).lower()
        case str():
            return f"the string {value!r}"
        case int() | float():
            return f"the number {value}"
        case list():
            return "a list"
        case dict():
            return "a table"
    return f"the date or time {value}"


def wrong_type(value: object, expected: str, hint: str) -> UsageError:
    return UsageError(f"expected {expected}, found {describe(value)}", hint)


@takes({"type": "string", "pattern": r"\S"})
def text(value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "a string", "write one string, in quotes")
    if not value.strip():
        raise UsageError("the string is empty", "give a value, or leave the key out")
    if "\0" in value:
        raise UsageError("the string holds a NUL character", "remove the \\u0000")
    return value


@takes(one_or_many(text.schema))
def texts(value: object) -> tuple[str, ...]:
    """Parse a list of strings, or a single string."""
    if isinstance(value, str):
        return (text(value),)
    if not isinstance(value, list):
        raise wrong_type(value, "a string or a list of strings", 'write it as ["a", "b"]')
    for item in value:
        try:
            text(item)
        except UsageError as error:
            raise ItemError(item, error.cause, error.hint) from None
    return tuple(value)


@takes(texts.schema)
def unit_globs(value: object) -> tuple[str, ...]:
    found = texts(value)
    if found and all(glob.startswith("!") for glob in found):
        raise UsageError("every glob excludes, so no kernel is asked for", 'put "*" before them')
    return found


@takes({"type": "boolean"})
def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(value, "true or false", "write true or false, without quotes")
    return value


def whole_number(least: int) -> Parser[int]:
    @takes({"type": "integer", "minimum": least})
    def parse(value: object) -> int:
        if not isinstance(value, int) or isinstance(value, bool) or value < least:
            raise wrong_type(
                value,
                f"a whole number from {least} up",
                f"write a number such as {least + 1}, without quotes",
            )
        return value

    return parse


def one_of(*choices: str) -> Parser[str]:
    # Editors offer completions from the enum. The pattern allows any case, for which JSON Schema has no flag.
    any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(choices))

    @takes({"anyOf": [{"enum": list(choices)}, {"type": "string", "pattern": rf"^\s*(?:{any_case})\s*$"}]})
    def parse(value: object) -> str:
        word = text(value).strip().lower()
        if word not in choices:
            raise UsageError(f"unknown value {value!r}", suggest(word, choices))
        return word

    return parse


@takes({"type": "object"})
def table(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise wrong_type(value, "a table", 'write it as { key = "value" }, or under a [header] of its own')
    return value


@takes({"type": ["string", "number"], "pattern": r"^\d", "exclusiveMinimum": 0, "examples": ["90s", "20m"]})
def duration(value: object) -> float:
    """Parse `90`, `"90s"`, `"20m"` or `"1h30m"` into seconds."""
    seconds = math.nan
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and value.isdecimal():
        seconds = float(value)
    elif isinstance(value, str) and _DURATION.fullmatch(value):
        seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)\s*([hms])", value))
    if not 0 < seconds <= _LONGEST_DURATION:
        raise wrong_type(
            value, "a time above 0 and up to a year", 'write "90s", "20m", "2h" or a number of seconds'
        )
    return float(seconds)


@takes({"type": ["string", "integer"], "pattern": r"^\s*\d", "minimum": 1, "examples": ["512M", "4G"]})
def mebibytes(value: object) -> int:
    """Parse `"512M"`, `"4G"`, `"1.5GiB"` or a plain number of MiB into MiB."""
    if isinstance(value, int) and not isinstance(value, bool) and value > 0:
        return value
    if isinstance(value, str) and (size := _SIZE.fullmatch(value)) and float(size[1]) > 0:
        return math.ceil(float(size[1]) * (1024 if size[2] in ("G", "g") else 1))
    raise wrong_type(value, "an amount of memory", 'write "512M" or "4G"')


@takes({"type": "number", "minimum": 0.01, "maximum": _MOST_CORES})
def cores(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0.01 <= value <= _MOST_CORES:
        raise wrong_type(
            value, f"a number of cores, from 0.01 to {_MOST_CORES}", "write 2 or 0.5, without quotes"
        )
    return float(value)


@takes(texts.schema)
def globs(value: object) -> tuple[str, ...]:
    """Parse globs, which must stay inside the workspace."""
    found = texts(value)
    for glob in found:
        path = PurePosixPath(glob.removeprefix("!"))
        if path.is_absolute() or ".." in path.parts:
            hint = "give a path below the folder of matrix.toml, with no leading / and no .."
            raise ItemError(glob, f"{glob!r} is outside the workspace", hint)
    return found


@takes(one_or_many(matching(_VARIABLE)))
def variable_names(value: object) -> tuple[str, ...]:
    return tuple(_variable_name(name) for name in texts(value))


@takes(
    {
        "type": "object",
        "propertyNames": matching(_VARIABLE),
        "additionalProperties": {"type": ["string", "integer"]},
    }
)
def variables(value: object) -> dict[str, str]:
    return {_variable_name(name): _variable_value(name, item) for name, item in table(value).items()}


def _variable_name(name: str) -> str:
    if not _VARIABLE.fullmatch(name):
        raise ItemError(
            name,
            f"{name!r} is not a variable name",
            "use only letters, digits and _, and do not start with a digit",
        )
    return name


def _variable_value(name: str, value: object) -> str:
    # A float or a boolean would reach the command spelt otherwise than it was written.
    if isinstance(value, bool) or not isinstance(value, str | int) or "\0" in str(value):
        raise ItemError(name, f"{name} must be a string, found {describe(value)}", "put the value in quotes")
    return str(value)
