"""Provide a mapping that is filled only when it is needed, for tables whose sources are slow to import."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TypeVar

T = TypeVar("T")


class LazyMapping(Mapping[str, T]):
    def __init__(self, load: Callable[[], Mapping[str, T]], known: Mapping[str, T] | None = None) -> None:
        """`known` is a part of what `load` returns. Looking up one of its keys loads nothing."""
        self._load, self._known = cache(load), known or {}

    def __getitem__(self, key: str) -> T:
        return self._known[key] if key in self._known else self._load()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())
