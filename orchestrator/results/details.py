"""Store a cell's kernels or shaders in a file beside its record, so that the record itself stays small."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.model import Evidence
from orchestrator.support.files import replace_file
from orchestrator.units import Coverage, Sabotage, Unit


def keep(coverage: Coverage, evidence: Path) -> Coverage:
    """Write the units into a cell's evidence folder, and return what the record should hold of them."""
    # Imported here, since listing a matrix reads no record.
    import msgspec

    name = f"{coverage.noun}s.json"
    evidence.mkdir(parents=True, exist_ok=True)
    stored = msgspec.to_builtins(replace(coverage, features=()))
    # msgspec's own JSON would refuse the lone surrogates that stand for bytes which were not UTF-8.
    replace_file(evidence / name, json.dumps(stored, separators=(",", ":")).encode())
    for_the_gate = [
        _brief(unit) for unit in coverage.units if unit.required or unit.must_catch or coverage.everywhere
    ]
    return replace(coverage, units=tuple(for_the_gate), sources=(), detail=name)


def _brief(unit: Unit) -> Unit:
    return Unit(
        file=unit.file,
        name=unit.name,
        sets=unit.sets[:1],
        ran_at=unit.ran_at,
        required=unit.required,
        symbol=unit.symbol,
        is_named=unit.is_named,
        could_run_at=unit.could_run_at,
        share=unit.share_that_ran if unit.ran_at else None,
        size=unit.size,
        ran_parts=f"{unit.parts_that_ran:x}" if unit.hits else "",
        digest=unit.digest,
        incidental=unit.incidental,
        tests=unit.tests,
        is_runnable=unit.is_runnable,
        sabotage=_wanted(unit.sabotage) if unit.sabotage and unit.must_catch else None,
        must_catch=unit.must_catch,
        uniform=unit.uniform,
    )


def _wanted(sabotage: Sabotage) -> Sabotage:
    variants = tuple(map(_wanted, sabotage.variants))
    return Sabotage(kinds=sabotage.kinds, digest=sabotage.digest, variants=variants)


def with_mutants(evidence: Evidence, tried: Iterable[Unit]) -> Evidence:
    """Add the mutants of these units to a record's evidence."""
    if not evidence.coverage or not (new := {unit.key: unit for unit in tried if unit.mutants}):
        return evidence
    units = list(evidence.coverage.units)
    known = {unit.key for unit in units}
    units += [
        replace(_brief(unit), required=False, must_catch=()) for key, unit in new.items() if key not in known
    ]
    for index, unit in enumerate(units):
        if unit.key in new:
            by_kind = {(each.kind, each.digest): each for each in (*unit.mutants, *new[unit.key].mutants)}
            units[index] = replace(unit, mutants=tuple(by_kind.values()))
    return replace(evidence, coverage=replace(evidence.coverage, units=tuple(units)))


def load(coverage: Coverage, cell_folder: Path) -> Coverage:
    """Return a record's coverage in full. Raises `UsageError` if its file is missing or damaged."""
    import msgspec

    if not coverage.detail:
        return coverage
    path = cell_folder / "evidence" / Path(coverage.detail).name
    hint = "run the cell again, and keep its whole folder when you copy results"
    try:
        stored = msgspec.convert(json.loads(path.read_bytes()), Coverage)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", hint) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}", hint) from None
    # The gate goes by the record, and the files beside a record of format 1 do not say what is required.
    required = {unit.key for unit in coverage.units if unit.required}
    units = [replace(unit, required=True) if unit.key in required else unit for unit in stored.units]
    tried = {unit.key: unit.mutants for unit in coverage.units if unit.mutants}
    units = [replace(unit, mutants=tried[unit.key]) if unit.key in tried else unit for unit in units]
    return replace(coverage, units=tuple(units), sources=stored.sources)
