"""Choose the mutants of each kernel from the outlets that ran, and find the kernels with uniform inputs."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.evidence.counts import CodeFile, Site
from orchestrator.axes.tier.evidence.scope import Scope, named_globs
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.scan.functions import Function, function_named
from orchestrator.model import Cell
from orchestrator.units import DROP, MUST_CATCH, NAN, VALUE, Lead, Sabotage, Unit

_STORE, _GENERAL, _BRANCH, _STACK, _RETURN = "store", "general", "branch", "stack", "return"
#: These globs match the mnemonics of x86, Arm and RISC-V.
_FLOAT_ARITHMETIC = (
    *(f"*{operation}*P[SDH]" for operation in ("ADD", "SUB", "MUL", "DIV", "SQRT", "DP")),
    *(f"F{operation}*" for operation in ("ADD", "SUB", "MUL", "DIV", "SQRT", "ML", "MAD", "MOP", "DOT")),
    *(f"VF*{operation}*" for operation in ("ADD", "SUB", "MUL", "DIV", "SQRT", "MACC", "SUM")),
    "BF[DM]*",
)
#: A function that has only these copies, fills or clears memory, or does scalar arithmetic.
_NO_ARITHMETIC = (
    *("*MOV*", "*XOR*", "*BROADCAST*", "*INSERT*", "*PINSR*", "*UNPCK*", "*S[SD]", "*2SI", "*MXCSR", "CRC32"),
    *("LD*", "ST*", "DUP*", "INS", "PTRUE*", "WHILE*", "CNT?", "INC?", "VSET*", "V[LS]E[0-9]*", "VMV*"),
)
_LONGEST_FUNCTION = 1 << 24
_ALL_ADDRESSES = 1 << 63
_MOST_LEADS = 8
_LONGEST_COMMAND = 500


class _Outlet(NamedTuple):
    kind: str
    lanes: str
    #: How often it ran.
    runs: int


class Saboteur:
    """Adds to each unit of one cell what a mutant of it needs."""

    def __init__(self, cell: Cell, scope: Scope, architecture: Architecture) -> None:
        self._scope, self._architecture = scope, architecture
        self._must_catch: Sequence[str] = cell.settings.options.get(MUST_CATCH, ())
        self._names_files = bool(named_globs(cell))
        self._outlets: dict[CodeFile, dict[Function, list[_Outlet]]] = {}

    def refined(self, unit: Unit, sites: Sequence[Site]) -> Unit:
        globs = self._globs_that_select(unit)
        if not unit.ran_at or not (globs or self._is_under_test(unit)):
            return replace(unit, must_catch=globs) if globs else unit
        copies: dict[tuple[CodeFile, Function], int] = {}
        for site in sites:
            if site.offset is not None and site.file.ran.identity:
                copies.setdefault((site.file, site.function), site.offset)
        outlets = [outlet for file, function in copies for outlet in self._outlets_in(file)[function]]
        mnemonics = {site.mnemonic for site in sites if self._is_vector(site)}
        computes = not all(_matches(mnemonic, _NO_ARITHMETIC) for mnemonic in mnemonics)
        has_floats = any(_matches(mnemonic, _FLOAT_ARITHMETIC) for mnemonic in mnemonics)
        kinds = _kinds({outlet.kind for outlet in outlets}, computes=computes, has_floats=has_floats)
        sabotage = Sabotage(
            kinds=kinds,
            places=tuple(sorted({_place(file, offset) for (file, _), offset in copies.items()})),
            runs=sum(outlet.runs for outlet in outlets),
            leads=_leads(sites),
        )
        uniform = _is_uniform(outlets) if computes else None
        return replace(
            unit, must_catch=globs, sabotage=sabotage if kinds and copies else None, uniform=uniform
        )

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

    def _outlets_in(self, file: CodeFile) -> dict[Function, list[_Outlet]]:
        if file not in self._outlets:
            runs = Counter[object]()
            for (place, _), reached in file.ran.sites.items():
                runs[place] += reached.count
            self._outlets[file] = defaultdict(list)
            for offset, kind, lanes in file.ran.outlets:
                if runs[offset]:
                    self._outlets[file][file.function_at(offset)].append(_Outlet(kind, lanes, runs[offset]))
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


def _place(file: CodeFile, offset: int) -> str:
    """Return the function that holds an offset, as the launcher's `-mutant_in` takes it."""
    if file.path == GENERATED:
        for start, size, identity in reversed(file.ran.generated_identities):
            if start <= offset < start + size:
                return f"{identity}:0:{size:x}"
        return f"{file.ran.identity}:0:{_ALL_ADDRESSES:x}"
    function = file.function_at(offset)

    def is_inside(other: int) -> bool:
        return file.function_at(other) == function

    start = bisect_left(range(offset), True, lo=max(offset - _LONGEST_FUNCTION, 0), key=is_inside)
    end = bisect_left(range(offset + _LONGEST_FUNCTION), True, lo=offset, key=lambda at: not is_inside(at))
    return f"{file.ran.identity}:{start:x}:{end - start:x}"


def _leads(sites: Iterable[Site]) -> tuple[Lead, ...]:
    """Return what first reached its parts, named tests first, and then by how much they reached."""
    reached = Counter[Lead]()
    for site in sites:
        reached[Lead(command=site.command[:_LONGEST_COMMAND], test=site.test)] += 1
        reached.update(Lead(test=test) for test in site.other_tests if test)
    return tuple(sorted(reached, key=lambda lead: (not lead.test, -reached[lead])))[:_MOST_LEADS]
