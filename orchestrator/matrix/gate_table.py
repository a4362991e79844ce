"""The `[gate]` table: which cells a release needs, and the waivers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from orchestrator import values
from orchestrator.matrix.lines import KeyPath
from orchestrator.matrix.selectors import Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.model import Cell, Waiver

_WAIVED_BY_DEFAULT = ("failed", "unproven", "unavailable")
_WAIVABLE = (*_WAIVED_BY_DEFAULT, "missing", "stale", "error", "flaky")
_REQUIRED = {"cells": '"tier=spr"', "reason": '"why this may ship"', "until": "2030-01-31"}


@dataclass(frozen=True, kw_only=True)
class GateRules:
    cells: frozenset[Cell]
    blocks_flaky: bool
    waivers: tuple[Waiver, ...]


def read_gate(source: Source, vocabulary: Vocabulary, cells: Sequence[Cell]) -> GateRules:
    table = source.table(("gate",), ("cells", "flaky", "waiver"))
    with source.at(("gate", "flaky")):
        flaky = values.one_of("allow", "block")(table.get("flaky", "allow"))
    waivers = table.get("waiver", [])
    if not isinstance(waivers, list):
        raise source.error(("gate", "waiver"), "expected a list of waivers", "head each with [[gate.waiver]]")
    return GateRules(
        cells=_selected(source, ("gate",), vocabulary, cells) if "cells" in table else frozenset(cells),
        blocks_flaky=flaky == "block",
        waivers=tuple(_waiver(source, ("gate", "waiver", n), vocabulary, cells) for n in range(len(waivers))),
    )


def _selected(
    source: Source, path: KeyPath, vocabulary: Vocabulary, cells: Sequence[Cell]
) -> frozenset[Cell]:
    written = source.table(path)["cells"]
    with source.at((*path, "cells")):
        texts = values.texts(written)
    chosen: set[Cell] = set()
    for text in texts:
        with source.at((*path, "cells"), text):
            chosen.update(vocabulary.select(text, cells))
    return frozenset(chosen)


def _waiver(source: Source, path: KeyPath, vocabulary: Vocabulary, cells: Sequence[Cell]) -> Waiver:
    table = source.table(path, (*_REQUIRED, "verdicts"))
    for key, example in _REQUIRED.items():
        if key not in table:
            raise source.error(path, f"a waiver needs {key}", f"add {key} = {example}")
    covers = _selected(source, path, vocabulary, cells)
    with source.at((*path, "reason")):
        reason = values.text(table["reason"])
    with source.at((*path, "until")):
        until = _day(table["until"])
    with source.at((*path, "verdicts")):
        verdicts = map(
            values.one_of(*_WAIVABLE), values.texts(table.get("verdicts", list(_WAIVED_BY_DEFAULT)))
        )
        return Waiver(
            cells=values.texts(table["cells"]),
            reason=reason,
            until=until,
            verdicts=tuple(verdicts),
            covers=frozenset(cell.id for cell in covers),
        )


def _day(value: object) -> date:
    if isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value)
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    raise values.wrong_type(value, "a date", "write year, month and day: 2030-01-31")
