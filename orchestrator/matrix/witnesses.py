"""Read witnesses, and find the axis that each belongs to."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import NarrowsWitnesses
from orchestrator.errors import suggest
from orchestrator.model import Witness
from orchestrator.support import values
from orchestrator.support.values import ItemError

# The glob may hold spaces and angle brackets, as C++ names do, but it must not end in a mistyped comparison.
_WITNESS = re.compile(r"\s*([\w.-]+)(?:\s+in\s+(\S.*?))?\s*(?:>=\s*([0-9][0-9_]{0,30})|(==\s*0))?\s*")
_MISTYPED_COMPARISON = re.compile(r"(?:[<>=]=|\s[<>=]|[>=])\s*(?:-?[0-9][0-9a-z_.,]*)$|(?:^|\s)[<>=]=?$")


@dataclass(frozen=True)
class Written:
    """This is a witness as the user wrote it, before it is assigned to one of the suite's axes."""

    text: str
    name: str
    #: This maps each axis that knows the name to the witness in that axis's spelling.
    readings: Mapping[str, Witness]


@values.takes(values.one_or_many(values.matching(_WITNESS)))
def parse(value: object) -> tuple[Written, ...]:
    found: list[Written] = []
    for written in map(_read, values.texts(value)):
        for axis, witness in written.readings.items():
            if any(
                axis in other.readings and other.readings[axis].subject == witness.subject for other in found
            ):
                raise ItemError(written.text, f"{witness.subject} is named twice", "keep one of them")
        found.append(written)
    return tuple(found)


def refuse_unknown(witnesses: Sequence[Written], axes: Collection[str]) -> None:
    """Refuse a name that no axis knows, and suggest only the names of these axes."""
    for written in witnesses:
        if not written.readings:
            known = [name for axis in axes if axis in BUILT_IN for name in BUILT_IN[axis].witness_names()]
            otherwise = "remove the witness and run the cell; its result then lists the names of what ran"
            cause = f"unknown witness {written.name!r}"
            raise ItemError(written.text, cause, suggest(written.name, known, otherwise))


def by_axis(
    witnesses: Sequence[Written], over: Sequence[str], axes: Mapping[str, Sequence[str]]
) -> dict[str, tuple[Witness, ...]]:
    """Give each witness to one axis. `over` names the suite's axes, and `axes` has the matrix's values."""
    found: dict[str, tuple[Witness, ...]] = {}
    for written in witnesses:
        axis = _owner(written, over, axes)
        found[axis] = (*found.get(axis, ()), written.readings[axis])
    return found


def _owner(written: Written, over: Sequence[str], axes: Mapping[str, Sequence[str]]) -> str:
    """Return the axis that a witness belongs to.

    Two axes may know one name, as with Arm's BF16 and TOSA's bf16. An axis that the suite runs over is
    preferred, and after that the one that spells the name exactly as the user did.
    """

    def rank(name: str) -> tuple[bool, bool, bool]:
        axis, spelling = BUILT_IN[name], written.readings[name].name
        applies = not isinstance(axis, NarrowsWitnesses) or axis.applies_to(spelling, axes.get(name, ()))
        return applies and name in axes, name in over, spelling == written.name

    return max(written.readings, key=rank)


def _read(text: str) -> Written:
    match = _WITNESS.fullmatch(text)
    if not match or _MISTYPED_COMPARISON.search(match[2] or ""):
        hint = (
            "write each witness as a string of its own: NAME, NAME >= N or NAME == 0; "
            "to count only in some functions or shaders, put `in GLOB` after the name"
        )
        raise ItemError(text, f"cannot read the witness {text!r}", hint)
    name, scope, count, never = match.groups()
    witness = Witness(name, 0 if never else int((count or "1").replace("_", "")), scope or "")
    if count and not witness.is_positive:
        hint = f'write "{witness.subject}" to require it, or "{witness.subject} == 0" to forbid it'
        raise ItemError(text, f"{text!r} always holds, so it proves nothing", hint)
    readings = {}
    for axis in BUILT_IN.values():
        known = axis.witness_names()
        spellings = [each for each in (name, name.upper().replace("-", "_"), name.lower()) if each in known]
        if spellings:
            readings[axis.name] = replace(witness, name=spellings[0])
    return Written(text, name, readings)
