"""List the built-in axes. To add one, give it a folder here and an entry in `_AXES`."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.axes.abilities import HasMachines
from orchestrator.axes.tier import TierAxis
from orchestrator.axes.tosa import TosaAxis
from orchestrator.axes.wave import WaveAxis
from orchestrator.model import Axis, Cell

_AXES: tuple[Axis, ...] = (TierAxis(), WaveAxis(), TosaAxis())
BUILT_IN: Mapping[str, Axis] = {axis.name: axis for axis in _AXES}
_WITH_MACHINES = {axis.name: axis for axis in _AXES if isinstance(axis, HasMachines)}


def axes_of(cell: Cell) -> list[Axis]:
    """Return the built-in axes for which a cell must give evidence."""
    return [BUILT_IN[name] for name in cell.axes if name in BUILT_IN]


def machines_of(values: Mapping[str, str]) -> dict[str, str]:
    """Return what a cell with these axis values is built for, by each axis that decides that."""
    return {name: axis.machine_of(values[name]) for name, axis in _WITH_MACHINES.items() if name in values}
