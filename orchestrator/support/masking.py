"""Let code that quotes or cuts a text mask it first. Afterwards a secret could no longer be recognised."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_mask: ContextVar[Callable[[str], str]] = ContextVar("mask", default=str)


def masked(text: str) -> str:
    """Return the text without the secrets of the cell that this thread is judging."""
    return _mask.get()(text)


@contextmanager
def masking_with(mask: Callable[[str], str]) -> Iterator[None]:
    token = _mask.set(mask)
    try:
        yield
    finally:
        _mask.reset(token)
