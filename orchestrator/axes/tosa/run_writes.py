"""Implement the `run_writes` key, which keeps a cell from passing on files that its `run` did not write.

The files that `run` must write are removed before it starts, so any that exist afterwards are its own.
Nothing in a suite shows whether its committed outputs are expected answers or leftovers that `run` should
replace. The default therefore assumes the second, in which a wrong guess cannot make a cell green.
"""

from __future__ import annotations

import glob
from collections.abc import Sequence

from orchestrator.errors import SettingError, suggest
from orchestrator.model import Cell, Outcome
from orchestrator.support import globs, values
from orchestrator.support.text import listed

KEY, MODELS, OUTPUTS = "run_writes", "models", "outputs"
_KINDS = (MODELS, OUTPUTS)
_MOST_FILES_IN_A_RECORD = 50


@values.takes(values.one_or_many({"enum": list(_KINDS)}))
def parse(value: object) -> tuple[str, ...]:
    kinds = values.texts(value)
    for kind in kinds:
        if kind not in _KINDS:
            raise values.ItemError(kind, f"unknown kind of file {kind!r}", suggest(kind, _KINDS))
    return tuple(sorted(set(kinds)))


def check(cell: Cell) -> None:
    stated = cell.settings.options.get(KEY, ())
    if stated and not cell.settings.run:
        cause = f"{cell.id} has no `run` command that could write the {listed(stated)}"
        raise SettingError(KEY, cause, f"add `run`, or remove `{KEY}`")
    if OUTPUTS in stated and "vectors" not in cell.settings.options:
        cause = f"{cell.id} has no `vectors` folder in which `run` could write outputs"
        raise SettingError(KEY, cause, f'add vectors = "FOLDER", or take "{OUTPUTS}" out', item=OUTPUTS)


def kinds_of(cell: Cell) -> Sequence[str]:
    """Return the kinds of file that `run` must write. By default, these are the outputs in `vectors`."""
    options = cell.settings.options
    kinds: Sequence[str] = options.get(KEY, (OUTPUTS,) if cell.settings.run and "vectors" in options else ())
    return kinds


def vector_globs(cell: Cell, name: str) -> tuple[str, ...]:
    """Return the glob of the files with this name in each model's folder, if the cell has `vectors`."""
    folder = cell.settings.options.get("vectors")
    return (f"./{glob.escape(str(folder))}/*/{name}",) if folder else ()


def to_remove(cell: Cell, others: Sequence[str]) -> tuple[str, ...]:
    """Add the files that `run` must write to the other globs of files that are removed before it."""
    kinds = kinds_of(cell)
    # Later globs win, so an exclusion in `models` must come first, where it cannot spare any other file.
    models = _globs_of(cell, MODELS) if MODELS in kinds else ()
    return (*models, *others, *(_globs_of(cell, OUTPUTS) if OUTPUTS in kinds else ()))


def facts(cell: Cell, outcome: Outcome) -> dict[str, str]:
    """Return which models and outputs `run` wrote, and which were there before it, for the record."""
    found = {}
    for kind in _KINDS if cell.settings.run else ():
        written, older = _by_origin(cell, kind, outcome)
        found[f"{kind}_written_by_run"] = listed(written, most=_MOST_FILES_IN_A_RECORD)
        found[f"{kind}_from_before_run"] = listed(older, most=_MOST_FILES_IN_A_RECORD)
    return {name: files for name, files in found.items() if files}


def doubt(cell: Cell, outcome: Outcome) -> str | None:
    """Return why the models may be leftovers, unless the suite shows what its `run` is for."""
    if not cell.settings.run or cell.settings.options.keys() & {KEY, "vectors"}:
        return None
    _, older = _by_origin(cell, MODELS, outcome)
    if not older:
        return None
    return (
        f"{listed(older, most=3)} existed before `run` started, so `run` may have written no model\n"
        f'hint: set {KEY} = "{MODELS}" if `run` should write them, or {KEY} = [] if it should not'
    )


def describe_bad_link(name: str, *, must_be_new: bool) -> str:
    """Say why one of `Outcome.links` could not be read."""
    place = "that `run` wrote" if must_be_new else "in the workspace"
    return f"{name} is a link that does not lead to a file {place}"


def _by_origin(cell: Cell, kind: str, outcome: Outcome) -> tuple[list[str], list[str]]:
    """Return the files of one kind that `run` created, and those that were there before it."""
    paths = list(filter(globs.matcher(_globs_of(cell, kind)), outcome.paths()))
    older = outcome.already_there
    return [path for path in paths if path not in older], [path for path in paths if path in older]


def _globs_of(cell: Cell, kind: str) -> Sequence[str]:
    return vector_globs(cell, "output-*.npy") if kind == OUTPUTS else cell.settings.options["models"]
