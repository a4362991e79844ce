"""Parse the values of the wave axis. A value is one subgroup size, or a range of them."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.errors import UsageError
from orchestrator.model import Cell
from orchestrator.support.text import listed

AXIS = "wave"
#: Vulkan allows powers of two up to 128.
ALL = tuple(2**power for power in range(8))


def parse(value: str) -> str:
    """Return the canonical spelling of a size or a range, such as `32` or `8..32`."""
    ends = [end.strip().removeprefix("wave").lstrip("0") for end in value.lower().split("..")]
    if len(ends) > 2 or not set(ends) <= set(map(str, ALL)):
        hint = f'choose from {", ".join(map(str, ALL))}, or give a range of them, such as "8..32"'
        raise UsageError(f"{value!r} is not a subgroup size", hint)
    least, greatest = int(ends[0]), int(ends[-1])
    if least > greatest:
        raise UsageError(f"the range {value!r} runs backwards", f'write "{greatest}..{least}"')
    return str(least) if least == greatest else f"{least}..{greatest}"


def of_cell(cell: Cell) -> tuple[int, ...]:
    """Return each size that the cell's device offers, in ascending order."""
    ends = cell.axes[AXIS].split("..")
    return tuple(size for size in ALL if int(ends[0]) <= size <= int(ends[-1]))


def in_words(sizes: Sequence[int], conjunction: str = "and") -> str:
    """Return `size 8` or `sizes 8, 16 and 32`."""
    return f"size{'s' * (len(sizes) > 1)} {listed(list(map(str, sizes)), conjunction)}"
