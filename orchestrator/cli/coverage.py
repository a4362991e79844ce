"""Implement `proofmatrix coverage`."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

from orchestrator.errors import ExitCode, UsageError
from orchestrator.gate.coverage import Tables
from orchestrator.gate.decision import Gate
from orchestrator.gate.standing import find_stores
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.reports.lcov import tracefile
from orchestrator.support.files import replace_file
from orchestrator.support.text import inert, listed
from orchestrator.terminal.coverage import as_json, as_text

_MOST_LISTED = 10


def main(arguments: Namespace) -> ExitCode:
    matrix = load_matrix(find_matrix(arguments.file))
    selected = {cell.id for cell in matrix.select(arguments.selectors)}
    results = matrix.results_folder(arguments.results)
    gate, tables, not_fresh = Gate(matrix), Tables(), []
    for standing in gate.review(find_stores([results] if results.exists() else []), results):
        if standing.planned and standing.id in selected:
            tables.add(standing)
            if not standing.fresh_record:
                not_fresh.append(standing.id)
    # This marks the rows that the lock accepts.
    gate.needs(tables)
    if not_fresh:
        _tell(
            "note: these cells have no fresh record, and are left out: "
            f"{listed(not_fresh, most=_MOST_LISTED)}"
        )
    for cell, error in tables.unreadable.items():
        _tell(f"warning: {cell} is left out: {error}")
    if arguments.json:
        print(inert(json.dumps(as_json(tables), indent=2)))
    elif text := as_text(tables):
        print(inert(text))
    else:
        _tell("no fresh record of these cells lists any kernel or shader")
        _tell("hint: run the cells first; a library of the image is listed only if `must_cover` names it")
    if arguments.lcov:
        _write_lcov(tables, matrix.root, Path(arguments.lcov))
    return ExitCode.NOT_GREEN if tables.unreadable else ExitCode.OK


def _write_lcov(tables: Tables, root: Path, path: Path) -> None:
    lines = tracefile(tables, root)
    if lines.left_out:
        _tell(
            "note: these sources are not on this machine, and are left out: "
            f"{listed(lines.left_out, most=_MOST_LISTED)}"
        )
    if not lines.files:
        hint = "build with -g, and run the cells again"
        raise UsageError(
            f"{path} was not written, "
            "because no kernel's debug information names a source file on this machine",
            hint,
        )
    try:
        replace_file(path, os.fsencode(lines.text))
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", "name a file in a writable folder"
        ) from None
    _tell(f"wrote the lines of {lines.files} source file{'s' * (lines.files > 1)} to {path}")


def _tell(message: str) -> None:
    """Print a remark to stderr, so that the JSON on stdout can be piped."""
    print(inert(message), file=sys.stderr)
