"""Keep each cell's duration in a file that users commit, so that all machines balance the cells alike."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.errors import BrokenError, UsageError
from orchestrator.model import Cell, Record, Verdict
from orchestrator.support.files import replace_file

DURATIONS_FILE = "matrix-durations.json"
_HINT = "delete the file, and write it again with `proofmatrix report --durations`"
_LONGEST = 1e9
# Cells with other verdicts ended before their suite did, or never began.
_TIMED = (Verdict.PASSED, Verdict.FAILED, Verdict.UNPROVEN)


def read_durations(root: Path) -> Mapping[str, float]:
    """Return each cell's duration in seconds, by its id. The result is empty if there is no file."""
    path = root / DURATIONS_FILE
    name = os.path.relpath(path)
    try:
        found = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}", _HINT) from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}:{error.lineno}: not valid JSON: {error.msg}", _HINT) from None
    except (ValueError, RecursionError):
        raise UsageError(f"{name}: not valid JSON", _HINT) from None
    if not isinstance(found, dict):
        raise UsageError(f"{name}: expected an object of cell ids and seconds", _HINT)
    for cell_id, seconds in found.items():
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds <= _LONGEST:
            raise UsageError(
                f"{name}: {cell_id!r} has {seconds!r:.40}, which is not a number of seconds", _HINT
            )
    return {cell_id: float(seconds) for cell_id, seconds in found.items()}


def write_durations(root: Path, cells: Iterable[Cell], records: Iterable[Record]) -> Path:
    """Write the durations file.

    A cell that did not run keeps its earlier time, and one that is no longer in the matrix is dropped.
    """
    seconds = dict(read_durations(root))
    # Later entries replace earlier ones, so a pass wins over a failure, and the latest pass over the others.
    timed = sorted(
        (r.verdict is Verdict.PASSED, r.started, r.seconds, r.id) for r in records if r.verdict in _TIMED
    )
    seconds |= {cell_id: round(taken, 1) for _, _, taken, cell_id in timed}
    kept = {cell.id: seconds[cell.id] for cell in cells if cell.id in seconds}
    path = root / DURATIONS_FILE
    try:
        replace_file(path, json.dumps(kept, indent=2, sort_keys=True) + "\n")
    except OSError as error:
        raise BrokenError(
            f"cannot write {path}: {error.strerror}", "check the free disk space and the folder's permissions"
        ) from None
    return path
