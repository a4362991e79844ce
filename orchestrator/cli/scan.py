"""Implement `proofmatrix scan`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import Scans
from orchestrator.errors import ExitCode, UsageError
from orchestrator.gate.standing import fresh_records
from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.matrix.load import find_matrix, nearest_matrix
from orchestrator.model import Ask, Image, Record
from orchestrator.results.store import Store
from orchestrator.runtimes import default_runtime, open_runtime
from orchestrator.runtimes.base import Job, Runtime
from orchestrator.support.text import inert

_SCANNERS = [axis for axis in BUILT_IN.values() if isinstance(axis, Scans)]
_OPTIONS = {name: text for axis in _SCANNERS for name, text in axis.scan_help.options.items()}


def add_arguments_of_axes(parser: ArgumentParser) -> None:
    helps = [axis.scan_help for axis in _SCANNERS]
    parser.description = f"Say {', or '.join(each.answer for each in helps)}."
    parser.add_argument("files", nargs="+", metavar="FILE", help="; ".join(each.files for each in helps))
    for name, text in _OPTIONS.items():
        parser.add_argument(f"--{name}", help=text)


def main(arguments: Namespace) -> ExitCode:
    by_scanner: dict[Scans, list[Path]] = defaultdict(list)
    for path in map(Path, arguments.files):
        by_scanner[_scanner_for(path)].append(path)
    found = [scanner.scan(files, _Context(arguments)) for scanner, files in by_scanner.items()]
    errors = [error for each in found for error in each.errors]
    found = [each for each in found if each.text or each.data]
    if found and arguments.json:
        print(json.dumps({key: value for each in found for key, value in each.data.items()}, indent=2))
    elif found:
        print("\n\n".join(inert(each.text.rstrip()) for each in found), flush=True)
    for error in errors:
        print(inert(f"error: {error}"), file=sys.stderr)
    return max((error.exit_code for error in errors), default=ExitCode.OK)


def _scanner_for(path: Path) -> Scans:
    if not path.is_file():
        raise UsageError(
            f"{path}: {'is a folder' if path.is_dir() else 'no such file'}",
            "name the files to scan; to scan a file that `build` makes, list it in `artifacts`, "
            "run a cell, and take it from that cell's results",
        )
    for axis in _SCANNERS:
        if axis.can_scan(path):
            return axis
    raise UsageError(
        f"{path}: scan does not read this kind of file",
        "`proofmatrix scan --help` lists the kinds that it reads",
    )


class _Context:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self.options = {name: getattr(arguments, name) for name in _OPTIONS}

    @cached_property
    def site(self) -> Runtime:
        return open_runtime(self._arguments.runtime or default_runtime())

    def asker(self, image: Image) -> Ask:
        # This is imported late, since the scan of a binary runs nothing.
        from orchestrator.runtimes.execute import Asker
        from orchestrator.terminal.plain import PlainProgress

        built = self.site.build_image(image, PlainProgress(sys.stderr, 0))
        return Asker(self.site, Job(image=built, env={}, network=False), seconds=3600)

    def fresh_records(self) -> Sequence[Record]:
        file, results = self._arguments.file, self._arguments.results
        if not (file or nearest_matrix()):
            # Without a matrix to compare them with, the records that the user names are trusted as they are.
            return [r for r in Store(Path(results)).records() if isinstance(r, Record)] if results else []
        matrix = load_matrix(find_matrix(file))
        folder = matrix.results_folder(results)
        project = Project(matrix.root, matrix.path, folder)
        return list(fresh_records(matrix.cells, project, Store(folder)).values())
