"""Write lists in the way that a sentence holds them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def listed(words: Sequence[str], conjunction: str = "and", *, most: int | None = None) -> str:
    """Return `a, b and c`, or `a, b and 5 more` where there are more than `most` words."""
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def counted(counts: Iterable[tuple[str, int]]) -> str:
    """Return `TDPBUSD 64, TILELOADD 80`."""
    return ", ".join(f"{name} {count}" for name, count in counts)
