"""Say what the mutants and the uniform inputs show about a suite's tests, and what blocks as `unchecked`."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.gate.coverage import Row, Table
from orchestrator.gate.lock import Entries, Entry
from orchestrator.gate.needs import Line, SuiteNeeds, heading_of
from orchestrator.support.text import listed, visible
from orchestrator.units import DROP, MUST_CATCH, NAN, NO_NAME, VALUE, Fate

UNCHECKED = "unchecked"
#: In the lock, this stands for a kernel of which no mutant can be made.
_NO_MUTANT = "none"
_MOST_NAMED = 10
_LONGEST_LEAD = 100
_ACCEPT = "or accept it with `proofmatrix learn --accept`"


@dataclass(frozen=True, kw_only=True)
class Weakness:
    """Something that the tests did not show about some kernels."""

    #: A few words, such as `missed value of slide_hash_avx2`.
    title: str
    reason: str
    remedy: str
    #: The rows and the kinds of mutant that it is about. Only those block that `must_catch` selects.
    subjects: tuple[tuple[Row, str], ...] = ()

    def __str__(self) -> str:
        return f"{self.reason}; {self.remedy}"


def tally(table: Table) -> str:
    """Return a line such as `of 12 mutants, 10 caught and 2 missed`, or nothing if none was tried."""
    fates = Counter(mutant.fate for rows in _copies(table.rows) for mutant in rows[0].mutants.values())
    counts = [f"{fates[fate]:,} {fate}" for fate in Fate if fates[fate]]
    return f"of {fates.total():,} mutant{'s' * (fates.total() > 1)}, {listed(counts)}" if counts else ""


def weaknesses(table: Table) -> list[Weakness]:
    found: list[Weakness] = []
    blind_to_nans: list[Sequence[Row]] = []
    for rows in _copies(table.rows):
        mutants = rows[0].mutants
        missed = [kind for kind, mutant in mutants.items() if mutant.fate is Fate.MISSED]
        if VALUE in missed:
            found.append(_unnoticed(rows, missed))
        else:
            found += [_unnoticed(rows, [DROP])] if DROP in missed else []
            blind_to_nans += [rows] if NAN in missed else []
        found += [_undecided(rows, kind) for kind, mutant in mutants.items() if mutant.fate in _UNDECIDED]
        if not missed and NO_NAME in (rows[0].unit.name, *(digest for *_, digest in rows[0].tried)):
            found.append(_lumped(rows))
    if blind_to_nans:
        found.append(_blind_to_nans(blind_to_nans))
    return found


def uniform(rows: Sequence[Row]) -> list[Weakness]:
    varied = {(row.machine, row.unit.likeness) for row in rows if row.uniform is False}
    names = sorted({r.unit.name for r in rows if r.uniform and (r.machine, r.unit.likeness) not in varied})
    if not names:
        return []
    reason = (
        f"the lanes that {listed(names, most=_MOST_NAMED)} stored never differed, "
        "so no test could notice lanes in the wrong order"
    )
    return [Weakness(title="uniform inputs", reason=reason, remedy="give the tests inputs that vary")]


def _copies(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rows of a kernel that several files hold, where they met the same fate."""
    groups: dict[object, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.unit.key):
        if row.mutants:
            fates = tuple((kind, mutant.fate) for kind, mutant in row.mutants.items())
            groups[row.machine, row.unit.likeness, fates].append(row)
    return list(groups.values())


def _reached_by(rows: Iterable[Row], kind: str) -> str:
    leads = dict.fromkeys(lead for row in rows for lead in row.mutants[kind].reached_by)
    shown = [f"`{lead[:_LONGEST_LEAD]}{'...' * (len(lead) > _LONGEST_LEAD)}`" for lead in leads]
    return f" (first reached by {listed(shown, most=3)})" if shown else ""


def _unnoticed(rows: Sequence[Row], kinds: Sequence[str]) -> Weakness:
    name = rows[0].unit.name
    if VALUE in kinds:
        fault, remedy = "gave wrong results", "add a test that compares its output with a reference"
    else:
        fault, remedy = "stored nothing", "fill its output with other values before the call"
    return Weakness(
        title=f"missed {listed(kinds)} of {name}",
        reason=f"every test passed while {name} {fault}{_reached_by(rows, kinds[0])}",
        remedy=remedy,
        subjects=tuple((row, kind) for row in rows for kind in kinds),
    )


def _blind_to_nans(kernels: Sequence[Sequence[Row]]) -> Weakness:
    rows = [row for copies in kernels for row in copies]
    names = listed([copies[0].unit.name for copies in kernels], most=_MOST_NAMED)
    return Weakness(
        title=f"missed {NAN}",
        reason=f"every test passed while {names} gave NaNs{_reached_by(rows, NAN)}",
        remedy="make the comparison fail on a NaN, as `!(error <= limit)` does and `error > limit` does not",
        subjects=tuple((row, NAN) for row in rows),
    )


def _lumped(rows: Sequence[Row]) -> Weakness:
    file = rows[0].unit.file
    return Weakness(
        title=f"nameless kernels of {file}",
        reason=f"the nameless code of {file} was sabotaged all at once, so a checked kernel may hide another",
        remedy="keep the symbols, or name generated kernels in /tmp/perf-PID.map before they run",
        subjects=tuple((row, _NO_MUTANT) for row in rows),
    )


_UNDECIDED = {
    Fate.TIMEOUT: ("ran out of time", "that does not show whether a test checks its results"),
    Fate.CRASHED: ("crashed the tests", "that does not show whether a test checks its results"),
    Fate.UNCHANGED: ("changed no bit", "make the tests reach it in every run"),
}


def _undecided(rows: Sequence[Row], kind: str) -> Weakness:
    name, fate = rows[0].unit.name, rows[0].mutants[kind].fate
    what, remedy = _UNDECIDED[fate]
    if not rows[0].mutants[kind].was_found:
        what = "did not find its code again"
        remedy = "make each run build or generate the same code, and then run with --resume"
    elif (fate, kind) == (Fate.UNCHANGED, DROP):
        remedy = "its output always held the answer already, so fill that with other values before the call"
    # A kernel that no mutant has reached has shown nothing, and must not pass as checked.
    subjects = tuple((row, kind) for row in rows) if fate is Fate.UNCHANGED else ()
    reason = f"the {kind} mutant of {name} {what}"
    return Weakness(title=f"{fate} {kind} of {name}", reason=reason, remedy=remedy, subjects=subjects)


class SuiteMutants:
    """The weaknesses of one suite, beside its `must_catch` and the lock."""

    def __init__(self, needs: SuiteNeeds) -> None:
        self._needs = needs
        self._rows = [row for table in needs.tables for row in table.rows]
        self._asked = [row for row in self._rows if row.must_catch and row.values]
        self._found = [weakness for table in needs.tables for weakness in weaknesses(table)]
        self._found += map(_impossible, (row for row in self._asked if not row.possible_mutants))
        self._found += map(_never_ran, filter(self._is_overlooked, self._rows))

    def _is_overlooked(self, row: Row) -> bool:
        """Say whether `must_catch` names a kernel that no passing cell ran, and `must_run` lets that pass."""
        is_named = row.must_catch - {"*"} or (row.must_catch and not self._asked)
        return bool(is_named) and not row.values and (row.is_accepted or not row.required)

    def _untried(self) -> list[str]:
        """Return the kernels of which some build lacks a mutant. A copy in another file may have had it."""
        tried: set[tuple[str, ...]] = set()
        for row in self._rows:
            tried.update((row.machine, row.unit.name, kind, digest) for kind, _, digest in row.tried)
        names = set()
        for row in self._asked:
            if any((row.machine, row.unit.name, *each) not in tried for each in row.possible_mutants):
                names.add(row.unit.name)
        return sorted(names)

    def blockers(self) -> Iterator[Weakness]:
        for weakness in self._found:
            if self._unaccepted(weakness):
                yield Weakness(
                    title=weakness.title, reason=weakness.reason, remedy=f"{weakness.remedy}, {_ACCEPT}"
                )
        if names := self._untried():
            reason = (
                f"{MUST_CATCH} asks for mutants of {listed(names, most=_MOST_NAMED)} that have not been tried"
            )
            remedy = f"proofmatrix run --resume {shlex.quote(self._needs.suite)}"
            yield Weakness(title="untried mutants", reason=reason, remedy=remedy)
        for glob in self._unmatched():
            reason = f"{MUST_CATCH}: {glob!r} matches no kernel"
            yield Weakness(title=reason, reason=reason, remedy="take a name from `proofmatrix coverage`")

    def remarks(self) -> list[Weakness]:
        """Return what does not block."""
        required = [row for row in self._rows if row.required or row.must_catch]
        return [weakness for weakness in self._found if not self._unaccepted(weakness)] + uniform(required)

    def entries(self, *, accept: bool) -> Entries:
        """Return the lock's lines. Without `accept`, one stays until the tests have caught its mutants."""
        caught: dict[Line, set[str]] = defaultdict(set)
        failing: dict[Line, set[str]] = defaultdict(set)
        for row in self._rows:
            caught[_line(row)].update(
                kind for kind, mutant in row.mutants.items() if mutant.fate is Fate.CAUGHT
            )
            if row.mutants:
                caught[_line(row)].add(_NO_MUTANT)
        for row, kind in (subject for weakness in self._found for subject in weakness.subjects):
            caught[_line(row)].discard(kind)
            if accept and row.must_catch:
                failing[_line(row)].add(kind)
        entries = {}
        for line in {*failing, *self._needs.entries}:
            if kinds := self._needs.entries.get(line, Entry()).unchecked - caught[line] | failing[line]:
                entries[line] = Entry(unchecked=frozenset(kinds))
        return entries

    def unaccepted_names(self) -> list[str]:
        return sorted({row.unit.name for weakness in self._found for row in self._unaccepted(weakness)})

    def _unaccepted(self, weakness: Weakness) -> list[Row]:
        rows = []
        for row, kind in weakness.subjects:
            lines = [(heading_of(file, "kernel"), _line(row)[1]) for file in row.files]
            if row.must_catch and not any(
                kind in self._needs.entries.get(n, Entry()).unchecked for n in lines
            ):
                rows.append(row)
        return rows

    def _unmatched(self) -> list[str]:
        """Return the globs that select nothing, once every cell that states them has listed its kernels."""
        counted = {cell for table in self._needs.tables for cell in table.counted}
        settled = {glob for row in self._rows for glob in row.must_catch}
        stated: dict[str, None] = {}
        for cell in self._needs.cells:
            globs = [glob for glob in cell.settings.options.get(MUST_CATCH, ()) if not glob.startswith("!")]
            stated.update(dict.fromkeys(globs))
            settled.update(() if cell.id in counted else globs)
        return [glob for glob in stated if glob not in settled]


def _impossible(row: Row) -> Weakness:
    name = row.unit.name
    return Weakness(
        title=f"no mutant of {name}",
        reason=f"no mutant of {name} can be made, since its emulator saw no result leave a vector register",
        remedy=f'add "!{name}" to {MUST_CATCH}',
        subjects=((row, _NO_MUTANT),),
    )


def _never_ran(row: Row) -> Weakness:
    name = row.unit.name
    return Weakness(
        title=f"no mutant of {name}",
        reason=f"{MUST_CATCH} asks for mutants of {name}, which no passing cell ran",
        remedy=f'add a test or a chip that runs it, or add "!{name}" to {MUST_CATCH}',
        subjects=((row, _NO_MUTANT),),
    )


def _line(row: Row) -> Line:
    return heading_of(row.unit.file, "kernel"), f"{visible(row.unit.name)} (mutants)"
