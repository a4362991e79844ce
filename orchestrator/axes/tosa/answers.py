"""Read the validator's answer for one model.

The validator exits with 1 on every failure, so only the text of an error shows which kind it is.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from orchestrator.axes.tosa.dead_code import live_code
from orchestrator.axes.tosa.graph import Op, parse, walk
from orchestrator.axes.tosa.targets import LEVEL, PROFILES, VERSIONS, Target, rules
from orchestrator.support.text import listed

_FOR_THE_TARGET = re.compile(
    r"op illegal: |level check: |failed attribute check|requires specification version"
    r"|requires extension|expected compile time resolvable constant"
    r"|did not align with any profile|is not profile-aligned"
)
_TARGET = re.compile(
    r'^(?P<indent> *)\S.*#tosa\.target_env<specification_version = "?(?P<version>[\w.]+)"?, '
    r'level = "?(?P<level>\w+)"?, profiles = \[(?P<profiles>[^]]*)]'
    r"(?:, extensions = \[(?P<extensions>[^]]*)])?",
    re.MULTILINE,
)
CONSTANTS = {"tosa.const", "tosa.const_shape", "arith.constant"}
# A lowering leaves these behind, and the validator ignores them although their dialects are allowed.
_IGNORED = {"builtin.unrealized_conversion_cast", "tosa.apply_scale"}


@dataclass(frozen=True)
class Diagnostic:
    #: This is `FILE:LINE`, or the model's name if the tool gave no line.
    place: str
    message: str
    #: The line in the model's file.
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"

    @property
    def subject(self) -> str:
        """Return the op or the signature that was refused."""
        found = re.match(r"'([\w.]+)' op |(the signature of @\S+)", self.message)
        return found[1] or found[2] if found else "an op"

    @property
    def lacks(self) -> set[str]:
        """Return the profiles, extensions, version and level that this refusal names as missing."""
        named = set(re.findall(r"\w+", " ".join(re.findall(r"\[(.*?)]", self.message))))
        phrases = {"compile time resolvable": "dynamic", "version": VERSIONS[-1], "level check": LEVEL}
        profiles = {profile for profile in PROFILES if f"pro_{profile.lower()}" in named}
        return (
            named & rules().keys() | profiles | {v for phrase, v in phrases.items() if phrase in self.message}
        )


class Crash(Diagnostic):
    """A signal killed the tool before it had reported anything about the model."""


class SignatureRefusal(Diagnostic):
    """The target lacks a type in the signature of a function."""


@dataclass(frozen=True)
class Answer:
    errors: tuple[Diagnostic, ...]
    #: The model in generic form, after the passes.
    printed: str = ""
    #: What must be added to a line that the tool gives to find the line in the model's file.
    line_offset: int = 0

    @property
    def crash(self) -> Diagnostic | None:
        return next((error for error in self.errors if isinstance(error, Crash)), None)

    @property
    def refused_for_target(self) -> bool:
        """Return whether the model could be read, and was refused for something that the target lacks.

        The parser stops at its first fault, so the first error shows whether validation ran at all.
        """
        if not self.errors or self.crash:
            return False
        first = self.errors[0]
        return isinstance(first, SignatureRefusal) or bool(_FOR_THE_TARGET.search(first.message))

    @cached_property
    def graph(self) -> list[Op]:
        return parse(self.printed)

    @cached_property
    def live(self) -> list[Op]:
        return live_code(self.graph)

    @cached_property
    def functions(self) -> list[Op]:
        return [op for op in walk(self.graph) if op.name == "func.func"]

    @cached_property
    def ops(self) -> Counter[str]:
        return Counter(op.name for op in walk(self.graph))

    def line_of(self, op: Op) -> int | None:
        return op.line + self.line_offset if op.line else None

    def doubt(self, target: Target) -> str | None:
        """Return why the validator may have skipped a model that it gave no error for, or else None."""
        attached = [(found["indent"], _as_target(found)) for found in _TARGET.finditer(self.printed)]
        if ("", target) not in attached:
            cause = f"the validator's output does not carry the target {target}, so it may have used another"
            return f"{cause}\nhint: check that `toolchain` passes its arguments on to the validator unchanged"
        if other := next((found for _, found in attached if found != target), None):
            cause = f"a nested module names the target {other}, so it was not validated against {target}"
            return f"{cause}\nhint: remove that module's tosa.target_env attribute"
        if target.version == VERSIONS[0] and "tosa.reshape_block_scaled" in self.ops:
            cause = f"the validator ignores tosa.reshape_block_scaled, which TOSA {VERSIONS[0]} lacks"
            return (
                f"{cause}\nhint: use a target of version {VERSIONS[-1]}, or leave the model out of `models`"
            )
        return self._unchecked()

    def _unchecked(self) -> str | None:
        foreign = {op for op in self.ops if op.partition(".")[0] not in ("tosa", "func", "builtin")}
        if leftover := sorted(foreign - CONSTANTS | _IGNORED & self.ops.keys()):
            cause = f"the validator ignores {listed(leftover)}, so part of the model was not checked"
            return f"{cause}\nhint: convert the whole model to the ops of the TOSA specification"
        if "func.call" in self.ops and not all(function.body for function in self.functions):
            cause = "the model declares a function with no body, which the validator cannot check"
            return f"{cause}\nhint: define the function in the model, or remove its declaration"
        if "tosa.custom" in self.ops and self.checked_ops.keys() <= CONSTANTS:
            cause = "the model computes only with tosa.custom, which the validator does not check"
            return f"{cause}\nhint: leave it out of `models`"
        if not self.checked_ops:
            cause = "the model has no TOSA op, so the validator had nothing to check"
            return f"{cause}\nhint: check the step that exports the model, or leave it out of `models`"
        return None

    @property
    def checked_ops(self) -> Counter[str]:
        unchecked = ("tosa.custom", "tosa.yield", "tosa.const_shape")
        return Counter(
            {op: n for op, n in self.ops.items() if op.startswith("tosa.") and op not in unchecked}
        )


def _as_target(found: re.Match[str]) -> Target:
    profiles = frozenset(name.upper() for name in re.findall(r"pro_(\w+)", found["profiles"]))
    extensions = frozenset(re.findall(r"\w+", found["extensions"] or ""))
    return Target(found["version"], profiles, extensions, found["level"] == "none")
