"""Find the function that holds a position in an ELF file, or in the copy that an emulator kept of one."""

from __future__ import annotations

import hashlib
import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from orchestrator.axes.tier.scan import golang
from orchestrator.axes.tier.scan.functions import Function, function_named, plainest_first
from orchestrator.axes.tier.scan.image import (
    DAMAGE,
    FUNCTION,
    INDIRECT_FUNCTION,
    SOURCE_FILE,
    UNTYPED,
    ElfImage,
    Symbol,
    address_in,
)

__all__ = ["Function", "Names", "function_named", "generated_names", "names_in", "names_of"]

#: The size of a function whose symbol states none. It lasts until the next function starts.
_OPEN = 0
_MOST_REMEMBERED = 32


class Mark(NamedTuple):
    """A place where a function starts."""

    address: int
    size: int = _OPEN
    symbol: str = ""


class Names:
    """The functions of one file. Code that has no symbol belongs to a function named `file+0x...`."""

    def __init__(
        self,
        file: str,
        marks: Iterable[Mark] = (),
        address_of: Callable[[int], int | None] = lambda offset: offset,
        problem: str = "",
        symbols: Iterable[Symbol] = (),
    ) -> None:
        #: The number of the source file of each local symbol, by its address and name.
        self.sources = {(each.address, each.name): each.source for each in symbols if each.is_local}
        #: Why some or all names are missing, in words for the user. It is empty where nothing went wrong.
        self.problem = problem
        self._file = PurePosixPath(file).name
        #: Turns a position in the file into an address, or None where it is not loaded.
        self.address_of = address_of
        self._symbols: dict[int, list[str]] = defaultdict(list)
        sizes: dict[int, int] = {}
        for address, size, symbol in marks:
            sizes[address] = max(size, sizes.get(address, _OPEN))
            if symbol:
                self._symbols[address].append(symbol)
        self._starts = list(self._partition(sizes))
        self._functions: dict[int, Function] = {}

    def at(self, offset: int) -> Function:
        """Return the function at a position in the file, or at an address of generated code."""
        address = self.address_of(offset)
        return self.at_address(offset if address is None else address)

    def at_address(self, address: int) -> Function:
        index = bisect_right(self._starts, address)
        start = self._starts[index - 1] if index else 0
        if start not in self._functions:
            symbols = plainest_first(self._symbols.get(start, ()))
            self._functions[start] = Function(start=start, symbols=symbols, file=self._file)
        return self._functions[start]

    def symbols(self) -> frozenset[str]:
        """Return the symbols of all the file's functions."""
        return frozenset().union(*self._symbols.values())

    def addresses(self) -> dict[str, int]:
        """Return the address of each function's symbol."""
        return {symbol: address for address, symbols in self._symbols.items() for symbol in symbols}

    def _partition(self, sizes: dict[int, int]) -> Iterator[int]:
        """Yield the start of each function, and of each gap that follows a function of known size."""
        end: int | None = None
        for start in sorted(sizes):
            is_inside = end is not None and start < end
            if end is not None and end < start:
                yield end
            if not is_inside:
                end = start + sizes[start] if sizes[start] else None
            if not is_inside or start in self._symbols:
                yield start
        if end is not None:
            yield end


def generated_names(functions: Iterable[tuple[int, int, str]], file: str = "<generated>") -> Names:
    """Return the names of code that was written at run time, from each function's address, size and name."""
    # A program may write new code over old code, and the later name then stands.
    latest = {address: Mark(address, max(size, 1), name) for address, size, name in functions}
    return Names(file, latest.values())


_remembered: dict[tuple[str, bytes, bytes], Names] = {}
_remembering = threading.Lock()


def names_of(path: Path | None, file: str, debug: Path | None = None) -> Names:
    """Read the names of `file` from its copy at `path`, and from its separate debug file.

    It never raises. Each launch keeps its own copy of a library, so equal copies are parsed only once.
    """
    if path is None:
        return Names(file, problem=f"no copy of {file} could be kept, so its functions have no names")
    try:
        data, debug_data = path.read_bytes(), debug.read_bytes() if debug else b""
    except OSError as error:
        return Names(file, problem=f"the copy of {file} cannot be read: {error.strerror}")
    key = (file, hashlib.sha256(data).digest(), hashlib.sha256(debug_data).digest())
    with _remembering:
        if key not in _remembered:
            if len(_remembered) == _MOST_REMEMBERED:
                del _remembered[next(iter(_remembered))]
            _remembered[key] = names_in(data, file, debug_data)
        return _remembered[key]


def names_in(data: bytes, file: str, debug: bytes = b"", entries: Collection[int] = ()) -> Names:
    """Read the names in an ELF file. `entries` are addresses at which a decoder saw code start."""
    try:
        image = ElfImage(data)
        marks = [*_section_marks(image), *(Mark(*bounds) for bounds in image.unwind_bounds())]
        marks += map(Mark._make, golang.functions(image))
        symbols = code_symbols(image)
    except DAMAGE as error:
        return Names(
            file, problem=f"{file} is cut short or damaged, so its functions have no names ({error})"
        )
    problem, is_stripped = "", image.section_named(".symtab") is None
    try:
        if debug and is_stripped:
            symbols += code_symbols(ElfImage(debug))
            is_stripped = False
    except DAMAGE as error:
        problem = f"the debug file of {file} is cut short or damaged, so it gives no names ({error})"
    if is_stripped:
        marks += map(Mark, entries)
    marks += symbol_marks(symbols, marks, entries)
    # Only the program headers are needed from here on, and the rest of the file may be large.
    return Names(file, marks, partial(address_in, image.layout), problem, symbols)


def _section_marks(image: ElfImage) -> Iterator[Mark]:
    """Yield the start of each code section, which ends any function before it that has no size."""
    for section in image.sections:
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            yield Mark(section["sh_addr"])


def code_symbols(image: ElfImage) -> list[Symbol]:
    """Return the symbols that name code. Only those that were local to their source file stay local."""
    code = {n for n, section in enumerate(image.sections) if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR}
    found, in_a_source_file, source = [], True, 0
    for symbol in image.symbols():
        if symbol.kind == SOURCE_FILE:
            # GNU ld lists the hidden symbols that it made local after a file symbol that has no name.
            in_a_source_file, source = bool(symbol.name), source + 1
        elif (symbol.section in code or not image.sections) and _names_code(symbol):
            was_global = symbol.is_hidden or not in_a_source_file
            found.append(symbol._replace(is_local=symbol.is_local and not was_global, source=source))
    return found


def _names_code(symbol: Symbol) -> bool:
    if symbol.kind == UNTYPED:
        # These are an assembler's own labels, and the mapping symbols of Arm and RISC-V.
        return symbol.name[:1] not in ("", ".", "$")
    return symbol.kind in (FUNCTION, INDIRECT_FUNCTION) and bool(symbol.name)


def symbol_marks(symbols: Iterable[Symbol], known: Iterable[Mark], entries: Collection[int]) -> list[Mark]:
    """Tell functions from the labels inside them, which hand-written assembly leaves without a type.

    A local label belongs to the function before it, unless that one has ended or the label is an entry.
    """
    marks: list[Mark] = []
    labels: list[Mark] = []
    for symbol in symbols:
        is_label = symbol.kind == UNTYPED and symbol.is_local and not symbol.size
        (labels if is_label else marks).append(Mark(symbol.address, symbol.size, symbol.name))
    if labels:
        without_labels = Names("", [*known, *marks])
        sized = {mark.address for mark in (*known, *marks) if mark.size}
        for label in labels:
            around = without_labels.at_address(label.address)
            if around.start == label.address:
                is_function = not around.symbols
            else:
                # NASM spells a function's own labels `function.label`.
                is_outside = not around.symbols or label.address in entries
                is_function = is_outside and around.start not in sized and "." not in label.symbol
            if is_function:
                marks.append(label)
    return marks
