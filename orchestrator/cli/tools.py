"""Implement `proofmatrix tools`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from orchestrator.commands.tools import SharedTools, load
from orchestrator.errors import BrokenError, ExitCode, UsageError
from orchestrator.matrix import find_matrix, load_matrix
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress

_LINES_OF_A_FAILED_BUILD = 30


def main(arguments: Namespace) -> ExitCode:
    needs_folder = arguments.what in ("save", "load")
    if needs_folder and not arguments.folder:
        raise UsageError(f"tools {arguments.what} needs a folder", "name one with --folder DIR")
    if arguments.folder and not needs_folder:
        hint = "remove it; it belongs to tools save and tools load"
        raise UsageError(f"tools {arguments.what} does not take --folder", hint)
    did_anything = False
    try:
        for line in _act(arguments):
            print(inert(line), flush=True)
            did_anything = True
    except BrokenError as error:
        for line in error.output.decode(errors="replace").splitlines()[-_LINES_OF_A_FAILED_BUILD:]:
            print(inert(f"  | {line}"), file=sys.stderr)
        raise
    if not did_anything:
        print("the selected cells need no tool that can be shared")
    return ExitCode.OK


def _act(arguments: Namespace) -> Iterator[str]:
    progress = PlainProgress(sys.stderr, 0)
    if arguments.what == "load":
        return load(Path(arguments.folder), progress)
    tools = SharedTools(load_matrix(find_matrix(arguments.file)).select(arguments.selectors), progress)
    if arguments.what == "save":
        return tools.save(Path(arguments.folder))
    return tools.push() if arguments.what == "push" else tools.build()
