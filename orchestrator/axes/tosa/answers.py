"""What the validator said of one model. Every failure exits 1, so it is known by its text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from orchestrator.axes.tosa.targets import Target

_FOR_THE_TARGET = re.compile(
    r"op illegal: |level check: |failed attribute check|requires specification version"
    r"|requires extension|expected compile time resolvable constant"
    r"|did not align with any profile|is not profile-aligned"
)
_OP = re.compile(r'^\s*(?:%[^"=]*= )?"([\w$]+\.[\w.$]+)"\(', re.MULTILINE)
_TARGET = re.compile(
    r'^(?P<indent> *)\S.*#tosa\.target_env<specification_version = "?(?P<version>[\w.]+)"?, '
    r'level = "?(?P<level>\w+)"?, profiles = \[(?P<profiles>[^]]*)]'
    r"(?:, extensions = \[(?P<extensions>[^]]*)])?",
    re.MULTILINE,
)
_CONSTANTS = {"tosa.const", "tosa.const_shape", "arith.constant"}
# Left by a lowering, in dialects that a model may otherwise use.
_IGNORED = {"builtin.unrealized_conversion_cast", "tosa.apply_scale"}
_NO_BODY = re.compile(r'^ *"func\.func"\(.*\(\{\n *\}\)', re.MULTILINE)


@dataclass(frozen=True)
class Diagnostic:
    #: `FILE:LINE`, or the model's name where the tool gave no line.
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True)
class Answer:
    errors: tuple[Diagnostic, ...]
    #: The model in generic form, after the passes.
    printed: str = ""

    @property
    def refused_for_target(self) -> bool:
        """The parser stops at its first fault, so the passes ran only if that is not one."""
        return bool(self.errors) and bool(_FOR_THE_TARGET.search(self.errors[0].message))

    def doubt(self, target: Target) -> str | None:
        """Why an answer with no error may still have checked nothing."""
        attached = [(found["indent"], _as_target(found)) for found in _TARGET.finditer(self.printed)]
        if ("", target) not in attached:
            return f"the tool's output does not carry the target {target}"
        if other := next((found for _, found in attached if found != target), None):
            return f"a nested module names the target {other}; remove its tosa.target_env"
        return self.unchecked()

    def unchecked(self) -> str | None:
        foreign = {op for op in self._ops if op.partition(".")[0] not in ("tosa", "func", "builtin")}
        if leftover := sorted(foreign - _CONSTANTS | _IGNORED & self._ops.keys()):
            return f"the validator ignores {', '.join(leftover)}, which is not TOSA; lower it first"
        if "func.call" in self._ops and _NO_BODY.search(self.printed):
            return "it declares a function with no body, which the validator cannot check"
        if "tosa.custom" in self._ops and self.checked_ops.keys() <= _CONSTANTS:
            return "it computes only with tosa.custom, which the validator does not check"
        return None if self.checked_ops else "it has no TOSA op"

    @property
    def checked_ops(self) -> Counter[str]:
        unchecked = ("tosa.custom", "tosa.yield", "tosa.const_shape")
        return Counter(
            {op: n for op, n in self._ops.items() if op.startswith("tosa.") and op not in unchecked}
        )

    @cached_property
    def _ops(self) -> Counter[str]:
        return Counter(_OP.findall(self.printed))


def _as_target(found: re.Match[str]) -> Target:
    profiles = frozenset(name.upper() for name in re.findall(r"pro_(\w+)", found["profiles"]))
    extensions = frozenset(re.findall(r"\w+", found["extensions"] or ""))
    return Target(found["version"], profiles, extensions, found["level"] == "none")
