"""Find the project's own file behind a path of debug information, and read it if it is still what ran."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from orchestrator.inputs.files import identify
from orchestrator.inputs.project import Inputs, Project
from orchestrator.model import Cell
from orchestrator.runtimes.base import WORKSPACE
from orchestrator.support.text import text_of

_LARGEST_FILE = 2 << 20


class Sources:
    """Offers only inputs of a suite. Its records are fresh only while those are what the cells were given."""

    def __init__(self, project: Project, cells: Iterable[Cell]) -> None:
        self._project = project
        self._cells: dict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            self._cells[cell.suite].append(cell)
        self._by_name: dict[str, dict[str, dict[str, Cell]]] = {}
        self._found: dict[tuple[str, str], str] = {}

    def find(self, suite: str, source: str) -> str:
        """Return the file's path in the project, or "" if it is not the project's or has changed."""
        if (suite, source) not in self._found:
            source_path = posixpath.normpath(source)
            namesakes = self._inputs_by_name(suite).get(posixpath.basename(source_path), {})
            paths = [path for path in namesakes if _may_mean(source_path, path)]
            is_certain = len(paths) == 1 and self._is_intact(paths[0], namesakes[paths[0]])
            self._found[suite, source] = paths[0] if is_certain else ""
        return self._found[suite, source]

    def lines(self, path: str) -> list[str]:
        """Return the lines of a file that `find` gave, or none if it is too large to show."""
        file = self._project.root / path
        try:
            text = text_of(file.read_bytes()) if file.stat().st_size <= _LARGEST_FILE else ""
        except OSError:
            return []
        # A compiler does not count a form feed as the end of a line, as `splitlines` would.
        return text.removesuffix("\n").split("\n") if text else []

    def _inputs_by_name(self, suite: str) -> dict[str, dict[str, Cell]]:
        if suite not in self._by_name:
            workspaces: dict[Inputs, Cell] = {self._project.inputs_of(c): c for c in self._cells[suite]}
            self._by_name[suite] = defaultdict(dict)
            for inputs, cell in workspaces.items():
                for path in inputs.files:
                    self._by_name[suite][posixpath.basename(path)][path] = cell
        return self._by_name[suite]

    def _is_intact(self, path: str, cell: Cell) -> bool:
        file = self._project.root.resolve() / path
        # A link may lead out of the project, and no digest covers what it leads to.
        if not file.is_file() or file.resolve() != file:
            return False
        # The project was read when the run began. Only git can hash a file whose line endings it converts.
        then = self._project.inputs_of(cell).identities[path]
        return identify(file) == then or self._now.inputs_of(cell).identities.get(path) == then

    @cached_property
    def _now(self) -> Project:
        return self._project.anew()


def _may_mean(source: str, path: str) -> bool:
    if posixpath.isabs(source):
        # The build ran in a copy of the checkout.
        return source.endswith(f"/{WORKSPACE}/{path}")
    # It is relative to the folder in which the compiler ran, which is not known.
    while source.startswith("../"):
        source = source.removeprefix("../")
    return f"/{path}".endswith(f"/{source}")
