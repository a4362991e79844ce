"""Find the kernels of an ELF file or a static archive."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from orchestrator.axes.tier import isa, runtimes
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.regions import Found, Region
from orchestrator.axes.tier.scan import authors, baseline, copies, incidental, inlined
from orchestrator.axes.tier.scan.elf import regions_of
from orchestrator.axes.tier.scan.files import Member, damaged, members_of
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage
from orchestrator.axes.tier.scan.kernels import Author, Contents, Kernel, named_apart
from orchestrator.axes.tier.scan.levels import rank
from orchestrator.axes.tier.scan.lines import Origin, origins_of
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


class _Code(NamedTuple):
    """The vector instructions of a linked file, or of one section of an object."""

    instructions: _Instructions
    regions: Sequence[Region]
    origins: Mapping[int, Origin]
    has_digests: bool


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
    marked = incidental.marked(scan.kernels, objects[0].member.data, name, is_program=scan.is_program)
    kernels = [kernel for kernel in named_apart(marked) if not _is_a_dependencys_baseline(kernel)]
    return Contents(
        architecture=architecture.name,
        identity=scan.identity if len(objects) == 1 else "",
        layout=objects[0].image.layout,
        code_may_move=objects[0].image.elf["e_machine"] in _RELAXING_MACHINES,
        kernels=tuple(kernel for kernel in kernels if not kernel.inlined_in),
        inlined=tuple(kernel for kernel in kernels if kernel.inlined_in),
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
        self._is_x86 = "SSE2" in architecture.isa_sets
        self.kernels: list[Kernel] = []
        self.sets: dict[str, Counter[str]] = defaultdict(Counter)
        self.sources: dict[str, int] = {}
        self.identity = self.problem = ""
        self.is_program = False

    def add(self, source: _Object, decoded: Mapping[int, Found], debug: bytes, with_lines: bool) -> None:
        if not source.image.linked:
            kernels = []
            for names, instructions, region in _sections_of_an_object(source, decoded):
                code = _Code(instructions, [region], {}, has_digests=True)
                kernels += self._kernels(self._functions(names, instructions), code)
            self._add_kernels(kernels, {})
            return
        placed = [(source.regions[number].address, found) for number, found in decoded.items()]
        entries = {base + at for base, found in placed for at in found.entries}
        instructions = {base + at: sets for base, found in placed for at, sets in found.instructions.items()}
        names = names_in(source.member.data, source.member.label, debug, entries)
        self.identity, self.problem = source.image.identity(), names.problem
        self.is_program = _is_program(source.image, names)
        # A library that was never loaded must not be covered by a test's own copy of its code.
        code = _Code(instructions, list(source.regions.values()), {}, has_digests=self.is_program)
        functions = self._functions(names, instructions)
        functions = {each: at for each, at in functions.items() if self._may_hold_a_kernel(each, at, code)}
        if with_lines:
            wanted = [address for addresses in functions.values() for address in addresses]
            code = code._replace(origins=origins_of(source.member.data, wanted) or origins_of(debug, wanted))
        self._add_kernels(self._kernels(functions, code), names.sources)
        if code.origins:
            self.kernels = inlined.added_to(
                self.kernels, functions, code.origins, partial(self._kernel, code)
            )

    def _add_kernels(self, kernels: Sequence[Kernel], sources: Mapping[tuple[int, str], int]) -> None:
        base = len(self.kernels)
        for position, first in enumerate(copies.originals([kernel.function for kernel in kernels], sources)):
            self.kernels.append(
                replace(kernels[position], copy_of=None if first == position else base + first)
            )

    def _functions(self, names: Names, instructions: _Instructions) -> dict[Function, list[int]]:
        """Return the addresses of each function's vector instructions, and leave out a runtime's."""
        functions: dict[Function, list[int]] = defaultdict(list)
        for address in instructions:
            functions[names.at_address(address)].append(address)
        _join_cold_parts(functions)
        is_runtime, found = runtimes.linked_in(names), {}
        for function in sorted(functions, key=lambda function: function.start):
            counts = Counter(isa_set for address in functions[function] for isa_set in instructions[address])
            if not is_runtime(function, counts):
                found[function] = sorted(functions[function])
                for isa_set, count in counts.items():
                    self.sets[isa_set][function.name if function.symbols else ""] += count
        return found

    def _may_hold_a_kernel(self, function: Function, addresses: Sequence[int], code: _Code) -> bool:
        """Leave out the many functions that only copy memory, since debug information is slow to read."""
        ordinary = self._architecture.ordinary_sets
        if not all(ordinary.issuperset(code.instructions[address]) for address in addresses):
            return True
        if baseline.names_the_baseline(function, self._architecture):
            return True
        if not self._is_x86 or not function.symbols:
            return False
        return bool(baseline.newer_set_named_by(function)) or baseline.computes(addresses, code.regions)

    def _kernels(self, functions: Mapping[Function, Sequence[int]], code: _Code) -> list[Kernel]:
        return list(filter(None, (self._kernel(code, *each) for each in functions.items())))

    def _kernel(self, code: _Code, function: Function, addresses: Sequence[int]) -> Kernel | None:
        """Return None if these instructions do not make the function a kernel."""
        members = defaultdict(list)
        for index, address in enumerate(addresses):
            for isa_set in code.instructions[address]:
                members[isa_set].append(index)
        # An instruction that needs a base and an extension, such as NEON and AES, speaks for the extension.
        uses = Counter(max(code.instructions[at], key=lambda name: -len(members[name])) for at in addresses)
        above_baseline = members.keys() - self._architecture.ordinary_sets
        sets = sorted(above_baseline or members)
        sets.sort(key=lambda name: (rank(self._architecture, name), uses[name]), reverse=True)
        origins = [code.origins.get(address) for address in addresses]
        author = authors.author_of(origins)
        if not above_baseline and not baseline.names_the_baseline(function, self._architecture):
            newer = baseline.newer_set_named_by(function) if self._is_x86 else ""
            if not newer or not (author is Author.PERSON or baseline.computes(addresses, code.regions)):
                return None
            # A dispatcher picks it only on a chip that has this set.
            sets.append(newer)
        kernel = Kernel(
            name=function.original_name,
            function=function,
            sets=tuple(sets),
            offsets=tuple(address - function.start for address in addresses),
            members={isa_set: tuple(members[isa_set]) for isa_set in sets},
            is_baseline=not above_baseline,
            lines=tuple(map(self._line, origins)) if any(origins) else (),
            author=author,
        )
        if code.has_digests:
            return replace(kernel, digest=copies.digest_of(kernel, code.regions, self._architecture))
        return kernel

    def _line(self, origin: Origin | None) -> tuple[int, int]:
        if not origin or not origin.line.number:
            return 0, 0
        return self.sources.setdefault(origin.line.path, len(self.sources)), origin.line.number


def _is_program(image: ElfImage, names: Names) -> bool:
    has_loader = any(segment["p_type"] == "PT_INTERP" for segment in image.segments)
    return has_loader or image.elf["e_type"] == "ET_EXEC" or "main" in names.symbols()


def _sections_of_an_object(
    source: _Object, decoded: Mapping[int, Found]
) -> Iterator[tuple[Names, _Instructions, Region]]:
    """Yield the names and instructions of each section, since the addresses of each start at 0."""
    symbols = defaultdict(list)
    for symbol in code_symbols(source.image):
        symbols[symbol.section].append(symbol)
    file = PurePosixPath(source.member.label).name
    for number, found in decoded.items():
        if found.instructions:
            names = Names(file, [Mark(0), *symbol_marks(symbols[number], (), found.entries)])
            yield names, found.instructions, source.regions[number]


def _join_cold_parts(functions: dict[Function, list[int]]) -> None:
    """Join each `name.cold`, where the compiler moved a function's unlikely paths, to its function."""
    by_symbol = defaultdict(list)
    for function in functions:
        by_symbol[function.symbol].append(function)
    for part in [function for function in functions if _COLD_PART.search(function.symbol)]:
        if len(owners := by_symbol[_COLD_PART.sub("", part.symbol)]) == 1:
            functions[owners[0]] += functions.pop(part)
