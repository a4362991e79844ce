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


class Secrets:
    def __init__(self, passed_env: Mapping[str, str]) -> None:
        lines = {line.strip() for value in passed_env.values() for line in value.splitlines()}
        plain = {line for line in lines if len(line) >= SHORTEST}
        # Longest first, so that a value that holds another is masked whole.
        self._texts = sorted(plain | set(map(_as_xml, plain)), key=len, reverse=True)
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
        return self._masked(data[:cut])

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return self._masked(held)

    def mask_file(self, path: Path) -> None:
        if self:
            path.write_bytes(self._masked(path.read_bytes()))

    def mask_in(self, value: T) -> T:
        """In every text of a dataclass, at any depth."""
        masked: T = self._mask_any(value) if self else value
        return masked

    def _mask_any(self, value: Any) -> Any:
        if type(value) is str:
            for text in self._texts:
                value = value.replace(text, MASK)
            return value
        if isinstance(value, tuple):
            return tuple(map(self._mask_any, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self._mask_any(getattr(value, f.name)) for f in fields(value)})
        return value

    def _masked(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK.encode(), data) if self else data


def _as_xml(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
