"""Files -> the models in them."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

_SPLIT = re.compile(rb"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_ONLY_COMMENTS = re.compile(rb"(?:\s|//[^\n]*+)*+")
_BYTECODE = b"ML\xefR"


@dataclass(frozen=True, eq=False)
class Model:
    """A file, or one chunk of a file that `// -----` splits."""

    file: str
    content: bytes
    first_line: int = 1
    #: From 1, where the file has several.
    chunk: int = 0

    @property
    def name(self) -> str:
        return f"{self.file}#{self.chunk}" if self.chunk else self.file

    @property
    def is_flatbuffer(self) -> bool:
        return self.content[4:8] == b"TOSA" and self.file.lower().endswith(".tosa")

    @property
    def is_text(self) -> bool:
        return not self.is_flatbuffer and not self.content.startswith(_BYTECODE)


def models_in(path: Path, name: str) -> list[Model]:
    whole = Model(name, path.read_bytes())
    if not whole.is_text:
        return [whole]
    text = whole.content.removeprefix(codecs.BOM_UTF8)
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16", errors="replace").encode()
    text = re.sub(rb"\r\n?", b"\n", text)
    # The tool reads these comments as orders, and may then print an error and still exit 0.
    text = re.sub(rb"expected-(?=error|warning|note|remark)", b"expected ", text)
    chunks, line = [], 1
    for chunk in _SPLIT.split(text):
        if not _ONLY_COMMENTS.fullmatch(chunk):
            chunks.append((chunk, line))
        line += chunk.count(b"\n")
    if len(chunks) < 2:
        return [Model(name, *(chunks[0] if chunks else (b"", 1)))]
    return [Model(name, chunk, line, number) for number, (chunk, line) in enumerate(chunks, start=1)]
