"""Choose the mutants of each kernel from the outlets that ran, and find the kernels with uniform inputs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators.code_rows import RanCode, Reached
from orchestrator.axes.tier.evidence.counts import CodeFile, Site
from orchestrator.axes.tier.evidence.scope import Scope, named_globs
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.scan.functions import Function, function_named
from orchestrator.model import Cell
from orchestrator.units import DROP, MUST_CATCH, NAN, NO_NAME, VALUE, Lead, Sabotage, Unit

_STORE, _GENERAL, _BRANCH, _STACK, _RETURN = "store", "general", "branch", "stack", "return"
_LONGEST_FUNCTION = 1 << 24
_ALL_ADDRESSES = 1 << 63
#: These bits of a generated function's identity come from its name and size (see counts/mutant.h).
_FAMILY = 0xFFFFFFFF_00000000
#: A launcher has room for 4,096, which the copies of a kernel share.
_MOST_PLACES = 1024
_MOST_LEADS = 8
_LONGEST_COMMAND = 500

#: A function, and the number of a kernel inside it. In a stripped file, nameless code may be one function.
_Part = tuple[Function, int]


class _Outlet(NamedTuple):
    kind: str
    lanes: str
    offset: int
    #: How often it ran.
    runs: int
    #: That of its function, if that is generated.
    identity: int


class Place(NamedTuple):
    """Some code, which the launcher's `-mutant_in` takes as text."""

    identity: int
    start: int = 0
    size: int = _ALL_ADDRESSES

    def __str__(self) -> str:
        return ":".join(f"{number:x}" for number in self)

    @classmethod
    def parse(cls, text: str) -> Place:
        return cls(*(int(number, 16) for number in text.split(":")))


def family_of(identity: int) -> int:
    return identity & _FAMILY


class Saboteur:
    """Adds to each unit of one cell what a mutant of it needs."""

    def __init__(self, cell: Cell, scope: Scope, architecture: Architecture, code: RanCode) -> None:
        self._scope, self._architecture = scope, architecture
        self._must_catch: Sequence[str] = cell.settings.options.get(MUST_CATCH, ())
        self._names_files = bool(named_globs(cell))
        self._outlets: dict[CodeFile, dict[_Part, list[_Outlet]]] = {}
        identities = {identity for file in code.files.values() for *_, identity in file.outlets}
        self._family_sizes = Counter(map(family_of, identities))

    def refined(self, unit: Unit, sites: Sequence[Site], starts: Sequence[int] = ()) -> Unit:
        """`starts` has the sorted addresses of the file's kernels, which a stripped file may not mark."""
        globs = self._globs_that_select(unit)
        if not unit.ran_at or not (globs or self._is_under_test(unit)):
            return replace(unit, must_catch=globs) if globs else unit
        copies: dict[tuple[CodeFile, _Part], list[Site]] = defaultdict(list)
        for site in sites:
            if site.offset is not None and site.file.ran.identity:
                copies[site.file, _part_at(site.file, site.offset, starts)].append(site)
        outlets, places = [], []
        for (file, part), found in copies.items():
            own = self._outlets_in(file, starts)[part]
            if unit.inlined_in:
                # The rest of the function is its caller's, or another kernel's.
                offsets = {site.offset for site in found}
                own = [outlet for outlet in own if outlet.offset in offsets]
                places += [Place(int(file.ran.identity, 16), outlet.offset, 1) for outlet in own]
            elif unit.file != GENERATED:
                places.append(_place(file, found[0].offset or 0, starts))
            outlets += own
        if unit.file == GENERATED:
            sabotage = self._of_generated(copies)
        else:
            # A library's kernels have no digest, so its build stands in. An archive's lie in other files.
            builds = [file.ran.identity for file, _ in copies if file.path == unit.file]
            sabotage = self._sabotage(sites, outlets, places, unit.digest or min(builds, default=""))
        uniform = _is_uniform(outlets) if self._computes(self._mnemonics(sites)) else None
        return replace(unit, must_catch=globs, sabotage=sabotage, uniform=uniform)

    def _of_generated(self, copies: Mapping[tuple[CodeFile, _Part], Sequence[Site]]) -> Sabotage | None:
        """Tell the functions of one name apart by their contents."""
        sites: dict[int, list[Site]] = defaultdict(list)
        outlets: dict[int, list[_Outlet]] = defaultdict(list)
        for (file, part), found in copies.items():
            own = self._outlets_in(file, ())[part]
            for outlet in own:
                outlets[outlet.identity].append(outlet)
            for identity in {outlet.identity for outlet in own}:
                sites[identity] += found
        variants = []
        for identity in sorted(outlets):
            # Its contents may hold an address that the emulator did not know for one, and so never recur.
            family = family_of(identity)
            place = Place(family if family and self._family_sizes[family] == 1 else identity)
            # Code that the perf map named only after it had run was nameless to the emulator.
            digest = f"{identity:x}" if family else NO_NAME
            if variant := self._sabotage(sites[identity], outlets[identity], [place], digest):
                variants.append(variant)
        return Sabotage(kinds={}, variants=tuple(variants)) if variants else None

    def _sabotage(
        self, sites: Sequence[Site], outlets: Sequence[_Outlet], places: Sequence[Place], digest: str
    ) -> Sabotage | None:
        mnemonics = self._mnemonics(sites)
        has_floats = any(_matches(mnemonic, self._architecture.float_arithmetic) for mnemonic in mnemonics)
        that_ran = {outlet.kind for outlet in outlets if outlet.runs}
        kinds = _kinds(that_ran, computes=self._computes(mnemonics), has_floats=has_floats)
        if not kinds or not 0 < len(places) <= _MOST_PLACES:
            return None
        return Sabotage(
            kinds=kinds,
            places=tuple(sorted(set(map(str, places)))),
            runs=sum(outlet.runs for outlet in outlets),
            leads=leads_of(sites),
            digest=digest,
        )

    def _mnemonics(self, sites: Iterable[Site]) -> set[str]:
        return {site.mnemonic for site in sites if self._is_vector(site)}

    def _computes(self, mnemonics: Iterable[str]) -> bool:
        return not all(_matches(mnemonic, self._architecture.no_arithmetic) for mnemonic in mnemonics)

    def _globs_that_select(self, unit: Unit) -> tuple[str, ...]:
        if not self._must_catch:
            return ()
        function = function_named(unit.symbol or unit.name)
        if not function.is_selected_by(self._must_catch, unit.name):
            return ()
        globs = tuple(glob for glob in self._must_catch if function.is_selected_by([glob], unit.name))
        # A bare `*` asks for no function that would otherwise be left alone.
        return globs if globs != ("*",) or self._is_under_test(unit) else ()

    def _is_under_test(self, unit: Unit) -> bool:
        """Leave out a test's own loops, and the libraries that the tests only happen to use."""
        return not unit.incidental and (bool(unit.size) or self._names_files or self._scope.is_own(unit.file))

    def _is_vector(self, site: Site) -> bool:
        return any(self._architecture.is_vector(self._architecture.without_width(name)) for name in site.sets)

    def _outlets_in(self, file: CodeFile, starts: Sequence[int]) -> dict[_Part, list[_Outlet]]:
        if file not in self._outlets:
            runs = Counter[object]()
            for (place, _), reached in file.ran.sites.items():
                runs[place] += reached.count
            self._outlets[file] = defaultdict(list)
            for offset, kind, lanes, identity in file.ran.outlets:
                if runs[offset] or kind == _RETURN:
                    outlet = _Outlet(kind, lanes, offset, 0 if kind == _RETURN else runs[offset], identity)
                    self._outlets[file][_part_at(file, offset, starts)].append(outlet)
        return self._outlets[file]


@cache
def _matches(mnemonic: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(mnemonic, glob) for glob in globs)


def _kinds(outlets: set[str], *, computes: bool, has_floats: bool) -> dict[str, str]:
    """Return the outlets of each mutant. A wrong branch can lead round the stores, so they share none."""
    if _STORE in outlets or _GENERAL in outlets:
        chosen = f"{_STORE},{_GENERAL}"
    elif _BRANCH in outlets:
        return {VALUE: _BRANCH}
    elif has_floats or (computes and _STACK in outlets):
        chosen = f"{_STACK},{_RETURN}"
    else:
        return {}
    kinds = {VALUE: chosen}
    if _STORE in outlets:
        kinds[DROP] = _STORE
    if has_floats:
        kinds[NAN] = chosen
    return kinds


def _is_uniform(outlets: Iterable[_Outlet]) -> bool | None:
    """Return None unless most results left by wide stores. A kernel may clear memory beside its real work."""
    equal = others = 0
    for outlet in outlets:
        if outlet.lanes in ("varied", "unknown"):
            return False
        if outlet.lanes == "same":
            equal += outlet.runs
        elif outlet.kind != _STACK:
            others += outlet.runs
    return True if equal > others else None


def _part_at(file: CodeFile, offset: int, starts: Sequence[int]) -> _Part:
    function = file.function_at(offset)
    if function.symbols or not starts:
        return function, 0
    return function, bisect_right(starts, file.names.address_of(offset) or 0)


def _place(file: CodeFile, offset: int, starts: Sequence[int]) -> Place:
    """Return the function that holds an offset."""
    part = _part_at(file, offset, starts)

    def is_inside(other: int) -> bool:
        return _part_at(file, other, starts) == part

    start = bisect_left(range(offset), True, lo=max(offset - _LONGEST_FUNCTION, 0), key=is_inside)
    end = bisect_left(range(offset + _LONGEST_FUNCTION), True, lo=offset, key=lambda at: not is_inside(at))
    return Place(int(file.ran.identity, 16), start, end - start)


def leads_of(sites: Iterable[Site | Reached]) -> tuple[Lead, ...]:
    """Return what first reached its parts, named tests first, and then by how much they reached."""
    reached = Counter[Lead]()
    for site in sites:
        reached[Lead(command=site.command[:_LONGEST_COMMAND], test=site.test)] += 1
        reached.update(Lead(test=test) for test in site.other_tests if test)
    del reached[Lead()]
    return tuple(sorted(reached, key=lambda lead: (not lead.test, -reached[lead])))[:_MOST_LEADS]
