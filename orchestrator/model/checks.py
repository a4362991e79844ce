"""Define the checks that an axis makes beside the tests, the ones that a suite asks for, and their trips."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

EVERY_CHECK = "*"


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    is_default: bool


@dataclass(frozen=True, kw_only=True)
class CheckEntry:
    """One item of the key `checks`."""

    name: str
    turns_off: bool = False
    #: A glob of the functions or shaders in which the check is off. Without one, it is off everywhere.
    scope: str = ""

    def __str__(self) -> str:
        sign = "!" if self.turns_off else ""
        return f"{sign}{self.name} in {self.scope}" if self.scope else f"{sign}{self.name}"


def checks_on(declared: Iterable[Check], entries: Sequence[CheckEntry]) -> tuple[str, ...]:
    """Return the names of an axis's checks that are on. An entry with `!` wins, wherever it stands."""
    added = {entry.name for entry in entries if not entry.turns_off}
    removed = {entry.name for entry in entries if entry.turns_off and not entry.scope}
    names = []
    for check in declared:
        is_asked = check.is_default or check.name in added or EVERY_CHECK in added
        if is_asked and check.name not in removed:
            names.append(check.name)
    return tuple(names)


@dataclass(frozen=True, kw_only=True)
class Trip:
    """One function or shader that broke one check, however often. What is not known is empty."""

    check: str
    #: The function or shader, by a name that `is_excused` is given.
    function: str
    #: What was broken, as the rest of a sentence that begins with the function: `returned with r15 changed`.
    problem: str
    #: The instruction and its place, such as `VMOVDQU at libk.so+0x24fa`.
    instruction: str = ""
    #: The source line, such as `k.c:8`.
    source: str = ""
    #: The test, or else the command, in which it first happened.
    test: str = ""

    @property
    def excuse(self) -> str:
        """Return the entry of `checks` that would excuse it."""
        return str(CheckEntry(name=self.check, turns_off=True, scope=self.function))

    @property
    def headline(self) -> str:
        return f"the {self.check} check tripped: {self.function} {self.problem}"

    @property
    def report(self) -> str:
        # A JSON string is a TOML string too.
        return self.report_with(f"add {json.dumps(self.excuse, ensure_ascii=False)} to `checks`")

    def report_with(self, how_to_excuse: str) -> str:
        """Return the headline, and below it one line for each detail."""
        details = {
            "instruction": self.instruction,
            "source": self.source,
            "test": self.test,
            "if intended": how_to_excuse,
        }
        lines = [self.headline]
        for label, text in details.items():
            if text:
                lines.append(f"  {label + ':':<13}{text}")
        return "\n".join(lines)
