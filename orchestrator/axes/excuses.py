"""Match the entries of `checks` that excuse a function or a shader."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from orchestrator.model.checks import CheckEntry
from orchestrator.support.names import name_matcher


def is_excused(check: str, spellings: Sequence[str], entries: Iterable[CheckEntry]) -> bool:
    """Say whether an entry turns a check off in the function or shader that has these names."""
    for entry in entries:
        if entry.name == check and entry.scope and any(map(name_matcher(entry.scope), spellings)):
            return True
    return False
