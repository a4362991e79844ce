"""Mask secrets in the texts of the emulators' files, and not in their counts, which may equal one."""

from __future__ import annotations

import re
from collections.abc import Callable

from orchestrator.axes.tier.emulators import code_rows

_NUMBER = re.compile(r"-?(?:0x)?[0-9a-f]+")


def masked_line(file: str, line: str, mask: Callable[[str], str]) -> str | None:
    """Return the line as it may be stored, or None if it holds no count."""
    if file == code_rows.FILE:
        return "\t".join(_masked_row(line.split("\t"), mask))
    words = line.split()
    is_count = file.startswith("mix") and not line.startswith("#") and len(words) == 2 and words[1].isdigit()
    return line if is_count else None


def _masked_row(row: list[str], mask: Callable[[str], str]) -> list[str]:
    kind, *fields = row
    if kind in ("format", "total", "site", "outlet", "end"):
        return row
    if kind in ("process", "test"):
        # What follows the id is text, even where it looks like a number.
        return row[:2] + [mask(field) for field in row[2:]]
    return [mask(kind), *(field if _NUMBER.fullmatch(field) else mask(field) for field in fields)]
