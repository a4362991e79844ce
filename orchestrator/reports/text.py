"""Other programs' text, made safe to show."""

from __future__ import annotations

import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
#: Where Python keeps the bytes of a name or a log that were not UTF-8.
_ESCAPED_BYTES = range(0xDC80, 0xDD00)


def visible(text: str) -> str:
    """Spell out control characters, lone surrogates and all that XML forbids. Newlines and tabs stay."""
    return text if text.isprintable() else _UNPRINTABLE.sub(_spell, text)


def _spell(found: re.Match[str]) -> str:
    code = ord(found[0])
    if code in _ESCAPED_BYTES:
        code &= 0xFF
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"
