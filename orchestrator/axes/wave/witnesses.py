"""Define what each witness of the wave axis counts, and at which of a cell's sizes it must hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from orchestrator.axes.wave import sizes
from orchestrator.axes.wave.dispatches import Tally
from orchestrator.errors import SettingError
from orchestrator.model import Cell, Witness

#: The default witness. A run that uses only the lower half of the lanes would prove only the next size down.
DEFAULT = "upper_lanes"

#: For each witness, a function says whether it counts the dispatches of a tally.
KINDS: dict[str, Callable[[Tally], bool]] = {
    "dispatches": lambda tally: True,
    "subgroup_ops": lambda tally: tally.subgroup_ops,
    "cooperative_matrix": lambda tally: tally.matrix_ops,
    "subgroup_index": lambda tally: tally.subgroup_index,
    DEFAULT: lambda tally: 2 * tally.lanes_proven > tally.size,
}
_MEANINGS = {
    "subgroup_ops": "with subgroup operations",
    "cooperative_matrix": "with cooperative matrix operations",
    "subgroup_index": "with a use of the subgroup's id, the lane's id or a lane mask",
    DEFAULT: "with subgroup work in more than half of the lanes",
}
#: Witnesses such as `size_32` count the dispatches that are bound to one size, and so choose within a range.
SIZES = {f"size_{size}": size for size in sizes.ALL}


def count(name: str, tallies: Iterable[Tally]) -> int:
    if name in SIZES:
        return sum(tally.dispatches for tally in tallies if tally.size == SIZES[name] and not tally.is_free)
    return sum(tally.dispatches for tally in tallies if KINDS[name](tally))


def meaning_of(name: str) -> str:
    """Return the words that follow `3 dispatches` to say which of them the witness counts."""
    return _MEANINGS.get(name, "")


def stated_by(cell: Cell) -> Sequence[Witness]:
    return cell.settings.witness.get(sizes.AXIS, ())


def needed_by(cell: Cell) -> list[Witness]:
    """Return the cell's witnesses. The default is added unless they already ask for a kind of dispatch."""
    stated = stated_by(cell)
    asks_nothing = sizes.AXIS in cell.settings.witness and not stated
    if asks_nothing or any(witness.is_positive and witness.name in KINDS for witness in stated):
        return list(stated)
    return [Witness(DEFAULT), *stated]


def sizes_to_prove(cell: Cell) -> list[int]:
    """Return the sizes that the witnesses ask for, or else all of the cell's that they do not forbid."""
    of_sizes = [witness for witness in stated_by(cell) if witness.name in SIZES and not witness.scope]
    asked = {SIZES[witness.name] for witness in of_sizes if witness.is_positive}
    forbidden = {SIZES[witness.name] for witness in of_sizes} - asked
    return [size for size in sizes.of_cell(cell) if (size in asked if asked else size not in forbidden)]


def check(cell: Cell) -> None:
    """Refuse witnesses under which the cell could never be green."""
    offered = sizes.of_cell(cell)
    for witness in stated_by(cell):
        if witness.subject == "dispatches" and not witness.is_positive:
            cause = "this witness forbids every dispatch, so the cell could never exercise its subgroup size"
            raise SettingError("witness", cause, "remove dispatches == 0", item="dispatches")
        if witness.is_positive and witness.name in SIZES and SIZES[witness.name] not in offered:
            cause = f"{cell.id} has only {sizes.in_words(offered)}, so {witness.name} can never hold"
            hint = 'put that witness under a rule for its range, such as when."wave=8..32"'
            raise SettingError("witness", cause, hint, item=witness.name)
    if not sizes_to_prove(cell):
        raise SettingError("witness", f"the witnesses forbid every size of {cell.id}", "allow at least one")


def at_size(name: str, size: int) -> str:
    """Return the key of `Evidence.counts` under which a range keeps a count for one of its sizes."""
    return f"{name} at size {size}"
