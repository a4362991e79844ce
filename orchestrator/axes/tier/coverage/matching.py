"""Find the executed instructions of each kernel, among a cell's counts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.evidence.counts import CodeFile, Site
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.kernels import Contents, Kernel

SitesByFile = Mapping[CodeFile, Sequence[Site]]


@dataclass
class KernelRun:
    """What one cell executed of one kernel."""

    sites: list[Site] = field(default_factory=list)
    #: The index of an instruction in the kernel -> its count. It is empty where the emulator gives no places.
    hits: Counter[int] = field(default_factory=Counter)
    #: The kernel's sets of which an instruction ran.
    sets: set[str] = field(default_factory=set)

    def add_placed(self, kernel: Kernel, placed: Iterable[tuple[int, Site]]) -> None:
        for index, site in placed:
            self.sites.append(site)
            self.hits[index] += site.count
        if self.hits:
            # The scan's names for the sets are used, since they are what the gate will ask for.
            self.sets.update(
                name for name in kernel.sets if not self.hits.keys().isdisjoint(kernel.members[name])
            )

    def add_unplaced(self, sites: Sequence[Site], architecture: Architecture) -> None:
        self.sites += sites
        self.sets.update(architecture.without_width(name) for site in sites for name in site.sets)


class ExecutedFiles:
    """The files that ran, indexed so that a suite of many programs costs no more for each one."""

    def __init__(self, files: Iterable[CodeFile]) -> None:
        self._by_identity: dict[str, list[CodeFile]] = defaultdict(list)
        self._without_copy: list[CodeFile] = []
        for file in files:
            if file.kept:
                self._by_identity[file.identity].append(file)
            elif not file.path.startswith("<"):
                self._without_copy.append(file)

    def copies_of(self, label: str, contents: Contents) -> list[CodeFile]:
        """Return the files that are the named one, under whatever path or link they were loaded."""
        if not contents.identity:
            return []
        found = list(self._by_identity.get(contents.identity, ()))
        for file in self._without_copy:
            if file.path == label or (label.endswith(".so") and file.path.startswith(f"{label}.")):
                found.append(file)
        return found


def runs_in_copies(contents: Contents, copies: SitesByFile, architecture: Architecture) -> list[KernelRun]:
    """Match the kernels of a program or shared library by their addresses."""
    from orchestrator.axes.tier.scan.image import address_in

    by_address: dict[int | None, list[Site]] = defaultdict(list)
    for site in (site for sites in copies.values() for site in sites):
        by_address[None if site.offset is None else address_in(contents.layout, site.offset)].append(site)
    if any(site.offset is None for site in by_address.get(None, ())):
        return runs_by_symbol(contents, copies, architecture)
    runs = [KernelRun() for _ in contents.kernels]
    for kernel, run in zip(contents.kernels, runs, strict=True):
        addresses = enumerate(kernel.addresses)
        run.add_placed(kernel, ((index, site) for index, at in addresses for site in by_address.get(at, ())))
    return runs


def runs_by_symbol(contents: Contents, files: SitesByFile, architecture: Architecture) -> list[KernelRun]:
    """Match kernels by their symbols. An archive's code runs in the programs that link it."""
    runs = [KernelRun() for _ in contents.kernels]
    by_symbol: dict[str, set[int]] = defaultdict(set)
    for number, kernel in enumerate(contents.kernels):
        # Intel SDE gives demangled names, and does not tell a function from its specialised copies.
        for symbol in (*kernel.function.symbols, kernel.function.original_name):
            by_symbol[symbol].add(number)
    for file, function, sites in functions_of(files):
        numbers = sorted({number for symbol in function.symbols for number in by_symbol.get(symbol, ())})
        namesakes = [(contents.kernels[number], runs[number]) for number in numbers]
        if not namesakes and len(twins := _rust_twins(function, by_symbol)) == 1:
            twin = [(contents.kernels[number], runs[number]) for number in twins]
            if not _credit_by_layout(twin, file, function, sites, architecture):
                _credit_by_set(twin, sites, architecture)
        same_symbol = [
            (kernel, run) for kernel, run in namesakes if kernel.function.symbol in function.symbols
        ]
        if not namesakes or _credit_by_layout(same_symbol, file, function, sites, architecture):
            continue
        if sites[0].offset is None or contents.code_may_move:
            _credit_by_set(namesakes, sites, architecture)
    return runs


def _rust_twins(function: Function, by_symbol: Mapping[str, set[int]]) -> set[int]:
    """Return the kernels that have this Rust function's path.

    Cargo compiles a crate again for its unit tests, which gives every symbol another hash.
    """
    return by_symbol.get(function.name, set()) if runtimes.is_rust(function.symbol) else set()


def functions_of(files: SitesByFile) -> Iterator[tuple[CodeFile, Function, list[Site]]]:
    for file, sites in files.items():
        by_function = defaultdict(list)
        for site in sites:
            by_function[site.function].append(site)
        yield from ((file, function, found) for function, found in by_function.items())


def _credit_by_layout(
    namesakes: Sequence[tuple[Kernel, KernelRun]],
    file: CodeFile,
    function: Function,
    sites: Sequence[Site],
    architecture: Architecture,
) -> bool:
    """Credit the kernel whose instructions lie at the function's offsets, and say whether there is one.

    The name alone is not enough, since another object file may have a static function of that name.
    """
    addresses = [None if site.offset is None else file.names.address_of(site.offset) for site in sites]
    placed = [
        (at - function.start, site) for at, site in zip(addresses, sites, strict=True) if at is not None
    ]
    for kernel, run in namesakes if placed else ():
        if any(site.file is file for site in run.sites):
            continue
        index_at = {offset: index for index, offset in enumerate(kernel.offsets)}
        if all(_fits(kernel, index_at.get(at), site, architecture) for at, site in placed):
            run.add_placed(kernel, ((index_at[at], site) for at, site in placed if at in index_at))
            return True
    return False


def _fits(kernel: Kernel, index: int | None, site: Site, architecture: Architecture) -> bool:
    sets = {architecture.without_width(name) for name in site.sets} - architecture.ordinary_sets
    return not any(map(architecture.is_vector, sets)) or (
        index is not None and not sets.isdisjoint(kernel.sets)
    )


def _credit_by_set(
    namesakes: Sequence[tuple[Kernel, KernelRun]], sites: Sequence[Site], architecture: Architecture
) -> None:
    """Credit the kernel of this name whose highest set ran, unless several kernels fit."""
    ran = {architecture.without_width(name) for site in sites for name in site.sets}
    if len(fitting := [run for kernel, run in namesakes if kernel.sets[0] in ran]) == 1:
        fitting[0].add_unplaced(sites, architecture)
