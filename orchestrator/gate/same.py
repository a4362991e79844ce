"""Compare the files that `same` names, between the cells of a suite that differ only in a built-in axis."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.gate.standing import Standing, State
from orchestrator.model import Cell
from orchestrator.support import globs
from orchestrator.support.files import digest_of
from orchestrator.support.text import listed

DIFFERS = "differs"
_MOST_NAMED = 3
_SHOWN_BYTES = 60


@dataclass(frozen=True)
class Output:
    """The files that one fresh, passing cell wrote."""

    cell: Cell
    digests: Mapping[str, str]
    #: The cell's copies of the files. They are absent if only its record was copied here.
    folder: Path


@dataclass(frozen=True)
class Difference:
    suite: str
    reason: str
    remedy: str


class Outputs:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self._cells = {cell.id: cell for cell in cells if cell.settings.same}
        self._groups: dict[tuple[str, ...], list[Output]] = defaultdict(list)

    def add(self, standing: Standing) -> None:
        cell = self._cells.get(standing.id)
        if cell and standing.record and standing.state is State.PASSED:
            own_axes = [value for axis, value in cell.axes.items() if axis not in BUILT_IN]
            output = Output(cell, standing.record.digests, standing.record_folder / "files")
            self._groups[cell.suite, *own_axes].append(output)

    def groups(self) -> list[list[Output]]:
        """Return the sets of cells that must agree."""
        return list(self._groups.values())

    def notes(self) -> Iterator[str]:
        if alone := [outputs[0].cell.id for outputs in self._groups.values() if not outputs[1:]]:
            cells = listed(alone, most=_MOST_NAMED)
            yield f"no other passing cell has the files of `same` to compare with: {cells}"


def agree(outputs: Sequence[Output]) -> bool:
    """Say whether the digests agree. Unlike `difference`, this reads no file."""
    return not any(_disputed(outputs))


def difference(outputs: Sequence[Output]) -> Difference | None:
    """Describe the first file on which the cells disagree, if there is one."""
    disputed = list(_disputed(outputs))
    if not disputed:
        return None
    path, sides = disputed[0]
    reason = f"{path} differs between {listed([_named(side) for side in sides], most=_MOST_NAMED)}"
    one, other = sides[0][0], sides[1][0]
    if detail := _first_difference(path, one, other):
        reason += f": {detail}"
    if others := [name for name, _ in disputed[1:]]:
        reason += f"; {len(others)} more of the files in `same` {'differ' if others[1:] else 'differs'} too"
    ids = shlex.join(output.cell.id for output in (one, other))
    return Difference(one.cell.suite, reason, f"make the outputs agree, and then run proofmatrix run {ids}")


def _disputed(outputs: Sequence[Output]) -> Iterator[tuple[str, list[list[Output]]]]:
    """Yield each file that has several versions, with the cells of each version and the commonest first."""
    matchers = [globs.matcher(output.cell.settings.same) for output in outputs]
    for path in sorted({path for output in outputs for path in output.digests}):
        sides: dict[str | None, list[Output]] = defaultdict(list)
        for output, is_named in zip(outputs, matchers, strict=True):
            if is_named(path):
                sides[output.digests.get(path)].append(output)
        if len(sides) > 1:
            yield path, sorted(sides.values(), key=len, reverse=True)


def _named(side: Sequence[Output]) -> str:
    ids = [output.cell.id for output in side]
    return " = ".join(ids[:_MOST_NAMED]) + (f" = {len(ids) - _MOST_NAMED} more" if ids[_MOST_NAMED:] else "")


def _first_difference(path: str, one: Output, other: Output) -> str:
    for output in (one, other):
        if path not in output.digests:
            return f"{output.cell.id} did not write it"
    for output in (one, other):
        # A copy in which a secret was masked is no longer what the cell wrote.
        if not (output.folder / path).is_file() or digest_of(output.folder / path) != output.digests[path]:
            return ""
    with (one.folder / path).open("rb") as first, (other.folder / path).open("rb") as second:
        offset = 0
        for number, (ours, theirs) in enumerate(zip_longest(first, second, fillvalue=b""), 1):
            if ours != theirs:
                column = next(n for n, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b)
                return (
                    f"at byte {offset + column + 1}, in line {number}, {one.cell.id} has "
                    f"{_excerpt(ours, column)} and {other.cell.id} has {_excerpt(theirs, column)}"
                )
            offset += len(ours)
    return ""


def _excerpt(line: bytes, column: int) -> str:
    if not line:
        return "the end of the file"
    start = max(0, column - _SHOWN_BYTES // 2)
    return repr(line[start : start + _SHOWN_BYTES])[1:]
