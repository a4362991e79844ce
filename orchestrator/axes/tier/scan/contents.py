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
from orchestrator.axes.tier.scan import copies, incidental, inlined
from orchestrator.axes.tier.scan.code import Code, Functions, Instructions
from orchestrator.axes.tier.scan.elf import regions_of
from orchestrator.axes.tier.scan.files import Member, damaged, members_of
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage
from orchestrator.axes.tier.scan.kernels import Contents, Kernel, named_apart
from orchestrator.axes.tier.scan.names import Mark, Names, code_symbols, names_in, symbol_marks
from orchestrator.axes.tier.scan.stripped import hides_its_c_library
from orchestrator.errors import UsageError
from orchestrator.model import Ask
from orchestrator.support.text import listed

#: Gives the way into a container, for an architecture whose decoder lives in one.
AskFor = Callable[[Architecture], Ask | None]
_RELAXING_MACHINES = ("EM_RISCV", "EM_LOONGARCH")
_HIDDEN_LIBC = (
    "{} is static and stripped, and its C library is not known to be the image's libc.a, so the gate may "
    "ask for that library's kernels; keep the symbols, or build the program in `build`"
)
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
        self.kernels: list[Kernel] = []
        self.sets: dict[str, Counter[str]] = defaultdict(Counter)
        self.sources: dict[str, int] = {}
        self.identity = self.problem = ""
        self.is_program = False

    def add(self, source: _Object, decoded: Mapping[int, Found], debug: bytes, with_lines: bool) -> None:
        if not source.image.linked:
            kernels = []
            for names, instructions, region in _sections_of_an_object(source, decoded):
                code = self._code(instructions, [region], has_digests=True)
                kernels += code.kernels(self._functions(names, instructions))
            self._add_kernels(kernels, {})
            return
        placed = [(source.regions[number].address, found) for number, found in decoded.items()]
        entries = {base + at for base, found in placed for at in found.entries}
        instructions = {base + at: sets for base, found in placed for at, sets in found.instructions.items()}
        names = names_in(source.member.data, source.member.label, debug, entries)
        self.identity, self.problem = source.image.identity(), names.problem
        self.is_program = _is_program(source.image, names)
        # A library that was never loaded must not be covered by a test's own copy of its code.
        code = self._code(instructions, list(source.regions.values()), has_digests=self.is_program)
        functions = self._functions(names, instructions)
        for data in (source.member.data, debug) if with_lines else ():
            if not code.origins:
                code.trace(functions, data)
        self._add_kernels(code.kernels(functions), names.sources)
        if code.origins:
            self.kernels = inlined.added_to(self.kernels, functions, code)

    def _code(self, instructions: Instructions, regions: Sequence[Region], *, has_digests: bool) -> Code:
        return Code(
            architecture=self._architecture,
            instructions=instructions,
            regions=regions,
            has_digests=has_digests,
            sources=self.sources,
        )

    def _add_kernels(self, kernels: Sequence[Kernel], sources: Mapping[tuple[int, str], int]) -> None:
        base = len(self.kernels)
        for position, first in enumerate(copies.originals([kernel.function for kernel in kernels], sources)):
            self.kernels.append(
                replace(kernels[position], copy_of=None if first == position else base + first)
            )

    def _functions(self, names: Names, instructions: Instructions) -> Functions:
        """Gather the instructions into functions, and leave out a runtime's."""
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


def _is_program(image: ElfImage, names: Names) -> bool:
    has_loader = any(segment["p_type"] == "PT_INTERP" for segment in image.segments)
    return has_loader or image.is_static_program or "main" in names.symbols()


def _sections_of_an_object(
    source: _Object, decoded: Mapping[int, Found]
) -> Iterator[tuple[Names, Instructions, Region]]:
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
