"""Read the key `checks`, whose names the axes declare."""

from __future__ import annotations

import re
from collections.abc import Mapping

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import HasChecks
from orchestrator.errors import suggest
from orchestrator.model.checks import EVERY_CHECK, CheckEntry
from orchestrator.support import values
from orchestrator.support.lazy import LazyMapping
from orchestrator.support.values import ItemError

_ENTRY = re.compile(r"\s*(!?)\s*([\w*-]+)(?:\s+in\s+(\S.*?))?\s*")


def _axes_by_check() -> dict[str, str]:
    owners = {}
    for axis in BUILT_IN.values():
        if isinstance(axis, HasChecks):
            for check in axis.checks:
                owners[check.name] = axis.name
    return owners


AXIS_OF_CHECK: Mapping[str, str] = LazyMapping(_axes_by_check)


@values.takes(values.one_or_many(values.matching(_ENTRY)))
def parse(value: object) -> tuple[CheckEntry, ...]:
    return tuple(map(_read, values.texts(value)))


def _read(text: str) -> CheckEntry:
    match = _ENTRY.fullmatch(text)
    if not match:
        hint = 'write each entry as a string of its own: "NAME", "*", "!NAME" or "!NAME in FUNCTION"'
        raise ItemError(text, f"cannot read the entry {text!r}", hint)
    sign, name, scope = match.groups()
    entry = CheckEntry(name=name.lower(), turns_off=bool(sign), scope=scope or "")
    if entry.name == EVERY_CHECK and (entry.turns_off or entry.scope):
        hint = f"name each check to turn off, from {', '.join(AXIS_OF_CHECK)}"
        raise ItemError(text, f'"{EVERY_CHECK}" can only turn every check on', hint)
    if entry.name != EVERY_CHECK and entry.name not in AXIS_OF_CHECK:
        raise ItemError(text, f"unknown check {name!r}", suggest(name, AXIS_OF_CHECK))
    if entry.scope and not entry.turns_off:
        hint = f'write "{entry.name}" to turn it on, or "!{entry}" to excuse that function or shader'
        raise ItemError(text, "a check cannot be turned on for only some functions or shaders", hint)
    return entry
