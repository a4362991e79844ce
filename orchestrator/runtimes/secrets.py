"""Keep the values of `pass_env` out of what is stored."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MASK = "***"
#: Masking `1` or `true` would leave no log readable, and hide nothing.
SHORTEST = 6
#: What stands for the middle of a long message of a test case. The cut may go through a value.
_CUT = re.compile(r"(\n\[\d+ characters left out\]\n)")
_QUOTES_IN_XML = (('"', "'"), ("&quot;", "'"), ("&quot;", "&apos;"), ("&#34;", "&#39;"))
_CHUNK_BYTES = 1 << 20


class Secrets:
    def __init__(self, passed_env: Mapping[str, str]) -> None:
        lines = {line.strip() for value in passed_env.values() for line in value.splitlines()}
        plain = {line for line in lines if len(line) >= SHORTEST}
        escaped = {_as_xml(text, *quotes) for text in plain for quotes in _QUOTES_IN_XML}
        # Longest first, so that a value that holds another is masked whole.
        self._texts = sorted(plain | escaped, key=lambda text: len(os.fsencode(text)), reverse=True)
        self._values = [os.fsencode(text) for text in self._texts]
        self._pattern = re.compile(b"|".join(map(re.escape, self._values)))
        self._held = b""

    def __bool__(self) -> bool:
        return bool(self._texts)

    def stream(self, output: bytes) -> bytes:
        """The next piece of a stream. What may be the start of a value is held back, until `rest`."""
        if not self:
            return output
        data = self._held + output
        cut = max(len(data) - len(self._values[0]) + 1, data.rfind(b"\n") + 1, 0)
        for found in self._pattern.finditer(data, max(0, cut - len(self._values[0]))):
            if found.start() < cut < found.end():
                cut = found.start()
        self._held = data[cut:]
        return self.masked(data[:cut])

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return self.masked(held)

    def masked(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK.encode(), data) if self else data

    def mask_file(self, path: Path) -> None:
        """In place and in pieces, since a report may be large. The mask is shorter than any value."""
        with path.open("rb") as source, path.open("r+b") as target:
            while chunk := source.read(_CHUNK_BYTES):
                target.write(self.stream(chunk))
            target.write(self.rest())
            target.truncate()

    def mask_in(self, value: T) -> T:
        """In every text of a dataclass, at any depth."""
        masked: T = self._mask_any(value) if self else value
        return masked

    def _mask_any(self, value: Any) -> Any:
        if type(value) is str:
            for text in self._texts:
                value = value.replace(text, MASK)
            return self._mask_at_cuts(value)
        if isinstance(value, Mapping):
            return {key: self._mask_any(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(map(self._mask_any, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self._mask_any(getattr(value, f.name)) for f in fields(value)})
        return value

    def _mask_at_cuts(self, text: str) -> str:
        parts = _CUT.split(text)
        for cut in range(1, len(parts), 2):
            for value in self._texts:
                for size in range(len(value) - 1, SHORTEST - 1, -1):
                    if parts[cut - 1].endswith(value[:size]):
                        parts[cut - 1] = parts[cut - 1][:-size] + MASK
                    if parts[cut + 1].startswith(value[-size:]):
                        parts[cut + 1] = MASK + parts[cut + 1][size:]
        return "".join(parts)


def _as_xml(text: str, double: str, single: str) -> str:
    return text.translate(str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': double, "'": single}))
