"""Remove the ops that no result depends on, so that they do not count as using a profile or an extension."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.tosa.graph import Op, Region, walk

_SIDE_EFFECTS = {"tosa.variable_write", "tosa.custom"}
_USERS_OF_SYMBOLS = {"func.call", "tosa.variable_read", "tosa.variable_write"}


def live_code(ops: Sequence[Op]) -> list[Op]:
    """Return the model without its dead code."""
    everything = list(walk(ops))
    effects = set(_SIDE_EFFECTS)
    if any(op.name in effects for op in everything):
        effects.add("func.call")
    return _without_unused_symbols(_without_unused_values(ops, effects, set()))


def text_of(live: Sequence[Op]) -> str:
    """Return the result of `live_code` as a model that the validator reads."""
    for module in (op for op in walk(live) if op.name == "builtin.module"):
        # This drops the attached target, which most releases print in a form that they cannot read.
        module.tail = "}) : () -> ()"
    return "\n".join(line for op in live for line in op.lines())


def _without_unused_values(ops: Sequence[Op], effects: set[str], used: set[str]) -> list[Op]:
    """Walk backwards, keeping in `used` the values that the live ops further on read."""
    live = []
    for op in reversed(ops):
        if op.results and used.isdisjoint(op.results) and not any(o.name in effects for o in walk([op])):
            continue
        used.difference_update(op.results)
        used.update(operand.partition("#")[0] for operand in op.operands)
        regions = [Region(r.label, _without_unused_values(r.ops, effects, used)) for r in op.regions]
        live.append(replace(op, regions=regions) if regions else op)
    return live[::-1]


def _without_unused_symbols(ops: list[Op]) -> list[Op]:
    """Drop the private functions and the variables that no public function reaches."""
    functions = [op for op in walk(ops) if op.name == "func.func"]
    reached = {function.symbol for function in functions if not function.is_private}
    pending = [function for function in functions if not function.is_private]
    while pending:
        named = {op.referenced_symbol for op in walk([pending.pop()]) if op.name in _USERS_OF_SYMBOLS}
        pending += [function for function in functions if function.symbol in named - reached]
        reached |= named
    for module in [op for op in walk(ops) if op.name == "builtin.module"]:
        for region in module.regions:
            region.ops = [
                op
                for op in region.ops
                if op.name not in ("func.func", "tosa.variable") or op.symbol in reached
            ]
    return ops
