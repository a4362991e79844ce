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
    # msgspec's own JSON would refuse the lone surrogates that stand for bytes which were not UTF-8.
    replace_file(evidence / name, json.dumps(msgspec.to_builtins(coverage), separators=(",", ":")).encode())
    for_the_gate = coverage.units if coverage.everywhere else ()
    units = tuple(Unit(file=u.file, name=u.name, sets=u.sets, ran_at=u.ran_at) for u in for_the_gate)
    return replace(coverage, units=units, sources=(), detail=name)


def load(coverage: Coverage, cell_folder: Path) -> Coverage:
    """Return a record's coverage in full. Raises `UsageError` if its file is missing or damaged."""
    import msgspec

    if not coverage.detail:
        return coverage
    path = cell_folder / "evidence" / Path(coverage.detail).name
    hint = "run the cell again, and keep its whole folder when you copy results"
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Coverage)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", hint) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}", hint) from None
