"""Keep the values of `pass_env` and the credentials of proxies out of what is stored."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.runtimes.network import proxy_credentials

T = TypeVar("T")

MASK = "***"
#: Masking `1` or `true` would leave no log readable, and hide nothing.
SHORTEST = 6
#: This matches the marker that replaces the middle of a long message. The cut may go through a secret value.
_CUT = re.compile(r"(\n\[\d+ characters left out\]\n)")
_QUOTES_IN_XML = (('"', "'"), ("&quot;", "'"), ("&quot;", "&apos;"), ("&#34;", "&#39;"))
_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 8000


class Secrets:
    def __init__(self, passed_env: Mapping[str, str]) -> None:
        values = [*passed_env.values(), *proxy_credentials()]
        plain = {line for value in values for line in _maskable_lines(value)}
        # Values are quoted twice, since a failed assertion may show the repr of a JSON text.
        quoted = plain | {form for text in plain for form in _quoted_forms(text)}
        quoted |= {form for text in quoted for form in _quoted_forms(text)}
        escaped = {_as_xml(text, *quotes) for text in quoted for quotes in _QUOTES_IN_XML}
        # The longest value comes first, so that a value that contains another is masked whole.
        self._texts = sorted(quoted | escaped, key=lambda text: len(os.fsencode(text)), reverse=True)
        self._values = [os.fsencode(text) for text in self._texts]
        self._pattern = re.compile(b"|".join(map(re.escape, self._values)))
        self._held = b""

    def __bool__(self) -> bool:
        return bool(self._texts)

    def stream(self, output: bytes) -> bytes:
        """Mask the next piece of a stream. What may be the start of a value is held back until `rest`."""
        return self.masked(self._ready(output)) if self else output

    def rest(self) -> bytes:
        return self.masked(self._take_held())

    def masked(self, data: bytes, *, keeps_length: bool = False) -> bytes:
        if not self:
            return data
        return self._pattern.sub(lambda found: b"*" * len(found[0]) if keeps_length else MASK.encode(), data)

    def masked_text(self, text: str) -> str:
        for value in self._texts:
            text = text.replace(value, MASK)
        return self._mask_at_cuts(text)

    def copy_masked(self, source: Path, destination: Path) -> None:
        """Copy a file in pieces, since it may be large. A binary file keeps its length and offsets."""
        keeps_length = is_binary(source)
        destination.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb") as original, destination.open("wb") as target:
            while chunk := original.read(_CHUNK_BYTES):
                target.write(self.masked(self._ready(chunk), keeps_length=keeps_length))
            target.write(self.masked(self._take_held(), keeps_length=keeps_length))

    def _ready(self, output: bytes) -> bytes:
        data = self._held + output
        cut = max(len(data) - len(self._values[0]) + 1, data.rfind(b"\n") + 1, 0)
        for found in self._pattern.finditer(data, max(0, cut - len(self._values[0]))):
            if found.start() < cut < found.end():
                cut = found.start()
        self._held = data[cut:]
        return data[:cut]

    def _take_held(self) -> bytes:
        held, self._held = self._held, b""
        return held

    def mask_in(self, value: T) -> T:
        """Return a copy of a dataclass or a mapping in which every text is masked, at any depth."""
        masked: T = self._mask_any(value) if self else value
        return masked

    def _mask_any(self, value: Any) -> Any:
        if type(value) is str:
            return self.masked_text(value)
        if isinstance(value, Mapping):
            return {key: self._mask_any(item) for key, item in value.items()}
        if type(value) in (tuple, list):
            return type(value)(map(self._mask_any, value))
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


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(_SAMPLE_BYTES)


def too_short_to_mask(value: str) -> bool:
    return bool(value.strip()) and not _maskable_lines(value)


def _maskable_lines(value: str) -> list[str]:
    return [line for line in map(str.strip, value.splitlines()) if len(line) >= SHORTEST]


def _quoted_forms(text: str) -> set[str]:
    """Return the text as it stands between the quotes of a JSON, Python or shell string."""
    as_json = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    # PHP also escapes slashes, and Go the characters of HTML.
    dialects = {form.replace("/", "\\/") for form in as_json}
    dialects |= {form.translate({ord(c): f"\\u{ord(c):04x}" for c in "<>&"}) for form in as_json}
    # Python chooses its quotes by the whole string, and a leading " makes it choose ' and escape that.
    quoted = '"' + text
    as_python = {repr(quoted)[2:-1], ascii(quoted)[2:-1], repr(os.fsencode(quoted))[3:-1]}
    as_python |= {form.replace("\\'", "'") for form in as_python}
    # A trace of `set -x` shows the first form, and `shlex` writes the second.
    as_shell = {text.replace("'", "'\\''"), text.replace("'", "'\"'\"'")}
    return as_json | dialects | as_python | as_shell


def _as_xml(text: str, double: str, single: str) -> str:
    return text.translate(str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': double, "'": single}))
