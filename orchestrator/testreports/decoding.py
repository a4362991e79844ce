"""Turn the bytes of an XML report, as real drivers write them, into text that a strict parser accepts."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

CHUNK_BYTES = 1 << 20

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_SIGNATURES = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"<\0", "utf-16-le"),
    (b"\0<", "utf-16-be"),
)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)["']""")
_PROLOGUE = re.compile(r"\A[\ufeff\s]*(?:<\?xml\s[^>]*\?>)?")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,10}));")
_LONGEST_REFERENCE = len("&#0123456789;")


def xml_text(file: BinaryIO) -> Iterator[str]:
    """Yield the text in pieces, line for line, with what XML forbids spelled out as in `\\x1b`."""
    data = file.read(CHUNK_BYTES)
    decoder = codecs.getincrementaldecoder(encoding_of(data))("backslashreplace")
    # The XML declaration is removed, since the text is decoded now and a parser refuses blank lines before
    # it.
    text = _PROLOGUE.sub(lambda found: "\n" * found[0].count("\n"), decoder.decode(data))
    while data := file.read(CHUNK_BYTES):
        # A character reference may straddle two pieces.
        cut = text.rfind("&", -_LONGEST_REFERENCE)
        cut = len(text) if cut < 0 else cut
        yield _legal(text[:cut])
        text = text[cut:] + decoder.decode(data)
    yield _legal(text + decoder.decode(b"", final=True))


def encoding_of(start: bytes) -> str:
    for signature, encoding in _SIGNATURES:
        if start.startswith(signature):
            return encoding
    if declared := _DECLARED.match(start):
        name = declared[1].decode()
        try:
            # A declaration that could be read as ASCII is not in UTF-16, whatever it claims.
            if b"<?xml".decode(name) == "<?xml" and codecs.lookup(name).name != "ascii":
                b"\xff".decode(name, "backslashreplace")
                return name
        except (LookupError, UnicodeError):
            pass
    return "utf-8"


def _legal(text: str) -> str:
    return _REFERENCE.sub(_legal_reference, _FORBIDDEN.sub(lambda found: _spelled(ord(found[0])), text))


def _legal_reference(found: re.Match[str]) -> str:
    code = int(found[1], 16) if found[1] else int(found[2])
    return _spelled(code) if code > 0x10FFFF or _FORBIDDEN.match(chr(code)) else found[0]


def _spelled(code: int) -> str:
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"
