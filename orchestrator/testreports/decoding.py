"""Turn the bytes of an XML report, as real drivers write them, into text that a strict parser accepts."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO
from xml.parsers import expat

from orchestrator.support.text import encoding_of

CHUNK_BYTES = 1 << 20

_PROLOGUE = re.compile(r"\A[\ufeff\s]*(?:<\?xml\s[^>]*\?>)?")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,10}));")
_LONGEST_REFERENCE = len("&#0123456789;")


def xml_text(file: BinaryIO) -> Iterator[str]:
    """Yield the text in pieces, line for line, with what XML forbids spelled out as in `\\x1b`."""
    data = file.read(CHUNK_BYTES)
    encoding = encoding_of(data)
    if encoding == "utf-8":
        encoding = _declared_encoding(data) or encoding
    decoder = codecs.getincrementaldecoder(encoding)("backslashreplace")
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


def _declared_encoding(start: bytes) -> str | None:
    """Return the encoding that the XML declaration names, if the file can really be in it."""
    names: list[str | None] = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda version, encoding, standalone: names.append(encoding)
    with suppress(expat.ExpatError, LookupError, ValueError):
        parser.Parse(start.lstrip().partition(b">")[0] + b">")
    with suppress(LookupError, UnicodeError):
        # Drivers write UTF-8 under a declaration of UTF-16 or of ASCII.
        name = codecs.lookup(names[0] or "utf-8").name
        if name != "ascii" and b"<\xff".decode(name, "backslashreplace").startswith("<"):
            return name
    return None


def _legal(text: str) -> str:
    return _REFERENCE.sub(_legal_reference, _FORBIDDEN.sub(lambda found: _spelled(ord(found[0])), text))


def _legal_reference(found: re.Match[str]) -> str:
    code = int(found[1], 16) if found[1] else int(found[2])
    return _spelled(code) if code > 0x10FFFF or _FORBIDDEN.match(chr(code)) else found[0]


def _spelled(code: int) -> str:
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"
