"""Work out which lines of a kernel or shader ran at each value, for `assets/source.js` to draw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from orchestrator.gate.coverage import Build, Row
from orchestrator.reports.sources import Sources
from orchestrator.runtimes.base import WORKSPACE

#: A place's mark says how much of its code ran. They sort from the least to the most.
_UNKNOWN, _NONE, _SOME, _ALL = " ", "0", "1", "2"
#: These limits keep the page quick to write and to open. The rows that ran least come first.
_MOST_PARTS = 300_000
_MOST_TEXT = 4 << 20
_LINES_AROUND = 4
_LONGEST_LINE = 400

#: The number of a file and a line in it, or else `_NO_FILE` and a range of addresses.
_Place = tuple[int, int | str]
_NO_FILE = -1


class Listings:
    def __init__(self, sources: Sources | None) -> None:
        self._sources = sources
        #: Each file's name, and those of its lines that some listing shows, by number.
        self.files: list[dict[str, Any]] = []
        self._numbers: dict[tuple[str, bool], int] = {}
        self._texts: list[list[str]] = []
        self._parts_left, self._text_left = _MOST_PARTS, _MOST_TEXT

    def of(self, suite: str, row: Row, values: Sequence[str]) -> list[list[object]]:
        """Return each place of a unit with its marks: one for all cells together, and one for each value."""
        if sum(row.builds) > self._parts_left or self._text_left < 0:
            return []
        self._parts_left -= sum(row.builds)
        marks: dict[_Place, str] = {}
        for size, build in row.builds.items():
            columns = [_in_all(row, build), *(_at(row, value, size) for value in values)]
            for place, parts in self._places(suite, build, columns).items():
                found = "".join(_mark(column, parts) for column in columns)
                marks[place] = "".join(map(max, found, marks.get(place, found)))
        lines = sorted(place for place in marks if place[0] != _NO_FILE)
        for file, line in lines:
            self._keep_text(file, int(line))
        # The project's own files come before other people's headers.
        lines.sort(key=lambda place: not self._texts[place[0]])
        ranges = [place for place in marks if place[0] == _NO_FILE]
        return [[*place, marks[place]] for place in (*lines, *ranges)]

    def _places(self, suite: str, build: Build, columns: Sequence[str]) -> dict[_Place, list[int]]:
        """Return the parts at each place. Neighbours without a line share a range if they ran alike."""
        places: dict[_Place, list[int]] = defaultdict(list)
        files: dict[int, int] = {}
        unplaced = []
        for part in range(len(build.hits)):
            source, line = build.lines[part] if part < len(build.lines) else (0, 0)
            if line > 0 and 0 <= source < len(build.sources):
                if source not in files:
                    files[source] = self._file(suite, build.sources[source])
                places[files[source], line].append(part)
            elif part < len(build.addresses):
                unplaced.append(part)
        for _, alike in groupby(unplaced, lambda part: [column[part] for column in columns]):
            parts = list(alike)
            ends = dict.fromkeys(f"{build.addresses[part]:#x}" for part in (parts[0], parts[-1]))
            places[_NO_FILE, "-".join(ends)] += parts
        return places

    def _file(self, suite: str, source: str) -> int:
        path = self._sources.find(suite, source) if self._sources else ""
        name = path or source.partition(f"/{WORKSPACE}/")[2] or source
        key = name, bool(path)
        if key not in self._numbers:
            self._numbers[key] = len(self.files)
            self.files.append({"name": name, "lines": {}})
            self._texts.append(self._sources.lines(path) if self._sources and path else [])
        return self._numbers[key]

    def _keep_text(self, file: int, line: int) -> None:
        text, kept = self._texts[file], self.files[file]["lines"]
        if line > len(text):
            # The build compiled another text than the project's, so no line of it can be trusted.
            text.clear()
            kept.clear()
        for number in range(max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, len(text)) + 1):
            if number not in kept:
                kept[number] = text[number - 1][:_LONGEST_LINE]
                self._text_left -= len(kept[number])


def _in_all(row: Row, build: Build) -> str:
    """Return a 1 for each part that some cell ran, and a 0 for each other part."""
    if row.share is None:
        return _UNKNOWN * len(build.hits)
    return "".join("1" if count else "0" for count in build.hits)


def _at(row: Row, value: str, size: int) -> str:
    runs = row.runs.get(value, [])
    counted = [run for run in runs if run.size == size and run.share is not None]
    if runs and not counted:
        return _UNKNOWN * size
    parts = 0
    for run in counted:
        parts |= run.parts
    return f"{parts:0{size}b}"[::-1]


def _mark(column: str, parts: Sequence[int]) -> str:
    seen = {column[part] for part in parts}
    if _UNKNOWN in seen:
        return _UNKNOWN
    if "1" not in seen:
        return _NONE
    return _SOME if "0" in seen else _ALL
