"""Write the kernels' line coverage over all cells, as the tracefile that `genhtml` and Codecov read."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.gate.coverage import Build, Table
from orchestrator.runtimes.base import WORKSPACE


@dataclass(frozen=True)
class Tracefile:
    text: str
    #: The number of source files in it.
    files: int
    #: Sources that debug information names, and that this machine does not have.
    left_out: list[str]


def tracefile(tables: Iterable[Table], root: Path) -> Tracefile:
    """Return the lines' counts, for the sources that are found under `root` or at their own paths."""
    by_source: dict[str, Counter[int]] = defaultdict(Counter)
    for build in (build for table in tables for row in table.rows for build in row.builds.values()):
        for (source, line), count in _line_counts(build).items():
            by_source[source][line] += count
    by_path: dict[Path, Counter[int]] = defaultdict(Counter)
    left_out = []
    for source, counts in by_source.items():
        if path := _find(source, root):
            by_path[path].update(counts)
        else:
            left_out.append(source)
    lines = (line for path in sorted(by_path) for line in _section(path, by_path[path]))
    return Tracefile("".join(f"{line}\n" for line in lines), len(by_path), sorted(left_out))


def _line_counts(build: Build) -> dict[tuple[str, int], int]:
    """Return how often each source line ran, which is the count of its most frequent instruction."""
    counts: dict[tuple[str, int], int] = {}
    for (source, line), hits in zip(build.lines, build.hits, strict=False):
        if line and 0 <= source < len(build.sources):
            place = build.sources[source], line
            counts[place] = max(hits, counts.get(place, 0))
    return counts


def _find(source: str, root: Path) -> Path | None:
    """Return a source file's path on this machine.

    The build ran in a copy of the checkout, so its paths lead through that copy's folder.
    """
    parts = Path(source).parts
    in_checkout = (root.joinpath(*parts[n + 1 :]) for n, part in enumerate(parts) if part == WORKSPACE)
    # A tracefile has no way to write a line break in a name.
    candidates = () if "\n" in source else (*in_checkout, root / source)
    return next((path.absolute() for path in candidates if path.is_file()), None)


def _section(path: Path, counts: Counter[int]) -> Iterator[str]:
    yield from ("TN:", f"SF:{path}")
    yield from (f"DA:{line},{count}" for line, count in sorted(counts.items()))
    yield from (f"LF:{len(counts)}", f"LH:{sum(count > 0 for count in counts.values())}", "end_of_record")
