"""Describe each operator and type of a cell's target as a unit, with the models that use it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from orchestrator.axes.tosa import operators, targets
from orchestrator.errors import suggest
from orchestrator.model import Cell
from orchestrator.support import values
from orchestrator.support.names import selects
from orchestrator.units import Coverage, Unit

MUST_USE = "must_use"


@values.takes(values.texts.schema)
def parse_must_use(value: object) -> tuple[str, ...]:
    globs = values.texts(value)
    every = operators.allowed(targets.largest())
    for glob in globs:
        wanted = glob.removeprefix("!")
        if not any(_is_selected([wanted], name) for name in every):
            hint = suggest(wanted, every, 'write OPERATOR:TYPE, as in "tosa.matmul:bf16" or "tosa.conv*:*"')
            raise values.ItemError(glob, f"{wanted!r} matches no operator and type of TOSA", hint)
    return tuple(globs)


def of_cell(cell: Cell, target: targets.Target, used: Mapping[str, Set[str]]) -> Coverage:
    """`used` maps the name of each accepted model to the operators and types of its live code."""
    value, wanted = str(target), cell.settings.options.get(MUST_USE, ())
    users: dict[str, list[str]] = defaultdict(list)
    for model, names in used.items():
        for name in names:
            users[name].append(model)
    units = []
    # Another toolchain may accept what the default one, which the table is from, does not.
    for name in dict.fromkeys([*operators.allowed(target), *sorted(users)]):
        models = tuple(users.get(name, ()))
        unit = Unit(
            name=name,
            required=bool(wanted) and _is_selected(wanted, name),
            ran_at=(value,) if models else (),
            test=models[0] if models else "",
            tests=models,
        )
        units.append(unit)
    unlisted = sorted({name.rpartition(":")[2] for name in users}.difference(operators.TYPES))
    return Coverage(
        noun="operator",
        values=(value,),
        columns=(*operators.TYPES, *unlisted),
        units=tuple(units),
        features=tuple(_globs_to_match(wanted, units, value)),
    )


def _globs_to_match(wanted: Sequence[str], units: Sequence[Unit], value: str) -> list[Unit]:
    """Return a need for each glob, so that one which none of the suite's targets allows cannot pass."""
    needs = []
    for glob in wanted:
        if not glob.startswith("!"):
            is_allowed = any(_is_selected([glob], unit.name) for unit in units)
            remark = (
                f"{MUST_USE}: no passing cell has a target that allows {glob!r}\n"
                "hint: `proofmatrix coverage` shows what each target allows"
            )
            needs.append(Unit(name=glob, required=True, ran_at=(value,) if is_allowed else (), remark=remark))
    return needs


def _is_selected(globs: Sequence[str], name: str) -> bool:
    """A glob may leave out `tosa.`, and one that has no type stands for every type."""
    spellings = [name, name.rpartition(":")[0]]
    return selects(globs, [*spellings, *(each.removeprefix("tosa.") for each in spellings)])
