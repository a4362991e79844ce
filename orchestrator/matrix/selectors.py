"""Parse and match selectors, such as `gemm`, `gemm(spr, gcc)`, `tier(spr)` and `suite=gemm,tier=s*`."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase, translate
from functools import cached_property
from itertools import chain

from orchestrator.axes import BUILT_IN
from orchestrator.errors import UsageError, suggest
from orchestrator.matrix.axes_table import AxisValues, canonical
from orchestrator.model import Cell

_CALL = re.compile(r"([^=(]+?)\s*\((.*)\)")
_END_OF_TERM = re.compile(r",(?=\s*[\w.+-]+\s*=)")
_FORMS = (
    "a selector is a suite's name, a cell such as gemm(spr, gcc), a value such as tier(spr), "
    "or conditions such as suite=gemm,tier=s*"
)


@dataclass(frozen=True)
class Selector:
    """This is a parsed selector. It holds the suites and the axis values that a matching cell may have."""

    text: str
    suites: frozenset[str]
    terms: tuple[tuple[str, frozenset[str]], ...]

    def matches(self, suite: str, axes: Mapping[str, str]) -> bool:
        return suite in self.suites and all(axes.get(axis) in allowed for axis, allowed in self.terms)


class SelectorIndex:
    """This finds which of many selectors match a cell of one suite, without trying each of them.

    A set of selectors is an integer with one bit for each, so an axis narrows it down with one `&`.
    """

    def __init__(self, selectors: Sequence[Selector | None], suite: str, over: Sequence[str]) -> None:
        """Index the selectors. None stands for a selector that matches every cell."""
        self._possible = 0
        self._naming: dict[str, int] = dict.fromkeys(over, 0)
        self._allowing: dict[tuple[str, str], int] = defaultdict(int)
        for number, selector in enumerate(selectors):
            terms = dict(selector.terms) if selector else {}
            if selector is None or (suite in selector.suites and terms.keys() <= self._naming.keys()):
                self._add(1 << number, terms)
        self._indifferent = {axis: self._possible ^ naming for axis, naming in self._naming.items()}

    def _add(self, bit: int, terms: Mapping[str, frozenset[str]]) -> None:
        self._possible |= bit
        for axis, allowed in terms.items():
            self._naming[axis] |= bit
            for value in allowed:
                self._allowing[axis, value] |= bit

    def matching(self, axes: Mapping[str, str]) -> tuple[int, ...]:
        """Return the positions of the selectors that match, in order."""
        bits, found = self._possible, []
        for axis, value in axes.items():
            if self._naming[axis]:
                bits &= self._indifferent[axis] | self._allowing.get((axis, value), 0)
        while bits:
            found.append(bits.bit_length() - 1)
            bits ^= 1 << found[-1]
        return tuple(reversed(found))


class _CellIndex:
    """This finds the cells that one selector matches, without trying every cell."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self._having: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, cell in enumerate(cells):
            for term in (("suite", cell.suite), *cell.axes.items()):
                self._having[term].append(number)

    def matched_by(self, selector: Selector) -> list[Cell]:
        terms = (("suite", selector.suites), *selector.terms)
        candidates = ([self._having[name, value] for value in allowed] for name, allowed in terms)
        fewest = min(candidates, key=lambda lists: sum(map(len, lists)))
        cells = (self.cells[number] for number in sorted(chain.from_iterable(fewest)))
        return [cell for cell in cells if selector.matches(cell.suite, cell.axes)]


@dataclass(frozen=True)
class Vocabulary:
    """This holds the suites, axes and values of a matrix, and resolves selectors against them."""

    axes: AxisValues
    #: This maps each suite to the axes that it runs over.
    suites: Mapping[str, tuple[str, ...]]
    #: The index of the cells that `select` was last given. It is nearly always given the same ones.
    _last_index: list[_CellIndex] = field(default_factory=list, init=False, repr=False, compare=False)

    @cached_property
    def _sorted(self) -> dict[str, list[str]]:
        return {name: sorted(known) for name, known in (*self.axes.items(), ("suite", self.suites))}

    @cached_property
    def _with_commas(self) -> dict[str, list[str]]:
        return {axis: [value for value in known if "," in value] for axis, known in self.axes.items()}

    @cached_property
    def _every_suite(self) -> frozenset[str]:
        return frozenset(self.suites)

    def parse(self, text: str) -> Selector:
        try:
            terms = [(name, self._resolve(name, pattern)) for name, pattern in self._split(text.strip())]
        except UsageError as error:
            raise UsageError(f"selector {text!r}: {error.cause}", error.hint) from None
        allowed: dict[str, frozenset[str]] = {}
        for name, found in terms:
            allowed[name] = allowed[name] & found if name in allowed else found
        return Selector(text, allowed.pop("suite", self._every_suite), tuple(allowed.items()))

    def select(self, text: str, cells: Sequence[Cell]) -> list[Cell]:
        if not self._last_index or self._last_index[0].cells is not cells:
            self._last_index[:] = [_CellIndex(cells)]
        if found := self._last_index[0].matched_by(self.parse(text)):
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
        """Return the longest value of the axis that holds a comma and that `text` starts with."""
        found = (v for v in self._with_commas.get(axis, ()) if f"{text},".startswith(f"{v},"))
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
            hint = f"write {form}" + (
                f", or conditions such as suite={suite},{over[0]}=VALUE" if over else ""
            )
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
        if pattern in self._starting_with(name, pattern)[:1]:
            return frozenset([pattern])
        if not (wildcard := re.search(r"[*?[]", pattern)):
            value = canonical(name, pattern)
            found = {value}.intersection(self._starting_with(name, value)[:1])
        elif name in BUILT_IN:
            found = {value for value in self.axes[name] if fnmatchcase(value.lower(), pattern.lower())}
        else:
            candidates = self._starting_with(name, pattern[: wildcard.start()])
            found = set(filter(re.compile(translate(pattern)).match, candidates))
        if not found:
            raise self._unknown_name_error(
                name, pattern, tuple(self.suites) if name == "suite" else self.axes[name]
            )
        return frozenset(found)

    def _starting_with(self, name: str, prefix: str) -> list[str]:
        known = self._sorted[name]
        return known[bisect_left(known, prefix) : bisect_left(known, prefix + chr(sys.maxunicode))]

    def _unknown_name_error(self, name: str, pattern: str, known: Sequence[str]) -> UsageError:
        listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
        if name != "suite":
            return UsageError(
                f"{pattern!r} is not among the values of {name}", f"[axes] has {name} = {listed}"
            )
        for axis, axis_values in self.axes.items():
            if pattern in axis_values:
                return UsageError(f"no suite is named {pattern!r}", f"did you mean {axis}={pattern}?")
        return UsageError(
            f"no suite is named {pattern!r}", suggest(pattern, known, f"the suites are {listed}; {_FORMS}")
        )
