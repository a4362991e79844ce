"""Merge the tables that apply to a cell, in order, into its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from orchestrator.axes import BUILT_IN
from orchestrator.matrix import witnesses
from orchestrator.matrix.axes_table import AxisValues
from orchestrator.matrix.checks import AXIS_OF_CHECK
from orchestrator.matrix.keys import KEYS, SHAPE_KEYS, UNIT_KEYS, owner_of
from orchestrator.matrix.lines import KeyPath
from orchestrator.matrix.selectors import Selector, Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.model import Settings
from orchestrator.model.checks import CheckEntry

#: Each of these keys gives the base image, so a later table that sets one of them drops the other.
_ALTERNATIVES = {"image": "dockerfile", "dockerfile": "image"}


@dataclass(frozen=True, eq=False)
class Layer:
    """This is one table of settings: `[defaults]`, a suite, or a `when` entry of either."""

    path: KeyPath
    values: Mapping[str, Any]
    selector: Selector | None = None

    @property
    def is_default(self) -> bool:
        return self.path[0] == "defaults"


def read_layers(source: Source, path: KeyPath, vocabulary: Vocabulary) -> list[Layer]:
    """Return the table at `path`, and then its `when` entries in file order."""
    layers = [Layer(path, _read_keys(source, path))]
    for text in source.table((*path, "when")):
        rule = (*path, "when", text)
        with source.at(rule):
            selector = vocabulary.parse(text)
        for key in source.table(rule):
            if key in SHAPE_KEYS:
                raise source.error(
                    (*rule, key),
                    f"{key} is not allowed under when, because it decides which cells exist",
                    "move it up to the suite",
                )
        source.table(rule, KEYS)
        layers.append(Layer(rule, _read_keys(source, rule), selector))
    return layers


def _read_keys(source: Source, path: KeyPath) -> dict[str, Any]:
    parsed = {}
    for key, value in source.table(path).items():
        if key not in SHAPE_KEYS:
            with source.at((*path, key)):
                parsed[key] = KEYS[key].parse(value)
    if parsed.keys() >= _ALTERNATIVES.keys():
        hint = "remove image, and name that image in the Dockerfile's FROM line"
        raise source.error(
            (*path, "dockerfile"),
            "image and dockerfile cannot both be set, because each gives the base image",
            hint,
        )
    return parsed


def merge(source: Source, layers: Sequence[Layer], over: Sequence[str], axes: AxisValues) -> Settings:
    """Combine the layers into a cell's settings. Tables are merged, and other values replace earlier ones.

    `[defaults]` may hold keys that only other suites can use.
    """
    merged: dict[str, Any] = {}
    setters: dict[str, list[Layer]] = {}
    for layer in layers:
        for key, value in _usable(source, layer, over, axes).items():
            if key in _ALTERNATIVES:
                merged.pop(_ALTERNATIVES[key], None)
            is_table = isinstance(value, dict)
            merged[key] = {**merged.get(key, {}), **value} if is_table else value
            setters.setdefault(key, []).append(layer)
    options = {key: value for key, value in merged.items() if owner_of(key) or key in UNIT_KEYS}
    common = {key: value for key, value in merged.items() if key not in options}
    common.setdefault("build_per", tuple(axis for axis in over if axis not in BUILT_IN))
    if isinstance(steps := common.get("build"), tuple):
        common["build"] = _one_command(steps)
    if isinstance(steps := common.get("run"), tuple):
        common["run"], common["run_steps"] = _one_command(steps), steps
    return Settings(
        **common,
        options=options,
        stated={key: _as_json(value) for key, value in merged.items()},
        places={key: partial(_place, source, key, found) for key, found in setters.items()},
    )


def _one_command(steps: Sequence[str]) -> str:
    """Give each step a subshell, so that its `cd` or `exit` does not reach the next."""
    return "\n".join(f"(\n{step}\n)" for step in steps)


def _usable(source: Source, layer: Layer, over: Sequence[str], axes: AxisValues) -> dict[str, Any]:
    """Return the layer's keys, without those that belong to axes that the suite does not run over."""
    usable = dict(layer.values)
    if "witness" in usable:
        with source.at((*layer.path, "witness")):
            witnesses.refuse_unknown(usable["witness"], axes if layer.is_default else over)
        named = witnesses.by_axis(usable["witness"], over, axes)
        named = named or {axis: () for axis in over if axis in BUILT_IN}
        for axis in named.keys() - set(over):
            _refuse_unless_default(source, layer, "witness", named[axis][0].name, axis)
        usable["witness"] = {axis: found for axis, found in named.items() if axis in over}
        if not usable["witness"]:
            del usable["witness"]
    if "checks" in usable:
        usable["checks"] = _usable_checks(source, layer, over)
        if layer.values["checks"] and not usable["checks"]:
            del usable["checks"]
    for key in layer.values:
        if (owner := owner_of(key)) and owner not in over:
            _refuse_unless_default(source, layer, key, key, owner)
            del usable[key]
        elif key in UNIT_KEYS and BUILT_IN.keys().isdisjoint(over):
            _refuse_unless_default(source, layer, key, key, next(iter(BUILT_IN)))
            del usable[key]
    if "build_per" in usable:
        for axis in set(usable["build_per"]) - set(over):
            _refuse_unless_default(source, layer, "build_per", axis, axis)
        usable["build_per"] = tuple(axis for axis in over if axis in usable["build_per"])
    return usable


def _usable_checks(source: Source, layer: Layer, over: Sequence[str]) -> tuple[CheckEntry, ...]:
    entries = []
    for entry in layer.values["checks"]:
        axis = AXIS_OF_CHECK.get(entry.name)
        if axis is None or axis in over:
            entries.append(entry)
        else:
            _refuse_unless_default(source, layer, "checks", str(entry), axis)
    return tuple(entries)


def _refuse_unless_default(source: Source, layer: Layer, key: str, item: str, axis: str) -> None:
    if not layer.is_default or (axis not in BUILT_IN and axis not in source.table(("axes",))):
        cause = f"{item} needs the {axis} axis" if item != axis else f"the suite does not run over {axis}"
        raise source.error(
            (*layer.path, key), cause, f'add "{axis}" to the suite\'s `over` list, or remove {item}', item
        )


def _place(source: Source, key: str, setters: Sequence[Layer], item: str | None) -> str:
    """Return where a key was set. For an item of a merged table, that is the last layer that holds it."""
    holders = [layer for layer in setters if item in _items(layer.values[key])]
    return source.place((*(holders or setters)[-1].path, key), item)


def _items(value: object) -> list[str]:
    if isinstance(value, tuple):
        written = (item for item in value if isinstance(item, witnesses.Written))
        return [reading.name for item in written for reading in item.readings.values()]
    return list(value) if isinstance(value, dict) else []


def _as_json(value: object) -> object:
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_as_json(item) for item in value]
    return value if isinstance(value, str | int | float) else str(value)
