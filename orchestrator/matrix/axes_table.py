"""Read the `[axes]` table, and bring each axis value into its canonical spelling."""

from __future__ import annotations

from orchestrator.axes import BUILT_IN
from orchestrator.errors import UsageError
from orchestrator.matrix import names
from orchestrator.matrix.source import Source
from orchestrator.support import values

AxisValues = dict[str, tuple[str, ...]]

# These mean something else in a selector, as a session, or as a MATRIX_ variable.
_RESERVED = ("suite", "gate", "cell", "launcher")


def read_axes(source: Source) -> AxisValues:
    axes: AxisValues = {}
    for name, written in source.table(("axes",)).items():
        with source.at(("axes", name)):
            _check_axis_name(name, axes)
        axes[name] = _read_values(source, name, written)
    return axes


def canonical(axis: str, value: str) -> str:
    return BUILT_IN[axis].parse(value) if axis in BUILT_IN else value


def _check_axis_name(name: str, earlier: AxisValues) -> None:
    names.check_name(name)
    folded = name.lower()
    if folded in BUILT_IN and name != folded:
        raise UsageError(
            f"{name!r} differs in case from the built-in axis {folded}, "
            "so it would be an axis of your own, which proves nothing",
            f"write {folded}, in lower case",
        )
    if folded in _RESERVED:
        raise UsageError(f"{name!r} is a reserved word, so it cannot name an axis", "choose another name")
    for other in (*earlier, *BUILT_IN):
        if other != name and names.variable(other) == names.variable(name):
            raise UsageError(
                f"{other} and {name} would both set {names.variable(name)}", "rename one of them"
            )


def _read_values(source: Source, axis: str, written: object) -> tuple[str, ...]:
    items = written if isinstance(written, list) else [written]
    if not items:
        raise source.error(("axes", axis), "the axis has no values", "list at least one, or remove the axis")
    seen: dict[str, str] = {}
    for index, item in enumerate(items):
        with source.at(("axes", axis, index) if isinstance(written, list) else ("axes", axis)):
            value = canonical(axis, read_value(item))
            key = names.as_nox_reads(value)
            if seen.get(key) == value:
                raise UsageError(f"{value} is listed twice (here as {item!r})", "remove one of them")
            if key in seen:
                cause = f"nox cannot tell {axis}({seen[key]}) from {axis}({value}), and would run both"
                raise UsageError(cause, f"spell one of them differently, such as 'v{value}'")
            seen[key] = value
    return tuple(seen.values())


@values.takes({**values.text.schema, "type": ["string", "integer", "boolean"]})
def read_value(item: object) -> str:
    if isinstance(item, bool):
        return str(item).lower()
    if isinstance(item, int):
        return str(item)
    if isinstance(item, float):
        raise values.wrong_type(item, "a string", "put it in quotes: as a number, 1.10 would become 1.1")
    value = values.text(item).strip()
    if not value.isprintable():
        raise UsageError(f"{value!r} holds a control character", "keep a value to one line of plain text")
    return value
