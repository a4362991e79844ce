"""Hold a cell's counts by file and function, and separate those that are evidence from the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators.code_rows import Kind, RanCode, RanFile
from orchestrator.axes.tier.emulators.histogram import Histogram
from orchestrator.axes.tier.evidence.scope import Scope
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.scan import stripped

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.kernels import Contents
    from orchestrator.axes.tier.scan.names import Function, Names


@dataclass(frozen=True, kw_only=True, eq=False)
class CodeFile:
    #: It is relative in the workspace, absolute in the image, or else `<generated>` or `<vdso>`.
    path: str
    #: The runtime that the whole file belongs to, if any.
    runtime: str
    #: Whether `code` selects it. A runtime that is linked into it is still left out.
    is_evidence: bool
    ran: RanFile
    #: The scans that told a static, stripped program's kernels from its C library's, by identity.
    all_own: Mapping[str, Contents] = field(default_factory=dict)

    @property
    def kept(self) -> Path | None:
        return self.ran.kept

    @property
    def debug(self) -> Path | None:
        return self.ran.debug

    @property
    def label(self) -> str:
        return "generated code" if self.path == GENERATED else self.path.rpartition("/")[2]

    @property
    def needs_a_copy(self) -> bool:
        """Say whether the emulator should have kept a copy. It cannot keep one of an unreadable file."""
        has_offsets = any(isinstance(place, int) for place, _ in self.ran.sites)
        return bool(self.kept) or (has_offsets and not self.path.startswith("<"))

    @cached_property
    def names(self) -> Names:
        # The ELF reader is slow to import, and a cell may have nothing to name.
        from orchestrator.axes.tier.scan.names import generated_names, names_of

        if self.path == GENERATED:
            return generated_names(self.ran.generated_names)
        return names_of(self.kept, self.path, self.debug)

    @cached_property
    def identity(self) -> str:
        """Return the digest that the copies of this build share. It is empty if no copy can be read."""
        from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage

        try:
            return ElfImage(self.kept.read_bytes()).identity() if self.kept else ""
        except (OSError, *DAMAGE):
            return ""

    @cached_property
    def linked_runtime(self) -> runtimes.LinkedRuntime:
        if self.runtime:
            return runtimes.LinkedRuntime()
        if self.kept:
            return runtimes.linked_in(self.names)
        return runtimes.suggested_by({place[0] for place, _ in self.ran.sites if isinstance(place, tuple)})

    @cached_property
    def hides_its_c_library(self) -> bool:
        """Say whether the file may hold a static C library that no symbols tell from its own code."""
        if self.runtime or not self.needs_a_copy:
            return False
        # Any program may hold a runtime, and only its names would show that.
        if self.names.problem and ".so" not in self.label:
            return True
        return not self.debug and stripped.hides_its_c_library(self.kept)

    @cached_property
    def own_addresses(self) -> frozenset[int]:
        """Return the instructions that are known to be the project's, although the file has no symbols."""
        kernels = self._own_scan.kernels if self._own_scan else ()
        return frozenset(address for kernel in kernels for address in kernel.addresses)

    @property
    def _own_scan(self) -> Contents | None:
        return self.all_own.get(self.identity) if self.all_own else None

    @cached_property
    def holds_rust(self) -> bool:
        """Say whether the file has Rust code, or is stripped and seems to."""
        if self.runtime or not self.kept:
            return False
        if self._own_scan:
            return self._own_scan.holds_rust
        has_symbols = any(map(runtimes.is_rust, self.names.symbols()))
        return has_symbols or (not self.debug and stripped.may_hold_rust(self.kept))

    def function_at(self, place: int | tuple[str, ...]) -> Function:
        from orchestrator.axes.tier.scan.names import Function

        return self.names.at(place) if isinstance(place, int) else Function(start=0, symbols=place)


@dataclass(frozen=True, kw_only=True, slots=True)
class Site:
    """One instruction that is not a plain integer one. Under Intel SDE it is one row of a function."""

    file: CodeFile
    place: int | tuple[str, ...]
    mnemonic: str
    #: Its sets, with their widths.
    sets: tuple[str, ...]
    count: int
    #: The command line and the test that first reached it.
    command: str
    test: str
    #: Some tests that reached it first in other launches.
    other_tests: tuple[str, ...] = ()
    #: The runtime inside its file that it belongs to, or may belong to.
    linked_runtime: str = ""

    @property
    def offset(self) -> int | None:
        return self.place if isinstance(self.place, int) else None

    @property
    def function(self) -> Function:
        return self.file.function_at(self.place)

    @property
    def is_runtime(self) -> bool:
        return bool(self.file.runtime or self.linked_runtime)

    @property
    def is_evidence(self) -> bool:
        return self.file.is_evidence and not self.linked_runtime


@dataclass(frozen=True, kw_only=True)
class CodeCounts:
    files: tuple[CodeFile, ...]
    sites: tuple[Site, ...]
    #: Why the counts may be too low. It is empty where they are exact.
    undercount: str
    #: The instructions that the emulator could not place in any file. They can cover no file and no kernel.
    unplaced: Histogram
    #: A runtime whose generated code may be among the instructions that no file holds.
    unplaced_runtime: str = ""
    #: Turns a path of the sandbox into the one that the user writes.
    shown: Callable[[str], str] = str
    #: The evidence, by the label of its file.
    counted: dict[str, Histogram] = field(default_factory=dict)
    #: The counts that are not evidence, by a label that says whose they are: `libc.so.6 (the C library)`.
    left_out: dict[str, Histogram] = field(default_factory=dict)


#: Stands for the runtime of an instruction that may be the program's own or its C library's.
HIDDEN_LIBC = "static with no symbols, so this may be its C library"


def attribute(
    ran: RanCode, scope: Scope, architecture: Architecture, scans: Iterable[Contents] = ()
) -> CodeCounts:
    """Decide for each file and instruction whether it is evidence, a runtime's, or outside `code`."""
    all_own = {contents.identity: contents for contents in scans if contents.is_all_own}
    files = tuple(_code_file(file, ran, scope, all_own) for file in ran.files.values())
    counted: dict[str, Histogram] = defaultdict(lambda: Histogram(architecture=architecture))
    left_out: dict[str, Histogram] = defaultdict(lambda: Histogram(architecture=architecture))
    sites: list[Site] = []
    for file in files:
        found = list(_sites(file, architecture))
        sites += found
        if not file.is_evidence:
            left_out[f"{file.label} ({file.runtime or 'not in `code`'})"].add_totals(file.ran.totals)
            continue
        linked: dict[str, Counter[Kind]] = defaultdict(Counter)
        for site in found:
            if site.linked_runtime:
                linked[site.linked_runtime][site.mnemonic, ",".join(site.sets)] += site.count
        counted[file.label].add_totals(file.ran.totals - sum(linked.values(), Counter()))
        for runtime, totals in linked.items():
            left_out[f"{file.label} ({runtime})"].add_totals(totals)
    return CodeCounts(
        files=files,
        sites=tuple(sites),
        undercount=ran.undercount,
        unplaced=ran.unplaced or Histogram(architecture=architecture),
        unplaced_runtime=ran.unplaced_runtime,
        shown=scope.shown,
        counted=dict(counted),
        left_out=dict(left_out),
    )


def _split(sets: str) -> tuple[str, ...]:
    return tuple(sets.split(",")) if sets else ()


def _code_file(file: RanFile, ran: RanCode, scope: Scope, all_own: Mapping[str, Contents]) -> CodeFile:
    path = scope.shown(file.path)
    runtime = _writer(file, ran.files.values(), scope) if path == GENERATED else runtimes.by_file(path)
    return CodeFile(
        path=path, runtime=runtime, is_evidence=scope.takes(path, runtime), ran=file, all_own=all_own
    )


def _writer(generated: RanFile, files: Iterable[RanFile], scope: Scope) -> str:
    """Return the runtime that wrote some generated code, if the process that ran it was that runtime's."""
    if generated.writer:
        return generated.writer
    paths = ["/" + program.rpartition("/")[2] for program in generated.programs]
    paths += [scope.shown(file.path) for file in files if file.programs & generated.programs]
    return next(filter(runtimes.writes_code, map(runtimes.by_file, paths)), "")


def _sites(file: CodeFile, architecture: Architecture) -> Iterator[Site]:
    for (place, (mnemonic, joined)), reached in file.ran.sites.items():
        sets, linked = _split(joined), ""
        if file.linked_runtime.name and file.linked_runtime(file.function_at(place), sets):
            linked = file.linked_runtime.name
        elif file.hides_its_c_library and all(map(architecture.c_library_may_run, sets)):
            is_own = isinstance(place, int) and file.names.address_of(place) in file.own_addresses
            # Go's functions keep their names in a stripped program.
            linked = "" if is_own or file.function_at(place).symbols else HIDDEN_LIBC
        yield Site(
            file=file,
            place=place,
            mnemonic=mnemonic,
            sets=sets,
            count=reached.count,
            command=reached.command,
            test=reached.test,
            other_tests=reached.other_tests,
            linked_runtime=linked,
        )
