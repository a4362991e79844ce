"""List the built-in axes. To add one, give it a folder here and an entry in `_CLASSES`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module

from orchestrator.axes.abilities import HasMachines
from orchestrator.model import Axis, Cell

#: The class of each axis, by the name of the axis and its folder.
_CLASSES = {"tier": "TierAxis", "wave": "WaveAxis", "tosa": "TosaAxis"}


@cache
def _load(name: str) -> Axis:
    class_name = _CLASSES[name]
    axis: Axis = getattr(import_module(f"{__name__}.{name}"), class_name)()
    return axis


class _BuiltIn(Mapping[str, Axis]):
    """The axes are slow to import, so each is loaded only when more than its name is asked for."""

    def __getitem__(self, name: str) -> Axis:
        return _load(name)

    def __contains__(self, name: object) -> bool:
        return name in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


BUILT_IN: Mapping[str, Axis] = _BuiltIn()


def axes_of(cell: Cell) -> list[Axis]:
    """Return the built-in axes for which a cell must give evidence."""
    return [BUILT_IN[name] for name in cell.axes if name in BUILT_IN]


def machines_of(values: Mapping[str, str]) -> dict[str, str]:
    """Return what a cell with these axis values is built for, by each axis that decides that."""
    machines: dict[str, str] = {}
    for name, value in values.items():
        if isinstance(axis := BUILT_IN.get(name), HasMachines):
            machines[name] = axis.machine_of(value)
    return machines
