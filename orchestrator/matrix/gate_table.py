"""Read the `[gate]` table, which lists the cells that a release needs, and the waivers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from orchestrator.errors import UsageError
from orchestrator.matrix.lines import KeyPath
from orchestrator.matrix.selectors import Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.model import Cell, Key, Waiver
from orchestrator.support import values
from orchestrator.support.text import listed

_WAIVED_BY_DEFAULT = ("failed", "unproven", "unavailable")
_UNCOVERED = "uncovered"
_WAIVABLE = values.one_of(
    *_WAIVED_BY_DEFAULT, "missing", "stale", "error", "flaky", "incremental", "differs", _UNCOVERED
)
#: Each waiver must have these keys. The values are examples for the error message.
REQUIRED = {"cells": '"tier=spr"', "reason": '"why this may ship"', "until": "2030-01-31"}


# Editors and validators give a TOML date to the schema as a string.
@values.takes({"type": "string", "pattern": r"^\d{4}", "examples": ["2030-01-31"]})
def _day(value: object) -> date:
    if isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value)
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    raise values.wrong_type(value, "a date", "write the year, month and day, as in 2030-01-31")


@values.takes(values.one_or_many(_WAIVABLE.schema))
def _verdicts(value: object) -> tuple[str, ...]:
    return tuple(map(_WAIVABLE, values.texts(value)))


@values.takes({"type": "array"})
def _waivers(value: object) -> list[object]:
    if not isinstance(value, list):
        raise UsageError("expected a list of waivers", "start each waiver with [[gate.waiver]]")
    return value


GATE_KEYS = (
    Key(
        name="cells",
        parse=values.texts,
        doc="Selectors of the cells that must pass before a release. The default is all cells.",
    ),
    Key(
        name="flaky",
        parse=values.one_of("allow", "block"),
        doc="By default, a pass blocks the gate if an earlier run failed with the same inputs, but not if "
        'retries or the test driver made the second try. With "block" both block, and with "allow" neither.',
    ),
    Key(
        name="builds",
        parse=values.one_of("any", "clean"),
        doc='With "clean", the default, a build starts from nothing whenever an input has changed, and the '
        'gate accepts no other. With "any", it starts from the last output.',
    ),
    Key(
        name="waiver",
        parse=_waivers,
        doc="Exceptions that let cells through the gate without passing, each until a date.",
    ),
)
WAIVER_KEYS = (
    Key(name="cells", parse=values.texts, doc="Selectors of the cells that the waiver applies to."),
    Key(
        name="reason",
        parse=values.text,
        doc="The reason why a release is acceptable although these cells do not pass.",
    ),
    Key(name="until", parse=_day, doc="The last day on which the waiver applies."),
    Key(
        name="verdicts",
        parse=_verdicts,
        doc=f"The kinds of blocker that the waiver excuses. The default is {listed(_WAIVED_BY_DEFAULT)}, "
        f"or {_UNCOVERED} if features is set.",
    ),
    Key(
        name="features",
        parse=values.texts,
        doc="Globs of the instruction sets and kernels that the waiver excuses for never having run.",
    ),
)


@dataclass(frozen=True, kw_only=True)
class GateRules:
    cells: frozenset[Cell]
    #: This is None if `flaky` is unset: a pass after a failed run blocks, and a pass on a retry does not.
    blocks_flaky: bool | None
    needs_clean_builds: bool
    waivers: tuple[Waiver, ...]


def read_gate(source: Source, vocabulary: Vocabulary, cells: Sequence[Cell]) -> GateRules:
    table = source.read(("gate",), GATE_KEYS)
    waivers = range(len(table.get("waiver", ())))
    return GateRules(
        cells=_selected(source, ("gate",), table["cells"], vocabulary, cells)
        if "cells" in table
        else frozenset(cells),
        blocks_flaky=table["flaky"] == "block" if "flaky" in table else None,
        needs_clean_builds=table.get("builds") != "any",
        waivers=tuple(_waiver(source, ("gate", "waiver", n), vocabulary, cells) for n in waivers),
    )


def _selected(
    source: Source, path: KeyPath, texts: Sequence[str], vocabulary: Vocabulary, cells: Sequence[Cell]
) -> frozenset[Cell]:
    chosen: set[Cell] = set()
    for text in texts:
        with source.at((*path, "cells"), text):
            chosen.update(vocabulary.select(text, cells))
    return frozenset(chosen)


def _waiver(source: Source, path: KeyPath, vocabulary: Vocabulary, cells: Sequence[Cell]) -> Waiver:
    table = source.read(path, WAIVER_KEYS)
    for key, example in REQUIRED.items():
        if key not in table:
            raise source.error(path, f"a waiver needs the key {key}", f"add {key} = {example}")
    verdicts = table.get("verdicts", (_UNCOVERED,) if "features" in table else _WAIVED_BY_DEFAULT)
    if "features" in table and not table["features"]:
        raise source.error(
            (*path, "features"), "the list is empty", "name the instruction sets or kernels to excuse"
        )
    if "features" in table and _UNCOVERED not in verdicts:
        cause = f'features applies only to a waiver whose verdicts include "{_UNCOVERED}"'
        raise source.error((*path, "features"), cause, f'add "{_UNCOVERED}" to verdicts, or remove verdicts')
    return Waiver(
        cells=table["cells"],
        reason=table["reason"],
        until=table["until"],
        verdicts=verdicts,
        features=table.get("features", ()),
        covers=frozenset(cell.id for cell in _selected(source, path, table["cells"], vocabulary, cells)),
    )
