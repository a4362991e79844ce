"""Find the kernels of an ELF file or a static archive."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from orchestrator.axes.tier import isa, runtimes
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.regions import Found, Region
from orchestrator.axes.tier.scan import copies, incidental
from orchestrator.axes.tier.scan.elf import regions_of
from orchestrator.axes.tier.scan.files import Member, damaged, members_of
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage
from orchestrator.axes.tier.scan.kernels import Contents, Kernel, named_apart
from orchestrator.axes.tier.scan.levels import rank
from orchestrator.axes.tier.scan.lines import source_lines
from orchestrator.axes.tier.scan.names import Mark, Names, code_symbols, names_in, symbol_marks
from orchestrator.axes.tier.scan.stripped import hides_its_c_library
from orchestrator.errors import UsageError
from orchestrator.model import Ask
from orchestrator.support.text import listed

#: Gives the way into a container, for an architecture whose decoder lives in one.
AskFor = Callable[[Architecture], Ask | None]
#: Address -> the sets that the instruction there needs.
_Instructions = dict[int, tuple[str, ...]]
_RELAXING_MACHINES = ("EM_RISCV", "EM_LOONGARCH")
_HIDDEN_LIBC = "{} is static and stripped, so must_cover also asks for the kernels of its C library"
_COLD_PART = re.compile(r"\.cold(\.\d+)?$")


@dataclass(frozen=True)
class _Object:
    member: Member
    image: ElfImage
    architecture: Architecture
    #: By the number of the section.
    regions: Mapping[int, Region]


def contents_of(
    path: Path,
    label: str = "",
    *,
    ask_for: AskFor | None = None,
    debug: bytes = b"",
    with_lines: bool = False,
) -> Contents:
    """Scan a file that the user knows as `label`. Raises `UsageError` where it cannot be read."""
    objects = [_open(member) for member in members_of(path, label or str(path))]
    if not objects:
        return Contents(architecture="")
    architecture = objects[0].architecture
    if stranger := next((each for each in objects if each.architecture is not architecture), None):
        cause = (
            f"{stranger.member.label}: built for {stranger.architecture.title}, unlike the members before it"
        )
        raise UsageError(cause, "build the archive again from nothing")
    regions = [region for each in objects for region in each.regions.values()]
    decoded = architecture.vector_instructions(regions, ask_for(architecture) if ask_for else None)
    scan, remaining = _Scan(architecture), iter(decoded)
    for each in objects:
        with _reading(each.member):
            scan.add(each, {number: next(remaining) for number in each.regions}, debug, with_lines)
    name = PurePosixPath(label or path).name
    kernels = named_apart(incidental.marked(scan.kernels, objects[0].member.data, name))
    return Contents(
        architecture=architecture.name,
        identity=scan.identity if len(objects) == 1 else "",
        layout=objects[0].image.layout,
        code_may_move=objects[0].image.elf["e_machine"] in _RELAXING_MACHINES,
        kernels=tuple(kernel for kernel in kernels if not _is_a_dependencys_baseline(kernel)),
        sets={isa_set: dict(counts) for isa_set, counts in scan.sets.items()},
        sources=tuple(scan.sources),
        undecoded=sum(found.undecoded for found in decoded),
        problem=_HIDDEN_LIBC.format(label) if hides_its_c_library(path) and not debug else scan.problem,
    )


def _is_a_dependencys_baseline(kernel: Kernel) -> bool:
    """Say whether a kernel is such as `memchr`'s `find_sse2`, which Rust links into every program."""
    return kernel.is_baseline and kernel.incidental == incidental.DEPENDENCY


@contextmanager
def _reading(member: Member) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise damaged(member.label, f"its ELF headers cannot be read ({error})") from None


def _open(member: Member) -> _Object:
    with _reading(member):
        image = ElfImage(member.data)
        architecture = isa.for_elf_machine(image.elf["e_machine"])
        if architecture is None or architecture.is_little_endian != image.elf.little_endian:
            known = listed([each.title for each in isa.architectures().values()], "or")
            machine = image.elf.get_machine_arch()
            if architecture:
                machine = f"{'little' if image.elf.little_endian else 'big'}-endian {architecture.title}"
            cause = f"{member.label}: built for {machine}, which proofmatrix has no chip for"
            raise UsageError(cause, f"scan a build for {known}")
        return _Object(member, image, architecture, regions_of(image, member.label))


class _Scan:
    """A scan in progress, which gathers the decoded instructions of a file's objects into functions."""

    def __init__(self, architecture: Architecture) -> None:
        self._architecture = architecture
        self.kernels: list[Kernel] = []
        self.sets: dict[str, Counter[str]] = defaultdict(Counter)
        self.sources: dict[str, int] = {}
        self.identity = self.problem = ""

    def add(self, source: _Object, decoded: Mapping[int, Found], debug: bytes, with_lines: bool) -> None:
        if not source.image.linked:
            sections = _sections_of_an_object(source, decoded)
            self._add_kernels([kernel for section in sections for kernel in self._kernels(*section)], {})
            return
        placed = [(source.regions[number].address, found) for number, found in decoded.items()]
        entries = {base + at for base, found in placed for at in found.entries}
        instructions = {base + at: sets for base, found in placed for at, sets in found.instructions.items()}
        names = names_in(source.member.data, source.member.label, debug, entries)
        self.identity, self.problem = source.image.identity(), names.problem
        kernels = self._kernels(names, instructions)
        # A library that was never loaded must not be covered by a test's own copy of its code.
        if _is_program(source.image, names):
            regions, is_x86 = source.regions.values(), "SSE2" in self._architecture.isa_sets
            kernels = [replace(k, digest=copies.digest_of(k, regions, is_x86=is_x86)) for k in kernels]
        if with_lines and kernels:
            kernels = list(self._with_lines(kernels, source.member.data, debug))
        self._add_kernels(kernels, names.sources)

    def _add_kernels(self, kernels: Sequence[Kernel], sources: Mapping[tuple[int, str], int]) -> None:
        base = len(self.kernels)
        for position, first in enumerate(copies.originals([kernel.function for kernel in kernels], sources)):
            self.kernels.append(
                replace(kernels[position], copy_of=None if first == position else base + first)
            )

    def _kernels(self, names: Names, instructions: _Instructions) -> list[Kernel]:
        functions: dict[Function, _Instructions] = defaultdict(dict)
        for address, sets in instructions.items():
            functions[names.at_address(address)][address] = sets
        _join_cold_parts(functions)
        is_runtime, kernels = runtimes.linked_in(names), []
        for function in sorted(functions, key=lambda function: function.start):
            counts = Counter(isa_set for sets in functions[function].values() for isa_set in sets)
            if is_runtime(function, counts):
                continue
            for isa_set, count in counts.items():
                self.sets[isa_set][function.name if function.symbols else ""] += count
            if not counts.keys() <= self._architecture.ordinary_sets or self._is_for_the_baseline(function):
                kernels.append(self._kernel(function, functions[function]))
        return kernels

    def _is_for_the_baseline(self, function: Function) -> bool:
        """Say whether a name such as `add_sse2` shows that the function was written for a baseline set."""
        for name in function.names:
            words = incidental.words_of(name)
            for isa_set in map(str.lower, self._architecture.ordinary_sets):
                # `sse` is inside many words, and `sse2` in none.
                if isa_set in words or (not isa_set.isalpha() and isa_set in name.lower()):
                    return True
        return False

    def _kernel(self, function: Function, instructions: _Instructions) -> Kernel:
        addresses = sorted(instructions)
        members = defaultdict(list)
        for index, address in enumerate(addresses):
            for isa_set in instructions[address]:
                members[isa_set].append(index)
        # An instruction that needs a base and an extension, such as NEON and AES, speaks for the extension.
        uses = Counter(max(sets, key=lambda name: -len(members[name])) for sets in instructions.values())
        above_baseline = members.keys() - self._architecture.ordinary_sets
        sets = sorted(above_baseline or members)
        sets.sort(key=lambda name: (rank(self._architecture, name), uses[name]), reverse=True)
        return Kernel(
            name=function.original_name,
            function=function,
            sets=tuple(sets),
            offsets=tuple(address - function.start for address in addresses),
            members={isa_set: tuple(members[isa_set]) for isa_set in sets},
            is_baseline=not above_baseline,
        )

    def _with_lines(self, kernels: Sequence[Kernel], data: bytes, debug: bytes) -> Iterator[Kernel]:
        addresses = [kernel.function.start + offset for kernel in kernels for offset in kernel.offsets]
        known = source_lines(data, addresses) or source_lines(debug, addresses)
        for kernel in kernels:
            found = [known.get(kernel.function.start + offset) for offset in kernel.offsets]
            lines = tuple((self._source(line.path), line.number) if line else (0, 0) for line in found)
            yield replace(kernel, lines=lines) if any(found) else kernel

    def _source(self, path: str) -> int:
        return self.sources.setdefault(path, len(self.sources))


def _is_program(image: ElfImage, names: Names) -> bool:
    has_loader = any(segment["p_type"] == "PT_INTERP" for segment in image.segments)
    return has_loader or image.elf["e_type"] == "ET_EXEC" or "main" in names.symbols()


def _sections_of_an_object(
    source: _Object, decoded: Mapping[int, Found]
) -> Iterator[tuple[Names, _Instructions]]:
    """Yield the names and instructions of each section, since the addresses of each start at 0."""
    symbols = defaultdict(list)
    for symbol in code_symbols(source.image):
        symbols[symbol.section].append(symbol)
    file = PurePosixPath(source.member.label).name
    for number, found in decoded.items():
        if found.instructions:
            yield (
                Names(file, [Mark(0), *symbol_marks(symbols[number], (), found.entries)]),
                found.instructions,
            )


def _join_cold_parts(functions: dict[Function, _Instructions]) -> None:
    """Join each `name.cold`, where the compiler moved a function's unlikely paths, to its function."""
    by_symbol = defaultdict(list)
    for function in functions:
        by_symbol[function.symbol].append(function)
    for part in [function for function in functions if _COLD_PART.search(function.symbol)]:
        if len(owners := by_symbol[_COLD_PART.sub("", part.symbol)]) == 1:
            functions[owners[0]].update(functions.pop(part))
