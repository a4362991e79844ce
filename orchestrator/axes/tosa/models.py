"""Split files into the models that they hold."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.support.text import text_of

_SPLIT = re.compile(rb"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_ONLY_COMMENTS = re.compile(rb"(?:\s|//[^\n]*+)*+")
# A function in its usual form, with a quoted or a bare name, or in generic form. Comments do not match.
_FUNCTION = re.compile(
    rb'^[^/\n]{0,200}?(?:\bfunc\.func +(?:\w+ +)?@(?:"([^"\n]+)"|([\w$.-]+))'
    rb'|"func\.func".*\bsym_name = "([^"\n]+)")',
    re.MULTILINE,
)
_BYTECODE = b"ML\xefR"


@dataclass(frozen=True, eq=False)
class Model:
    """A model is a whole file, or one chunk of a file that is split by `// -----` lines."""

    file: str
    content: bytes
    first_line: int = 1
    #: The chunk's number, counting from 1, or 0 if the file has only one.
    chunk: int = 0

    @property
    def label(self) -> str:
        """Return the model's name as `rejects` spells it."""
        return f"{self.file}#{self.chunk}" if self.chunk else self.file

    @property
    def name(self) -> str:
        """Return the model's name for people. A chunk's number alone would be hard to find in a long file."""
        if not self.chunk:
            return self.file
        if not self.functions:
            return f"{self.label} (line {self.first_line})"
        function, line = self.functions[0]
        return f"{self.label} (@{function}, line {line})"

    @cached_property
    def functions(self) -> list[tuple[str, int]]:
        """Return the name and the line of each function of a text model."""
        functions, line, position = [], self.first_line, 0
        for found in _FUNCTION.finditer(self.content) if self.is_text else ():
            line += self.content.count(b"\n", position, found.start())
            position = found.start()
            functions.append((next(filter(None, found.groups())).decode(errors="replace"), line))
        return functions

    @cached_property
    def digest(self) -> bytes:
        # The same bytes are read as a flatbuffer or as text, depending on the file's suffix.
        return hashlib.sha256(self.content).digest() + bytes([self.is_flatbuffer])

    def function_at(self, line: int | None) -> str | None:
        return next((name for name, start in reversed(self.functions) if line and start <= line), None)

    def place(self, line: int | None) -> str:
        return f"{self.file}:{line}" if line else self.name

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
    text = text_of(whole.content).encode()
    # The tool treats `expected-error` comments as test directives, and may then print an error and exit 0.
    text = re.sub(rb"expected-(?=error|warning|note|remark)", b"expected ", text)
    chunks, line = [], 1
    for chunk in _SPLIT.split(text):
        if not _ONLY_COMMENTS.fullmatch(chunk):
            chunks.append((chunk, line))
        line += chunk.count(b"\n")
    if len(chunks) < 2:
        return [Model(name, *(chunks[0] if chunks else (b"", 1)))]
    return [Model(name, chunk, line, number) for number, (chunk, line) in enumerate(chunks, start=1)]
