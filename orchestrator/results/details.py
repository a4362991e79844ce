"""Store a cell's kernels or shaders in a file beside its record, so that the record itself stays small."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.support.files import replace_file
from orchestrator.units import Coverage, Unit


def keep(coverage: Coverage, evidence: Path) -> Coverage:
    """Write the units into a cell's evidence folder, and return what the record should hold of them."""
    # Imported here, since listing a matrix reads no record.
    import msgspec

    name = f"{coverage.noun}s.json"
    evidence.mkdir(parents=True, exist_ok=True)
    stored = msgspec.to_builtins(replace(coverage, features=()))
    # msgspec's own JSON would refuse the lone surrogates that stand for bytes which were not UTF-8.
    replace_file(evidence / name, json.dumps(stored, separators=(",", ":")).encode())
    for_the_gate = [_brief(unit) for unit in coverage.units if unit.required or coverage.everywhere]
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
    )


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
    return replace(coverage, units=tuple(units), sources=stored.sources)
