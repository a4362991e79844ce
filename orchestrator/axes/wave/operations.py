"""Read which subgroup and matrix operations the software driver executed, and keep only those as evidence."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from orchestrator.axes.wave.dispatches import Tally
from orchestrator.support.text import listed

SUBGROUP, SHUFFLE, MATRIX, INDEX = "subgroup", "shuffle", "matrix", "index"
_NOUNS = {
    SUBGROUP: "the subgroup operation",
    SHUFFLE: "the shuffle or broadcast",
    MATRIX: "the matrix operation",
    INDEX: "the read of a subgroup index",
}
#: The driver cuts the name of an entry point to this many bytes.
_ENTRY_BYTES = 80


@dataclass(frozen=True, kw_only=True)
class Operation:
    """One instruction of a SPIR-V module, at one subgroup size."""

    entry: str
    kind: str
    offset: int
    #: Its source line, or 0 without debug information.
    line: int
    #: One more than its highest active lane. It is 0 if the operation never ran.
    lanes: int
    #: The same, over only the executions in which its operand differed between lanes.
    varied_lanes: int

    @property
    def proven_lanes(self) -> int:
        """Moving equal values between lanes gives the right result under any mapping, so it proves none."""
        return self.varied_lanes if self.kind in (SHUFFLE, MATRIX) else self.lanes

    def __str__(self) -> str:
        place = f"line {self.line}" if self.line else f"byte {self.offset:#x} of the SPIR-V"
        return f"{_NOUNS[self.kind]} at {place}"


class Operations:
    def __init__(self, notes: str) -> None:
        self._by_module: dict[tuple[str, int], list[Operation]] = defaultdict(list)
        # What follows the last newline is empty, or was cut short by a kill.
        for note in notes.split("\n")[:-1]:
            match note.split("\t"):
                case ["operation", digits, entry, size, kind, offset, line, lanes, varied] if (
                    kind in _NOUNS and all(map(str.isdecimal, (size, offset, line, lanes, varied)))
                ):
                    operation = Operation(
                        entry=entry,
                        kind=kind,
                        offset=int(offset),
                        line=int(line),
                        lanes=int(lanes),
                        varied_lanes=int(varied),
                    )
                    self._by_module[digits, int(size)].append(operation)

    def of(self, tally: Tally) -> list[Operation]:
        """Return each operation of the tally's shader once, with the most that any process saw of it."""
        entry = os.fsdecode(os.fsencode(tally.shader.entry)[:_ENTRY_BYTES])
        merged: dict[int, Operation] = {}
        for noted in self._by_module.get((tally.shader.hash, tally.size), ()):
            # The layer gives an entry point that is called `main` the name of its function.
            if noted.entry in (entry, "main"):
                known = merged.get(noted.offset, noted)
                merged[noted.offset] = replace(
                    noted,
                    lanes=max(known.lanes, noted.lanes),
                    varied_lanes=max(known.varied_lanes, noted.varied_lanes),
                )
        return [merged[offset] for offset in sorted(merged)]

    def as_executed(self, tally: Tally, *, even_uniform: bool = False) -> Tally:
        """Narrow what the layer saw that a shader can reach to what the driver saw it do."""
        operations = self.of(tally)
        if even_uniform:
            operations = [replace(operation, varied_lanes=operation.lanes) for operation in operations]
        subgroup = _most_lanes(operations, SUBGROUP, SHUFFLE) if tally.subgroup_ops else 0
        matrix = _most_lanes(operations, MATRIX) if tally.matrix_ops else 0
        index = _most_lanes(operations, INDEX) if tally.subgroup_index else 0
        # A lane's id is read to feed a shuffle, so it cannot stand in for a shuffle that proved nothing.
        has_operations = tally.subgroup_ops or tally.matrix_ops
        return replace(
            tally,
            subgroup_ops=subgroup > 0,
            matrix_ops=matrix > 0,
            subgroup_index=index > 0,
            active_lanes=max(subgroup, matrix) if has_operations else index,
        )


def shortfalls(operations: Sequence[Operation]) -> list[str]:
    """Say which of one shader's operations are not evidence, and why."""
    idle: list[str] = []
    uniform: list[str] = []
    for operation in operations:
        if operation.kind == INDEX or operation.proven_lanes:
            continue
        (uniform if operation.lanes else idle).append(str(operation))
    found = []
    if idle:
        found.append(f"{listed(list(dict.fromkeys(idle)), most=5)} never ran")
    if uniform:
        found.append(f"every lane held the same value in {listed(list(dict.fromkeys(uniform)), most=5)}")
    return found


def _most_lanes(operations: Iterable[Operation], *kinds: str) -> int:
    return max((operation.proven_lanes for operation in operations if operation.kind in kinds), default=0)
