"""Expand one `[suite.NAME]` table into its cells."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.axes import BUILT_IN, axes_of
from orchestrator.errors import SettingError, UsageError, suggest
from orchestrator.matrix import names
from orchestrator.matrix.axes_table import AxisValues
from orchestrator.matrix.layers import merge, read_layers
from orchestrator.matrix.lines import KeyPath
from orchestrator.matrix.selectors import Selector, SelectorIndex, Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.model import Cell, Settings
from orchestrator.support import values
from orchestrator.support.text import listed


def read_over(source: Source, suite: str, axes: AxisValues) -> tuple[str, ...]:
    path, written = _inherited(source, suite, "over")
    with source.at(path):
        over = values.texts(written)
    for axis in over:
        if axis not in axes:
            hint = suggest(axis, axes, f"list its values under [axes]: {axis} = [...]")
            raise source.error(path, f"no axis is named {axis!r}", hint, axis)
        if over.count(axis) > 1:
            raise source.error(path, f"{axis} is named twice", "keep one of them", axis)
    return over


def _inherited(source: Source, suite: str, key: str) -> tuple[KeyPath, object]:
    """Return the place and the value of a list that the suite sets, or else `[defaults]`."""
    path: KeyPath = ("suite", suite) if key in source.table(("suite", suite)) else ("defaults",)
    return (*path, key), source.table(path).get(key, [])


@dataclass(frozen=True, eq=False)
class _Filter:
    """A selector in `only` or `exclude`."""

    path: KeyPath
    selector: Selector


class Expander:
    """This expands suites into cells, and remembers which selectors have matched nothing so far."""

    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary
        self._defaults = read_layers(source, ("defaults",), vocabulary)
        self._matched: dict[tuple[KeyPath, str], bool] = {}

    def cells(self, suite: str) -> list[Cell]:
        over = self._vocabulary.suites[suite]
        layers = [*self._defaults, *read_layers(self._source, ("suite", suite), self._vocabulary)]
        built_in = [axis for axis in over if axis in BUILT_IN]
        shared: dict[tuple[int, ...], Settings] = {}
        index = SelectorIndex([layer.selector for layer in layers], suite, over)
        checked: set[tuple[object, ...]] = set()
        cells = []
        for axes in self._points(suite, over):
            applied = index.matching(axes)
            if applied not in shared:
                shared[applied] = merge(
                    self._source, [layers[number] for number in applied], over, self._vocabulary.axes
                )
            point = tuple(axes.values())
            cell = Cell(
                id=names.cell_id(suite, point),
                slug=names.slug(suite, point),
                suite=suite,
                axes=axes,
                settings=shared[applied],
            )
            if (kind := (applied, *(axes[axis] for axis in built_in))) not in checked:
                checked.add(kind)
                self._check(cell)
            cells.append(cell)
        used = set().union(*shared)
        for number, layer in enumerate(layers):
            if layer.selector:
                self._note(layer.path, layer.selector, number in used)
        return cells

    def refuse_unmatched_selectors(self) -> None:
        for (path, text), matched in self._matched.items():
            if not matched:
                hint = "correct or remove it; a selector in a suite must match one of that suite's cells"
                raise self._source.error(path, f"selector {text!r} matches no cell", hint, text)

    def _points(self, suite: str, over: Sequence[str]) -> list[dict[str, str]]:
        product = itertools.product(*(self._vocabulary.axes[axis] for axis in over))
        points = [dict(zip(over, point, strict=True)) for point in product]
        only, exclude = list(self._filters(suite, "only")), list(self._filters(suite, "exclude"))
        if only or exclude:
            wanted, unwanted = (self._filtered(found, suite, points) for found in (only, exclude))
            marked = zip(points, wanted, unwanted, strict=True)
            points = [point for point, is_in, is_out in marked if (is_in or not only) and not is_out]
        if not points:
            path = (exclude or only)[0].path
            raise self._source.error(
                path,
                f"no cell of {suite} is left after `only` and `exclude`",
                "make `only` keep more or `exclude` drop less, or remove the suite",
            )
        return points

    def _filtered(
        self, filters: Sequence[_Filter], suite: str, points: Sequence[dict[str, str]]
    ) -> list[bool]:
        """Return for each point whether any of the filters matches it."""
        index = SelectorIndex([found.selector for found in filters], suite, self._vocabulary.suites[suite])
        matches = list(map(index.matching, points))
        used = set().union(*matches)
        for number, found in enumerate(filters):
            self._note(found.path, found.selector, number in used)
        return list(map(bool, matches))

    def _filters(self, suite: str, key: str) -> Iterator[_Filter]:
        path, written = _inherited(self._source, suite, key)
        with self._source.at(path):
            texts = values.texts(written)
        for text in texts:
            with self._source.at(path, text):
                selector = self._vocabulary.parse(text)
            yield _Filter(path, selector)

    def _note(self, path: KeyPath, selector: Selector, matched: bool) -> None:
        key = (path, selector.text)
        self._matched[key] = self._matched.get(key, False) or matched

    def _check(self, cell: Cell) -> None:
        try:
            _check_settings(cell)
            for axis in axes_of(cell):
                axis.check(cell)
        except UsageError as error:
            place = self._source.place(("suite", cell.suite))
            if isinstance(error, SettingError) and error.key == "over":
                place = self._source.place(_inherited(self._source, cell.suite, "over")[0])
            elif isinstance(error, SettingError) and error.key in cell.settings.places:
                place = cell.settings.place(error.key, error.item)
            raise UsageError(f"{place}: {error.cause}", error.hint) from None


def _check_settings(cell: Cell) -> None:
    settings = cell.settings
    if settings.run is None and not axes_of(cell):
        raise SettingError("run", f"{cell.id} has nothing to run", 'add run = "COMMAND"')
    if settings.xfail and not settings.junit:
        raise SettingError(
            "xfail",
            "xfail needs junit, because the names of the cases come from the report",
            'add junit = "REPORT.xml"',
        )
    if settings.same and not (settings.run and axes_of(cell)):
        raise SettingError(
            "same",
            f"{cell.id} needs `run` and a built-in axis, or `same` has nothing to compare",
            f"put {listed(list(BUILT_IN), 'or')} in `over`, or set same = [] for this suite",
        )
    ours = {"MATRIX_CELL", "MATRIX_SUITE", "MATRIX_LAUNCHER", *map(names.variable, cell.axes)}
    for key, given in (
        ("env", settings.env),
        ("build_env", settings.build_env),
        ("pass_env", settings.pass_env),
    ):
        for name in ours.intersection(given):
            raise SettingError(
                key,
                f"{name} is set by the matrix itself, so it cannot be set here",
                "choose another name",
                item=name,
            )
