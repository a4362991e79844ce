"""Describe a cell's shaders as units, with the operations that ran in each, and whether it must run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from orchestrator.axes.wave import witnesses
from orchestrator.axes.wave.dispatches import Shader, Tally
from orchestrator.axes.wave.observed import Observed
from orchestrator.axes.wave.shaders import dispatches_in_words
from orchestrator.model import Cell
from orchestrator.support import globs
from orchestrator.support.names import selects
from orchestrator.units import MUST_RUN, Coverage, Unit

_EVERY = "*"
#: The shaders in these folders belong to other people's packages.
_is_installed = globs.matcher(("**/site-packages/**", "**/dist-packages/**", "**/node_modules/**"))


def of_cell(cell: Cell, seen: Observed, missed_files: Collection[str]) -> Coverage:
    """Give each shader a unit for each size at which it ran, or a single one if it never did."""
    wanted = cell.settings.options.get(MUST_RUN, (_EVERY,))
    tallies: dict[str, list[Tally]] = defaultdict(list)
    for tally in seen.on_device:
        tallies[seen.names.of(tally.shader)].append(tally)
    shaders: dict[str, Shader] = {}
    for shader in (*(tally.shader for tally in seen.on_device), *seen.files_never_created()):
        shaders.setdefault(seen.names.of(shader), shader)

    sources: dict[str, int] = {}
    units = []
    for name, shader in sorted(shaders.items()):
        is_required = _is_required(shader, seen, wanted)
        is_missed = any(path in missed_files for path in seen.names.paths(shader))
        if is_required or is_missed or tallies[name]:
            blank = Unit(name=name, required=is_required, is_named=seen.names.is_lasting(shader))
            units += _units_of(blank, tallies[name], seen, sources)
    return Coverage(
        noun="shader",
        values=tuple(map(str, seen.sizes)),
        everywhere=True,
        units=tuple(units),
        features=tuple(_globs_to_match(wanted, list(shaders.values()), seen)),
        sources=tuple(sources),
    )


def _is_required(shader: Shader, seen: Observed, wanted: Sequence[str]) -> bool:
    """A library creates many shaders that a suite has no reason to run, so `*` means only the project's."""
    is_own = any(not _is_installed(path) for path in seen.names.paths(shader))
    applying = [glob for glob in wanted if is_own or glob != _EVERY]
    return selects(applying, seen.names.spellings(shader))


def _globs_to_match(wanted: Sequence[str], shaders: Sequence[Shader], seen: Observed) -> Iterator[Unit]:
    """Yield a need for each glob of `must_run`, so that a renamed shader does not silently go untested."""
    for glob in wanted:
        if glob != _EVERY and not glob.startswith("!"):
            matches = any(selects([glob], seen.names.spellings(shader)) for shader in shaders)
            remark = f"{MUST_RUN}: {glob!r} matches no shader\nhint: `proofmatrix coverage` lists their names"
            ran_at = tuple(map(str, seen.sizes)) if matches else ()
            yield Unit(name=glob, required=True, ran_at=ran_at, remark=remark)


def _units_of(blank: Unit, tallies: Sequence[Tally], seen: Observed, sources: dict[str, int]) -> list[Unit]:
    parts = seen.operations_in(tallies)
    lines = []
    for part in parts.values():
        source = sources.setdefault(part.place.source, len(sources)) if part.place.line else 0
        lines.append((source, part.place.line))
    addresses = tuple(part.place.offset for part in parts.values())
    blank = replace(blank, size=len(parts), lines=tuple(lines), addresses=addresses, is_runnable=True)

    found = []
    for size in seen.sizes:
        if ran := [tally for tally in tallies if tally.dispatches and tally.size == size]:
            here = seen.operations_in(ran)
            hits = tuple(int(key in here and here[key].lanes > 0) for key in parts)
            found.append(_unit_at(replace(blank, hits=hits), size, ran))
    if found:
        return found
    if not tallies:
        return [replace(blank, remark="never created")]
    idle = "dispatched only at another size" if witnesses.count("dispatches", tallies) else "never dispatched"
    return [replace(blank, remark=f"created, and {idle}")]


def _unit_at(unit: Unit, size: int, tallies: Sequence[Tally]) -> Unit:
    counts = {kind: count for kind in witnesses.KINDS if (count := witnesses.count(kind, tallies))}
    lanes = max(tally.lanes_proven or tally.lanes_filled for tally in tallies) or "an unknown number"
    remark = f"{dispatches_in_words(counts['dispatches'])}, {lanes} of {size} lanes"
    return replace(unit, ran_at=(str(size),), counts=counts, remark=remark)
