"""Work out the state of each cell from the records in any number of results folders."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import attrgetter
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.inputs.ignored import were_present
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.model import Cell, Record, Verdict, Waiver
from orchestrator.model.records import RULES
from orchestrator.results.failures import failures_against
from orchestrator.results.records import DamagedRecord, dump_record
from orchestrator.results.store import MARKER, RECORD, Store

#: A record has this fact if it passed only after a retry.
FLAKY = "flaky"
#: This fact of a record says whether its build was "clean" or "incremental".
BUILD = "build"
# This ranks the fresh records of one cell. A machine that could not run the cell does not count against one
# that could.
_BEST_FIRST = (Verdict.PASSED, Verdict.FAILED, Verdict.UNPROVEN, Verdict.ERROR, Verdict.UNAVAILABLE)
_DEEPEST_SEARCH = 3
_PARTIAL = "partial"
_NEWER_RULES = "proofmatrix's rules became stricter"


class State(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNPROVEN = "unproven"
    UNAVAILABLE = "unavailable"
    ERROR = "error"
    MISSING = "missing"
    STALE = "stale"
    DAMAGED = "damaged"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """The state of one cell, taken from all its records and from whether they are still fresh."""

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    state: State
    reason: str = ""
    #: This is the record that counts. For a stale cell, it is the latest one.
    record: Record | None = None
    #: The folder in which that record lies, with its log and evidence.
    record_folder: Path = Path()
    #: This is false for the record of a cell that is no longer in the matrix.
    planned: bool = True
    #: These are the positions in the matrix file of the cell's suite, and then of each of its values.
    ranks: tuple[int, ...] = ()
    #: The record is stale, although nothing has changed but the rules that judge it.
    has_older_rules: bool = False
    flaky: bool = False
    #: The paths of the records that hold a failure with the same inputs, image and variables as this pass.
    failed_in: tuple[str, ...] = ()
    #: The cell has a build, and its record does not say that the build was a clean one.
    lacks_clean_build: bool = False
    #: These are the paths of the cell's records that cannot be read.
    damage: tuple[str, ...] = ()
    #: The cell would have to pass again in these results folders to count as a plain pass.
    folders: tuple[Path, ...] = ()
    waiver: Waiver | None = None

    @property
    def fresh_record(self) -> Record | None:
        """Return the cell's record, or None if it is stale or damaged."""
        return None if self.state in (State.STALE, State.DAMAGED) else self.record

    @property
    def shown_record(self) -> Record | None:
        """Return the record that the reports show. One from older rules still describes today's files."""
        return self.record if self.has_older_rules else self.fresh_record

    def blocks_as_flaky(self, blocks_flaky: bool | None) -> bool:
        """Say whether a pass blocks the gate under this setting of `[gate] flaky`, which is None if unset."""
        return bool(self.failed_in) if blocks_flaky is None else self.flaky and blocks_flaky

    @property
    def command(self) -> str:
        return f"proofmatrix run {shlex.quote(self.id)}"


def is_fresh(record: Record, cell: Cell, project: Project, stores: Sequence[Store]) -> bool:
    return not _why_stale(record, cell, project, stores)


def _why_stale(record: Record, cell: Cell, project: Project, stores: Sequence[Store]) -> str:
    then, now = record.fingerprint, fingerprint(cell, project.inputs_of(cell))
    if then.keys != now.keys:
        return "its keys in the matrix file changed"
    if not then.still_holds(now):
        return "its inputs changed"
    if then.ignored and not now.ignored and any(were_present(s, project.root, then.ignored) for s in stores):
        return "its inputs that git ignores were deleted"
    if record.rules < RULES:
        return _NEWER_RULES
    return ""


def lacks_clean_build(record: Record, cell: Cell) -> bool:
    return cell.settings.build is not None and record.facts.get(BUILD) != "clean"


def fresh_records(cells: Iterable[Cell], project: Project, store: Store) -> dict[Cell, Record]:
    stored = ((cell, store.read(cell.slug)) for cell in cells)
    return {cell: record for cell, record in stored if record and is_fresh(record, cell, project, [store])}


def find_stores(folders: Iterable[Path]) -> list[Store]:
    """Return each results folder at or a little below these, where a CI leaves downloaded artifacts."""
    found: set[Path] = set()
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"{folder}: no such folder", "name results folders, or a folder that holds them")
        if _is_partial(folder.resolve()):
            raise UsageError(
                f"{folder} holds only partial runs, which do not count", "name the results folder above it"
            )
        try:
            found.update(_results_in(folder.resolve(), _DEEPEST_SEARCH))
        except OSError as error:
            raise UsageError(f"cannot read {error.filename}: {error.strerror}", "make it readable") from error
    return [Store(folder) for folder in sorted(found)]


def survey(cells: Sequence[Cell], project: Project, stores: Sequence[Store]) -> Iterator[Standing]:
    """Yield the standing of each planned cell, and of each record whose cell is no longer in the matrix."""
    planned = {cell.slug: cell for cell in cells}
    holders: dict[str, list[Store]] = {slug: [] for slug in planned}
    for store in stores:
        for slug in store.slugs():
            holders.setdefault(slug, []).append(store)
    own_folder = tuple(store.folder for store in stores[:1])
    for slug in sorted(holders):
        if not holders[slug]:
            # After a run of one cell of a large matrix, nearly all cells take this short way.
            yield _missing(planned[slug], own_folder)
            continue
        loaded = [store.load(slug) for store in holders[slug]]
        records = [found for found in loaded if isinstance(found, Record)]
        damage = [found for found in loaded if isinstance(found, DamagedRecord)]
        if slug in planned or records or damage:
            standing = _standing(slug, planned.get(slug), records, project, holders[slug])
            standing = _with_failures(standing, zip(holders[slug], loaded, strict=True))
            standing = _with_damage(standing, damage)
            for store, found in zip(holders[slug], loaded, strict=True):
                if found is standing.record:
                    standing = replace(standing, record_folder=store.cell_folder(slug))
            if standing.state is not State.PASSED or standing.flaky or standing.lacks_clean_build:
                held = zip(holders[slug], loaded, strict=True)
                against = [store for store, found in held if _would_make_a_pass_flaky(found, standing)]
                standing = replace(standing, folders=tuple(store.folder for store in against) or own_folder)
            yield standing


def _missing(cell: Cell, folders: tuple[Path, ...] = ()) -> Standing:
    return Standing(
        id=cell.id,
        slug=cell.slug,
        suite=cell.suite,
        axes=cell.axes,
        state=State.MISSING,
        reason="it has no record",
        folders=folders,
    )


def _would_make_a_pass_flaky(found: Record | DamagedRecord | None, standing: Standing) -> bool:
    """Return whether this record would make a new pass in another results folder count as flaky."""
    if not isinstance(found, Record) or not (fresh := standing.fresh_record):
        return False
    has_same_inputs = replace(found.fingerprint, ignored=None) == replace(fresh.fingerprint, ignored=None)
    return has_same_inputs and casts_doubt(found)


def casts_doubt(record: Record) -> bool:
    """Return whether the record makes a pass with the same inputs flaky."""
    return record.verdict in (Verdict.FAILED, Verdict.UNPROVEN) or FLAKY in record.facts


def _results_in(folder: Path, depth: int) -> Iterator[Path]:
    """Yield the results folders, including nested ones, since any of them may hold the only failure."""
    if (folder / MARKER).exists() or (folder / "cells").is_dir():
        yield folder
    for child in folder.iterdir() if depth else ():
        if (
            child.is_dir()
            and child.name != "cells"
            and not (child.name.startswith(".") or _is_partial(child))
        ):
            yield from _results_in(child, depth - 1)


def _is_partial(folder: Path) -> bool:
    return folder.name == _PARTIAL and (folder.parent / MARKER).exists()


def _standing(
    slug: str, cell: Cell | None, records: Sequence[Record], project: Project, stores: Sequence[Store]
) -> Standing:
    latest = _latest(records) if records else None
    named = cell or latest
    standing = Standing(
        id=named.id if named else slug,
        slug=slug,
        suite=named.suite if named else slug,
        axes=named.axes if named else {},
        state=State.STALE,
        record=latest,
        planned=cell is not None,
    )
    if cell is None:
        return replace(standing, reason="the matrix no longer has this cell")
    if latest is None:
        return _missing(cell)
    if not (fresh := [record for record in records if is_fresh(record, cell, project, stores)]):
        change = _why_stale(latest, cell, project, stores)
        reason = f"{change} since its last run, whose verdict was {latest.verdict}"
        return replace(standing, reason=reason, has_older_rules=change == _NEWER_RULES)
    best = min((record.verdict for record in fresh), key=_BEST_FIRST.index)
    equals = [record for record in fresh if record.verdict is best]
    record = _latest([record for record in equals if not lacks_clean_build(record, cell)] or equals)
    doubt = _flakiness(fresh) if best is Verdict.PASSED else ""
    return replace(
        standing,
        state=State(best),
        reason=doubt or record.reason,
        record=record,
        flaky=bool(doubt),
        lacks_clean_build=lacks_clean_build(record, cell),
    )


def _flakiness(fresh: Sequence[Record]) -> str:
    if failures := [record for record in fresh if record.verdict in (Verdict.FAILED, Verdict.UNPROVEN)]:
        other = _latest(failures)
        return f"it passed, and another run of the same inputs was {other.verdict}: {other.reason}"
    retried = [record.facts[FLAKY] for record in fresh if FLAKY in record.facts]
    return f"it passed only after a retry: {min(retried)}" if retried else ""


def _with_failures(
    standing: Standing, held: Iterable[tuple[Store, Record | DamagedRecord | None]]
) -> Standing:
    """Make a pass flaky if a record holds a failure that came about under the same conditions."""
    if standing.state is not State.PASSED or standing.record is None:
        return standing
    paths, failures = [], []
    for store, found in held:
        if isinstance(found, Record) and found.rules >= RULES:
            against = failures_against(standing.record, found)
            failures += against
            paths += [os.path.relpath(store.cell_folder(standing.slug) / RECORD)] if against else []
    if not failures:
        return standing
    last = max(failures, key=attrgetter("started", "reason"))
    reason = f"it passed, and another run of the same inputs was failed: {last.reason}"
    return replace(standing, flaky=True, reason=reason, failed_in=tuple(sorted(paths)))


def _with_damage(standing: Standing, damage: Sequence[DamagedRecord]) -> Standing:
    if not damage:
        return standing
    # The unreadable record may have held a failure that the others do not show.
    paths = tuple(sorted(os.path.relpath(each.path) for each in damage))
    # We leave out the whole path, so that the reports are the same wherever the folders lie.
    causes = sorted({f"cells/{each.slug}/{each.path.name}: {each.cause}" for each in damage})
    return replace(
        standing, state=State.DAMAGED, reason="; ".join(causes), damage=paths, flaky=False, failed_in=()
    )


def _latest(records: Sequence[Record]) -> Record:
    """Return the latest record. A tie is broken in a way that the order of the folders cannot change."""
    started = max(record.started for record in records)
    latest = [record for record in records if record.started == started]
    return latest[0] if len(latest) == 1 else max(latest, key=dump_record)
