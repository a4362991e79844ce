"""Selectors: `gemm`, `gemm(spr, gcc)`, `tier(spr)` and `suite=gemm,tier=s*`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from orchestrator.axes import BUILT_IN
from orchestrator.errors import UsageError, suggest
from orchestrator.matrix.axes_table import AxisValues, canonical
from orchestrator.model import Cell

_CALL = re.compile(r"([^=(]+?)\s*\((.*)\)")
_END_OF_TERM = re.compile(r",(?=\s*[\w.+-]+\s*=)")
_FORMS = (
    "a selector is a suite, a cell such as gemm(spr, gcc), tier(spr), or terms such as suite=gemm,tier=s*"
)


@dataclass(frozen=True)
class Selector:
    """Resolved against a matrix: the suites, and the values of each axis, that a cell may have."""

    text: str
    suites: frozenset[str]
    terms: tuple[tuple[str, frozenset[str]], ...]

    def matches(self, suite: str, axes: Mapping[str, str]) -> bool:
        return suite in self.suites and all(axes.get(axis) in allowed for axis, allowed in self.terms)


@dataclass(frozen=True)
class Vocabulary:
    """The words that a matrix gives its selectors."""

    axes: AxisValues
    #: Suite -> the axes that it is over.
    suites: Mapping[str, tuple[str, ...]]

    def parse(self, text: str) -> Selector:
        try:
            terms = [(name, self._resolve(name, pattern)) for name, pattern in self._split(text.strip())]
        except UsageError as error:
            raise UsageError(f"selector {text!r}: {error.cause}", error.hint) from None
        suites = frozenset(self.suites).intersection(*(found for name, found in terms if name == "suite"))
        return Selector(text, suites, tuple(term for term in terms if term[0] != "suite"))

    def select(self, text: str, cells: Sequence[Cell]) -> list[Cell]:
        selector = self.parse(text)
        if found := [cell for cell in cells if selector.matches(cell.suite, cell.axes)]:
            return found
        raise UsageError(f"selector {text!r} matches no cell", "`proofmatrix list` shows the cells")

    def _split(self, text: str) -> list[tuple[str, str]]:
        if call := _CALL.fullmatch(text):
            name, inside = call[1], call[2].strip()
            return [(name, inside)] if name in self.axes else self._split_cell(name, inside)
        if "=" not in text:
            return [("suite", text)]
        return list(self._split_terms(text))

    def _split_terms(self, text: str) -> Iterator[tuple[str, str]]:
        while text:
            name, _, rest = map(str.strip, text.partition("="))
            # Only a comma before `name=` ends a term, so that a glob may hold commas.
            pattern = self._value_with_commas(name, rest) or _END_OF_TERM.split(rest, maxsplit=1)[0]
            yield name, pattern.strip()
            text = rest[len(pattern) + 1 :]

    def _value_with_commas(self, axis: str, text: str) -> str | None:
        """The longest such value of the axis that `text` starts with."""
        found = (v for v in self.axes.get(axis, ()) if "," in v and f"{text},".startswith(f"{v},"))
        return max(found, key=len, default=None)

    def _split_cell(self, suite: str, inside: str) -> list[tuple[str, str]]:
        if suite not in self.suites:
            raise UsageError(
                f"no suite or axis is named {suite!r}", suggest(suite, [*self.suites, *self.axes])
            )
        over = self.suites[suite]
        parts = self._split_values(inside, over)
        if len(parts) != len(over):
            form = f"{suite}({', '.join(axis.upper() for axis in over)})" if over else suite
            hint = f"write {form}" + (f", or terms such as suite={suite},{over[0]}=VALUE" if over else "")
            raise UsageError(f"a cell of {suite} has {len(over)} values, not {len(parts)}", hint)
        return [("suite", suite), *zip(over, parts, strict=True)]

    def _split_values(self, inside: str, over: Sequence[str]) -> list[str]:
        parts = []
        for axis in over:
            part = self._value_with_commas(axis, inside) or inside.partition(",")[0]
            parts.append(part.strip())
            inside = inside[len(part) + 1 :].strip()
        return [part for part in (*parts, *inside.split(",")) if part]

    def _resolve(self, name: str, pattern: str) -> frozenset[str]:
        if name != "suite" and name not in self.axes:
            raise UsageError(f"no axis is named {name!r}", suggest(name, ["suite", *self.axes]))
        known = tuple(self.suites) if name == "suite" else self.axes[name]
        if pattern in known:
            return frozenset([pattern])
        if not set(pattern) & set("*?["):
            found = {canonical(name, pattern)}.intersection(known)
        elif name in BUILT_IN:
            found = {value for value in known if fnmatchcase(value.lower(), pattern.lower())}
        else:
            found = {value for value in known if fnmatchcase(value, pattern)}
        if not found:
            raise self._nothing_like(name, pattern, known)
        return frozenset(found)

    def _nothing_like(self, name: str, pattern: str, known: Sequence[str]) -> UsageError:
        listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
        if name != "suite":
            return UsageError(
                f"{pattern!r} is not among the values of {name}", f"[axes] has {name} = {listed}"
            )
        for axis, axis_values in self.axes.items():
            if pattern in axis_values:
                return UsageError(f"no suite is named {pattern!r}", f"did you mean {axis}={pattern}?")
        return UsageError(
            f"no suite is named {pattern!r}", suggest(pattern, known, f"there are {listed}; {_FORMS}")
        )
