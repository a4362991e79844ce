"""Split a selection of cells into balanced parts, in the same way on every machine."""

from __future__ import annotations

import heapq
import statistics
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence

from orchestrator.axes import axes_of
from orchestrator.axes.abilities import SplitsBuilds
from orchestrator.model import Cell

#: When durations are known, the longest shard may get this much longer in order to keep builds together.
_SLACK_PERCENT = 10

Weights = Mapping[Cell, int]


def build_variants(cell: Cell) -> tuple[str, ...]:
    """Return the names of the special builds that a cell's axes need, such as `arm64`."""
    variants = (axis.build_variant(cell) for axis in axes_of(cell) if isinstance(axis, SplitsBuilds))
    return tuple(filter(None, variants))


def shared_work(cell: Cell) -> Hashable:
    """Return a key that is equal for cells with one image and one build, and is the same on any machine."""
    settings = cell.settings
    image = (
        settings.image,
        settings.dockerfile,
        tuple(sorted(settings.apt)),
        settings.setup,
        *build_variants(cell),
    )
    if not settings.build:
        return image, tuple(sorted(axis.name for axis in axes_of(cell)))
    # A build runs without the axes' tools, so suites over different axes may share it.
    seen = tuple(sorted((axis, cell.axes[axis]) for axis in settings.build_per))
    return image, settings.inputs, settings.build, tuple(sorted(settings.build_env.items())), seen


def weigh(cells: Sequence[Cell], durations: Mapping[str, float]) -> Weights:
    """Return a weight for each cell. A cell with no known duration counts as a typical one.

    The weights are whole numbers, so that their sums do not depend on their order.
    """
    known = {cell: max(1, round(durations[cell.id] * 10)) for cell in cells if cell.id in durations}
    typical = statistics.median_high(known.values()) if known else 1
    return {cell: known.get(cell, typical) for cell in cells}


def split(cells: Sequence[Cell], count: int, weights: Weights) -> list[list[Cell]]:
    """Return `count` shards, or one for each cell if that is fewer. Each keeps the cells' order."""
    if not cells:
        return []
    even = pack([[cell] for cell in cells], min(count, len(cells)), weights)
    loads = [load(shard, weights) for shard in even]
    by_count = len({weights[cell] for cell in cells}) == 1
    slack = 0 if by_count else max(loads) * _SLACK_PERCENT // 100
    together = _fill_shards(_groups(cells), loads, slack, weights)
    holds = all(0 < load(shard, weights) <= max(loads) + slack for shard in together)
    order = {cell: index for index, cell in enumerate(cells)}
    return [sorted(shard, key=order.__getitem__) for shard in (together if holds else even)]


def pack(groups: Iterable[Sequence[Cell]], count: int, weights: Weights) -> list[list[Cell]]:
    """Put each whole group, heaviest first, into the lightest of `count` parts."""
    parts: list[list[Cell]] = [[] for _ in range(count)]
    lightest = [(0, index) for index in range(count)]
    for group in sorted(groups, key=lambda group: -load(group, weights)):
        so_far, index = lightest[0]
        parts[index] += group
        heapq.heapreplace(lightest, (so_far + load(group, weights), index))
    return parts


def load(cells: Iterable[Cell], weights: Weights) -> int:
    return sum(weights[cell] for cell in cells)


def _groups(cells: Iterable[Cell]) -> list[list[Cell]]:
    groups: dict[Hashable, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(shared_work(cell), []).append(cell)
    return list(groups.values())


def _fill_shards(
    groups: list[list[Cell]], rooms: Sequence[int], slack: int, weights: Weights
) -> list[list[Cell]]:
    """Put each group into the shard with the most room, and only what does not fit into the next one."""
    shards: list[list[Cell]] = [[] for _ in rooms]
    roomiest = sorted((-room, index) for index, room in enumerate(rooms))
    for group in sorted(groups, key=lambda group: -load(group, weights)):
        left = load(group, weights)
        waiting = deque(sorted(group, key=weights.__getitem__, reverse=True))
        while waiting:
            room, index = -roomiest[0][0], roomiest[0][1]
            while True:
                cell = waiting.popleft()
                shards[index].append(cell)
                room, left = room - weights[cell], left - weights[cell]
                if not waiting or (left > room + slack and weights[waiting[0]] > room + slack // 2):
                    break
            heapq.heapreplace(roomiest, (-room, index))
    return shards
