"""Load and check a whole `matrix.toml`."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.matrix import names
from orchestrator.matrix.axes_table import AxisValues, read_axes
from orchestrator.matrix.gate_table import GateRules, read_gate
from orchestrator.matrix.github_table import GitHubRules, read_github
from orchestrator.matrix.keys import SUITE_KEYS
from orchestrator.matrix.selectors import Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.matrix.suites import Expander, read_over
from orchestrator.model import Cell
from orchestrator.support.files import lock_beside

MOST_CELLS = 100_000


@dataclass(frozen=True, kw_only=True)
class Matrix:
    path: Path
    text: str
    cells: tuple[Cell, ...]
    vocabulary: Vocabulary
    gate: GateRules
    github: GitHubRules

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def lock_path(self) -> Path:
        return lock_beside(self.path)

    def results_folder(self, given: str | os.PathLike[str] | None = None) -> Path:
        return Path(given).absolute() if given else self.root / "matrix-results"

    def select(self, selectors: Sequence[str]) -> list[Cell]:
        """Return the cells that any selector matches, in the file's order. With no selector, return all."""
        chosen = {cell for text in selectors for cell in self.vocabulary.select(text, self.cells)}
        return [cell for cell in self.cells if cell in chosen or not selectors]


def find_matrix(given: str | os.PathLike[str] | None = None) -> Path:
    """Return the file that was given, or else the nearest `matrix.toml` upwards."""
    if given:
        path = Path(given)
        return path.parent.resolve() / path.name
    if nearest := nearest_matrix():
        return nearest
    raise UsageError(
        f"there is no matrix.toml in {Path.cwd()} or its parents",
        "run `proofmatrix init` to write one, or name the file with -f FILE",
    )


def nearest_matrix() -> Path | None:
    here = Path.cwd()
    return next(filter(Path.is_file, (folder / "matrix.toml" for folder in (here, *here.parents))), None)


def load_matrix(path: Path, text: str | None = None) -> Matrix:
    """Load the matrix at `path`. If `text` is given, it replaces the file's content, to try out an edit."""
    source = Source(path, text)
    source.table((), ("axes", "defaults", "suite", "gate", "github"))
    source.table(("defaults",), SUITE_KEYS)
    axes = read_axes(source)
    vocabulary = Vocabulary(axes, _read_suites(source, axes))
    expander = Expander(source, vocabulary)
    cells = tuple(cell for suite in vocabulary.suites for cell in expander.cells(suite))
    expander.refuse_unmatched_selectors()
    _refuse_shared_folders(source, cells)
    return Matrix(
        path=path,
        text=source.text,
        cells=cells,
        vocabulary=vocabulary,
        gate=read_gate(source, vocabulary, cells),
        github=read_github(source, vocabulary, cells),
    )


def _read_suites(source: Source, axes: AxisValues) -> dict[str, tuple[str, ...]]:
    suites: dict[str, tuple[str, ...]] = {}
    sessions = {names.as_nox_reads(name): name for name in ("gate", *axes)}
    size = 0
    for name, value in source.table(("suite",)).items():
        path = ("suite", name)
        if not isinstance(value, dict):
            raise source.error(path, "a suite needs a name", "write [suite.NAME], and its keys below that")
        with source.at(path):
            names.check_name(name)
        if (key := names.as_nox_reads(name)) in sessions:
            raise source.error(path, f"nox already has a session named {sessions[key]}", "rename the suite")
        sessions[key] = name
        source.table(path, SUITE_KEYS)
        suites[name] = read_over(source, name, axes)
        size += math.prod(len(axes[axis]) for axis in suites[name])
        if size > MOST_CELLS:
            cause = f"the axes combine into {size:,} cells, and a matrix may have at most {MOST_CELLS:,}"
            raise source.error(
                (*path, "over"),
                cause,
                "run over fewer axes or values, or split the matrix into several files",
            )
    if not suites:
        raise source.error(
            ("suite",), "there is no suite in this file", 'add [suite.NAME], with run = "COMMAND"'
        )
    return suites


def _refuse_shared_folders(source: Source, cells: Sequence[Cell]) -> None:
    # We compare without case, since results move between machines, and some file systems ignore case.
    owners: dict[str, Cell] = {}
    for cell in cells:
        other = owners.setdefault(cell.slug.casefold(), cell)
        if other is cell:
            continue
        cause = f"{other.id} and {cell.id} would share the results folder cells/{cell.slug}"
        hint = "rename one, so that they differ by a letter or a digit"
        if other.suite != cell.suite:
            raise source.error(("suite", cell.suite), cause, hint)
        axis = next(axis for axis in cell.axes if cell.axes[axis] != other.axes[axis])
        raise source.error(("axes", axis), cause, hint, cell.axes[axis])
