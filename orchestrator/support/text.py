"""Read users' text files, make other programs' text safe to show, and word lists for messages."""

from __future__ import annotations

import io
import math
import re
import sys
from collections.abc import Sequence

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
#: Python uses this range for the bytes of a name or a log that were not UTF-8.
_ESCAPED_BYTES = range(0xDC80, 0xDD00)
_LEADING_COLONS = re.compile(r"^([^\S\n]*:):", re.MULTILINE)


def encoding_of(saved: bytes) -> str:
    """Return the Unicode encoding in which some text was saved, which its first bytes tell."""
    # This is imported late, since it is slow to import and most commands read no such file.
    from requests.utils import guess_json_utf

    return guess_json_utf(saved) or "utf-8"


def text_of(saved: bytes) -> str:
    """Return the text of a user's file, without its byte-order mark and with Unix line ends."""
    return io.TextIOWrapper(io.BytesIO(saved), encoding_of(saved), "replace").read()


def percent(share: float) -> str:
    """Format a fraction as a percentage, which is 100% only if all ran, and 0% only if nothing did."""
    return f"{max(math.floor(share * 100 + 1e-9), share > 0)}%"


def listed(words: Sequence[str], conjunction: str = "and", *, most: int | None = None) -> str:
    """Join words as a sentence does: `a, b and c`.

    A longer list is cut after `most` words: `a, b and 5 more`. A single extra word is shown, since
    `1 more` would take as much room.
    """
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def visible(text: str) -> str:
    """Spell out control characters, lone surrogates and all else that XML forbids. Keep newlines and tabs."""
    return text if text.isprintable() else _UNPRINTABLE.sub(_spell, text)


def _spell(found: re.Match[str]) -> str:
    code = ord(found[0])
    if code in _ESCAPED_BYTES:
        code &= 0xFF
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"


def inert(text: str) -> str:
    """Do what `visible` does, and also disarm commands to a CI's console. JSON text keeps its meaning.

    GitHub's runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it.
    """
    return without_commands(visible(text))


def without_commands(text: str) -> str:
    """Escape the sequences that GitHub's runner would obey as commands, and change nothing else."""
    return _LEADING_COLONS.sub(r"\1\\u003a", text).replace("##[", r"##\u005b")


def tolerate_any_character() -> None:
    """Have stdout escape the characters that the locale cannot encode, since a log may hold any of them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
