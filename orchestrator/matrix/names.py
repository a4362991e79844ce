"""Make the names of a cell: its id, its folder, and its session in nox."""

from __future__ import annotations

import ast
import hashlib
import re
import warnings
from collections.abc import Sequence
from functools import cache

from orchestrator.errors import UsageError

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*")
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = re.compile(r"0|[1-9][0-9]*")
# File systems allow 255 bytes, and lock files add to the name.
_LONGEST_SLUG = 160


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be used in a selector",
            "use only letters, digits and the characters _ - + . in a name",
        )


def cell_id(suite: str, values: Sequence[str]) -> str:
    return f"{suite}({', '.join(values)})" if values else suite


def slug(suite: str, values: Sequence[str]) -> str:
    """Return a name that is safe for a folder and for a CI artifact."""
    whole = "-".join([suite, *map(_safe, values)])
    encoded = whole.encode()
    if len(encoded) <= _LONGEST_SLUG:
        return whole
    return (
        f"{encoded[: _LONGEST_SLUG - 13].decode(errors='ignore')}-{hashlib.sha256(encoded).hexdigest()[:12]}"
    )


@cache
def _safe(value: str) -> str:
    return re.sub(r"[^\w.+-]|\.$", "_", value)


def variable(axis: str) -> str:
    """Return the name of the environment variable that carries an axis's value to commands."""
    return "MATRIX_" + re.sub(r"\W", "_", axis).upper()


def as_nox_reads(value: str) -> str:
    """Return a key that is equal for two values that nox cannot tell apart.

    nox compares syntax trees, so to it 1.1 is the same as 1.10.
    """
    if _PLAIN.fullmatch(value):
        return f"Name({value})"
    if _NUMBER.fullmatch(value):
        return f"Number({value})"
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(f"f({value})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return value
    match call:
        case ast.Call(args=[ast.Name(id=name)], keywords=[]):
            return f"Name({name})"
        case ast.Call(args=[ast.Constant(value=int(number))], keywords=[]):
            return f"Number({number})"
    return ast.dump(call)
