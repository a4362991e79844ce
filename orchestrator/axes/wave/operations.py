"""Keep as evidence only the subgroup and matrix operations that the software driver executed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from orchestrator.axes.wave.dispatches import Tally
from orchestrator.axes.wave.notes import INDEX, MATRIX, SHUFFLE, SUBGROUP, Operation
from orchestrator.support.text import listed

_NOUNS = {
    SUBGROUP: "the subgroup operation",
    SHUFFLE: "the shuffle or broadcast",
    MATRIX: "the matrix operation",
}


def as_executed(tally: Tally, operations: Sequence[Operation], *, even_uniform: bool = False) -> Tally:
    """Narrow what the layer saw that a shader can reach to what the driver saw it do."""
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


def shortfalls(operations: Iterable[Operation]) -> list[str]:
    """Say which of one shader's operations are not evidence, and why."""
    idle: list[str] = []
    uniform: list[str] = []
    for operation in operations:
        if not operation.proven_lanes:
            (uniform if operation.lanes else idle).append(f"{_NOUNS[operation.kind]} at {operation.place}")
    found = []
    if idle:
        found.append(f"{listed(list(dict.fromkeys(idle)), most=5)} never ran")
    if uniform:
        found.append(f"every lane held the same value in {listed(list(dict.fromkeys(uniform)), most=5)}")
    return found


def merged(variants: Iterable[tuple[str, Sequence[Operation]]]) -> dict[tuple[str, int, int], Operation]:
    """Merge the operations of modules, each given with its hash, that were compiled from one source.

    An operation is known by its line and its number within that line, or else by its module and offset.
    """
    found: dict[tuple[str, int, int], Operation] = {}
    for digits, operations in variants:
        on_line: dict[tuple[str, int], int] = {}
        for operation in operations:
            if operation.kind == INDEX:
                continue
            place = operation.place
            line = (place.source, place.line) if place.line else (digits, place.offset)
            on_line[line] = on_line.get(line, 0) + 1
            known = found.get((*line, on_line[line]), operation)
            found[*line, on_line[line]] = replace(
                known,
                lanes=max(known.lanes, operation.lanes),
                varied_lanes=max(known.varied_lanes, operation.varied_lanes),
            )
    return dict(sorted(found.items()))


def _most_lanes(operations: Iterable[Operation], *kinds: str) -> int:
    return max((operation.proven_lanes for operation in operations if operation.kind in kinds), default=0)
