"""Tell the runtimes, which `runtimes.toml` lists, from the code under test."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.model import Plan

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.names import Function, Names

#: C++ has a namespace `std` too, so the symbol must be in one of Rust's two manglings.
_RUST_SYMBOL = re.compile(r"_R[NIC][\w$]*C|_ZN.*17h[0-9a-f]{16}E")
_CRATE = re.compile(r"(?<![\w:])(\w+)::")


@cache
def _table() -> Mapping[str, Any]:
    return tomllib.loads(Path(__file__).with_name("runtimes.toml").read_text(encoding="utf-8"))


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")


@cache
def _file_patterns() -> Mapping[str, tuple[re.Pattern[str], re.Pattern[str]]]:
    """Return two patterns for each runtime.

    One matches file names. The other matches whole paths, for the globs that name a folder.
    """
    return {
        runtime: (_any_of(g for g in globs if "/" not in g), _any_of(f"*/{g}" for g in globs if "/" in g))
        for runtime, globs in _table()["files"].items()
    }


def by_file(path: str) -> str:
    """Return the runtime that a file belongs to, or "". A file of the workspace belongs to none."""
    if path.startswith(("/", "<")):
        name = path.rpartition("/")[2]
        for runtime, (names, paths) in _file_patterns().items():
            if names.match(name) or paths.match(path):
                return runtime
    return ""


def writes_code(runtime: str) -> bool:
    """Say whether the code that a process of this runtime writes at run time is the runtime's too."""
    return runtime in _table()["generated"]["written_by"]


def is_virtual_machine(runtime: str) -> bool:
    """Say whether a runtime generates vector code in every process, as Java and Node do."""
    return runtime in _table()["generated"]["virtual_machines"]


def is_rust(symbol: str) -> bool:
    return bool(_RUST_SYMBOL.match(symbol))


def is_inlined_by_rust(isa_set: str) -> bool:
    """Say whether Rust's standard library brings this set into the functions that use the library."""
    return isa_set in _table()["inlined"]["rust"]


def under_test(plan: Plan) -> frozenset[str]:
    """Return the runtimes that the suite is testing, which shows in a variable that steers their dispatch."""
    commands = re.sub(r"(?m)(^|\s)#.*", "", plan.run or "")
    return frozenset(
        runtime
        for variable, runtime in _table()["variables"].items()
        if variable in plan.env or variable in plan.passed_env or re.search(rf"\b{variable}=", commands)
    )


@dataclass(frozen=True)
class LinkedRuntime:
    """The runtime that is linked into one file. Calling it says whether a function is the runtime's."""

    name: str = ""
    matches: Callable[[str], object] = lambda symbol: False
    addresses: range = range(0)
    #: Names that are the project's wherever they lie outside `addresses`, although `matches` takes them.
    is_projects: Callable[[str], object] = lambda symbol: False
    #: The addresses that surely hold the project's own objects.
    projects_addresses: range = range(0)
    crates: frozenset[str] = frozenset()
    crate_sets: frozenset[str] = frozenset()
    is_callers_code: Callable[[str], object] = lambda name: False

    def __call__(self, function: Function, sets: Iterable[str]) -> bool:
        if function.start in self.addresses:
            return True
        if any(map(self.matches, function.symbols)):
            return not self.addresses or not self._is_the_projects(function)
        may_be_rusts = bool(self.crates) and is_rust(function.symbol)
        return may_be_rusts and self.crate_sets.issuperset(sets) and self._is_in_its_crates(function.name)

    def is_named_by(self, glob: str) -> bool:
        return bool(self.matches(glob) and not self.is_projects(glob)) or self._is_in_its_crates(glob)

    def _is_the_projects(self, function: Function) -> bool:
        is_among_its_objects = function.start in self.projects_addresses and function.symbol.startswith("__")
        return is_among_its_objects or bool(self.is_projects(function.symbol))

    def _is_in_its_crates(self, name: str) -> bool:
        """Say whether a name mentions only the library's crates, unlike `<Vec<f32> as ours::Dot>::dot`."""
        crates = _CRATE.findall(name)
        return bool(crates) and self.crates.issuperset(crates) and not self.is_callers_code(name)


def linked_in(names: Names) -> LinkedRuntime:
    """Return the runtime in a file. A Go program may hold a static C library as well."""
    addresses = names.addresses()
    found = [
        linked
        for linked in _table()["linked"]
        if not addresses.keys().isdisjoint(linked["signs"])
        and addresses.keys() >= set(linked.get("beside", ()))
    ]
    return _joined(found, addresses)


def suggested_by(symbols: Collection[str]) -> LinkedRuntime:
    """Return the runtime that a file may hold, where only some of its functions' names are known."""
    return _joined(
        [each for each in _table()["linked"] if any(map(_any_of(each["traces"]).match, symbols))], {}
    )


def _joined(found: Sequence[Mapping[str, Any]], addresses: Mapping[str, int]) -> LinkedRuntime:
    def every(key: str) -> list[str]:
        return [item for linked in found for item in linked.get(key, ())]

    symbols = _any_of([*every("symbols"), *(f"{package}[./]*" for package in every("packages"))])
    lookalikes = "".join(f"(?!{pattern})" for pattern in every("lookalikes"))
    matches = re.compile(f"{lookalikes}(?:{symbols.pattern})").match
    return LinkedRuntime(
        name=" or ".join(linked["name"] for linked in found),
        matches=matches,
        addresses=_span(addresses, every("bounds")),
        is_projects=re.compile("|".join(every("not_outside_bounds")) or "(?!)").match,
        # The linker puts the project's objects straight after the start-up code, which ends in `frame_dummy`.
        projects_addresses=range(
            addresses.get("frame_dummy", addresses.get("main", 0)), addresses.get("main", 0)
        ),
        crates=frozenset(every("crates")),
        crate_sets=frozenset(every("crate_sets")),
        is_callers_code=_any_of(every("callers_code")).match,
    )


def _span(addresses: Mapping[str, int], bounds: Sequence[str]) -> range:
    """Return the addresses from the first of the bounds to the last symbol that any of them matches."""
    first = min((addresses[symbol] for symbol in bounds if symbol in addresses), default=None)
    if first is None:
        return range(0)
    is_bound = _any_of(bounds).match
    span = range(first, max(address for symbol, address in addresses.items() if is_bound(symbol)) + 1)
    # A linker that sorts functions mixes the two, and only the names are then left to go by.
    return range(0) if addresses.get("main", -1) in span else span
