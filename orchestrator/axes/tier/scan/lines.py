"""Find the source lines and inlined functions of instructions, from a file's debug information."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry

from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage, address_in

#: Intrinsics are inline functions in these folders. The line that calls one is the line that people want.
TOOLCHAIN_FOLDERS = ("/usr/", "/rustc/", "/rust/deps/")
INTRINSICS = re.compile(
    r"/include/(\w*intrin|arm_(neon|sve|sme|acle|fp16|bf16)|altivec|riscv_vector)\.h$"
    r"|/core_arch/|/portable-simd/"
)
_BLOCK, _INLINED = "DW_TAG_lexical_block", "DW_TAG_inlined_subroutine"
_HOLDS_CODE = {"DW_TAG_subprogram", _INLINED, _BLOCK}
_HOLDS_FUNCTIONS = {"DW_TAG_namespace", "DW_TAG_structure_type", "DW_TAG_class_type"}
_VARIABLES = {"DW_TAG_variable", "DW_TAG_formal_parameter"}
_PLAIN_TYPE, _VECTOR = "DW_TAG_base_type", "DW_AT_GNU_vector"
_GO, _RUST = 0x16, 0x1C
#: A longer chain of references is a circle in a damaged file.
_MOST_REFERENCES = 20
#: Parsed debug information takes about a hundred times its size.
_BYTES_FOR_ONE_READER = 1 << 18


class SourceLine(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}"


class Frame(NamedTuple):
    """A function that an instruction lies in, as a debugger's backtrace would show it."""

    #: This tells it from the other places into which the same function was inlined.
    instance: int
    symbol: str
    line: SourceLine
    #: The line that declares it, which tells overloads apart.
    declared: int = 0
    #: The number of bytes of all its code in this place.
    size: int = 0
    has_vector_variable: bool = False
    #: Whether it has such a variable, or a pointer to vectors.
    knows_of_vectors: bool = False


class Origin(NamedTuple):
    """Where one instruction comes from."""

    #: The function in the file, and then each function that was inlined into the one before.
    frames: tuple[Frame, ...]
    #: The address at which its row of the line table starts.
    row: int
    #: Whether its source file would show any use of vectors in `frames`, other than by inline assembly.
    is_complete: bool

    @property
    def line(self) -> SourceLine:
        lines = [frame.line for frame in reversed(self.frames)]
        return next((n for n in lines if n.number and not n.path.startswith(TOOLCHAIN_FOLDERS)), lines[0])


def source_line(path: Path | None, debug: Path | None, offset: int) -> SourceLine | None:
    """Return the line of one position in a kept file, or None where it is not known. It never raises."""
    with suppress(OSError, *DAMAGE):
        data = path.read_bytes() if path else b""
        if (address := address_in(ElfImage(data).layout, offset)) is not None:
            found = origins_of(data, [address]) or origins_of(debug.read_bytes() if debug else b"", [address])
            if address in found and found[address].line.number:
                return found[address].line
    return None


def origins_of(data: bytes, addresses: Iterable[int], optional: Iterable[int] = ()) -> dict[int, Origin]:
    """Return the origin of each address that has one. Damaged debug information gives fewer, or none.

    The `optional` ones are traced only in the source files that use vectors, since tracing is slow.
    """
    found: dict[int, Origin] = {}
    with suppress(*DAMAGE):
        if dwarf := _dwarf_of(data):
            wanted = sorted(addresses)
            every = sorted({*wanted, *optional})
            for unit in _units_of(dwarf) if every else ():
                with suppress(*DAMAGE):
                    found.update(_Unit(unit.dwarfinfo, unit).origins(wanted, every))
    return found


def entries_of_function(data: bytes, address: int) -> list[Any]:
    """Return the entries that describe the function at an address. It may raise any of `DAMAGE`."""
    dwarf = _dwarf_of(data)
    for unit in dwarf.iter_CUs() if dwarf else ():
        if function := _Unit(dwarf, unit).function_at(address):
            return list(_followed(function, "DW_AT_abstract_origin", "DW_AT_specification"))
    return []


def _dwarf_of(data: bytes) -> Any:
    image = ElfImage(data)
    if not image.section_named(".debug_info", ".zdebug_info"):
        return None
    return image.elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)


def _units_of(dwarf: Any) -> Iterator[Any]:
    """Yield the compilation units. pyelftools keeps all that it parses, so new readers take over in turn."""
    sections = {name: getattr(dwarf, name) for name in signature(type(dwarf)).parameters}
    offset = first_offset = 0
    while offset < dwarf.debug_info_sec.size:
        if offset - first_offset > _BYTES_FOR_ONE_READER:
            dwarf, first_offset = type(dwarf)(**sections), offset
        unit = dwarf.get_CU_at(offset)
        yield unit
        offset += unit.size


def _between(addresses: Sequence[int], start: int, end: int) -> Sequence[int]:
    return addresses[bisect_left(addresses, start) : bisect_left(addresses, end)]


def _followed(entry: Any, *references: str) -> Iterator[Any]:
    """Yield an entry, and each one that it leads to through one of these attributes."""
    for _ in range(_MOST_REFERENCES):
        yield entry
        if not (reference := next((name for name in references if name in entry.attributes), None)):
            return
        entry = entry.get_DIE_from_attribute(reference)


def _definition_of(function: Any) -> tuple[str, int]:
    """Return a function's symbol, or else its full name, and the line that declares it."""
    entries = list(_followed(function, "DW_AT_abstract_origin", "DW_AT_specification"))
    attributes = ChainMap(*(entry.attributes for entry in entries))
    line = attributes["DW_AT_decl_line"].value if "DW_AT_decl_line" in attributes else 0
    if symbol := attributes.get("DW_AT_linkage_name") or attributes.get("DW_AT_MIPS_linkage_name"):
        return symbol.value.decode(errors="backslashreplace"), line
    # GCC gives no symbol to a function that is static, or in an anonymous namespace.
    names, scope = [], entries[-1]
    while scope.get_parent():
        # A lambda's line may be stated only for its class.
        line = line or getattr(scope.attributes.get("DW_AT_decl_line"), "value", 0)
        if name := scope.attributes.get("DW_AT_name"):
            names.append(name.value.decode(errors="backslashreplace"))
        elif scope.tag == "DW_TAG_namespace":
            names.append("(anonymous namespace)")
        scope = scope.get_parent()
    return "::".join(reversed(names)), line


def _kinds_of_entry(unit: Any) -> set[str]:
    """Return the tags and attributes that a compilation unit uses, without reading its entries."""
    table, found = unit.get_abbrev_table(), set()
    with suppress(KeyError):
        for abbreviation in map(table.get_abbrev, count(1)):
            found.update([abbreviation["tag"], *(name for name, _ in abbreviation.iter_attr_specs())])
    return found


def uses_no_vector_type(data: bytes) -> bool:
    """Say whether an object's debug information describes its types, and none of them is a vector."""
    with suppress(*DAMAGE):
        if dwarf := _dwarf_of(data):
            (unit,) = dwarf.iter_CUs()
            kinds = _kinds_of_entry(unit)
            return _PLAIN_TYPE in kinds and _VECTOR not in kinds
    return False


def _vector_variables(scope: Any) -> Iterator[bool]:
    """Yield for each variable of a function whether it is a vector, unless it does not even point to any."""
    for entry in scope.iter_children():
        if entry.tag == _BLOCK:
            yield from _vector_variables(entry)
        elif entry.tag in _VARIABLES:
            types = list(_followed(entry, "DW_AT_abstract_origin", "DW_AT_type"))
            is_pointer = any(each.tag == "DW_TAG_pointer_type" for each in types)
            if any(_VECTOR in each.attributes for each in types):
                yield not is_pointer
            elif not is_pointer and _wraps_a_vector(types[-1]):
                yield True


def _wraps_a_vector(kind: Any) -> bool:
    """Say whether a type is a class such as those of SIMD libraries, whose first member is a vector."""
    members = (entry for entry in kind.iter_children() if entry.tag == "DW_TAG_member")
    first = next((member for member in members if "DW_AT_declaration" not in member.attributes), None)
    return bool(first) and any(_VECTOR in each.attributes for each in _followed(first, "DW_AT_type"))


class _Unit:
    """One compilation unit. pyelftools is slow, so only the parts that hold a wanted address are read."""

    def __init__(self, dwarf: Any, unit: Any) -> None:
        self._dwarf, self._unit, self._top = dwarf, unit, unit.get_top_DIE()
        self._files: list[str] = []
        self._has_vector_types = False
        self._described: dict[int, Frame] = {}

    def origins(self, wanted: Sequence[int], every: Sequence[int]) -> Iterator[tuple[int, Origin]]:
        if not (inside := self._addresses_in(self._top, every)):
            return
        program = self._dwarf.line_program_for_CU(self._unit)
        self._files = self._paths(program.header)
        kinds = _kinds_of_entry(self._unit)
        self._has_vector_types = _VECTOR in kinds
        language = getattr(self._top.attributes.get("DW_AT_language"), "value", None)
        shows_types = _PLAIN_TYPE in kinds and language != _GO
        is_complete = language == _RUST or (shows_types and not self._has_vector_types)
        if not self._has_vector_types and not any(map(INTRINSICS.search, self._files)):
            inside = self._addresses_in(self._top, wanted)
        rows = dict(self._rows(program, inside)) if inside else {}
        stacks: dict[int, list[Any]] = defaultdict(list)
        # Rust's standard library has a million entries, and none of them is about the project.
        if not self._is_rusts_own(language):
            self._find_functions(self._top, sorted(rows), stacks)
        for address, (row, line) in rows.items():
            frames = tuple(self._frames(stacks[address], line))
            yield address, Origin(frames or (Frame(0, "", line),), row, is_complete and bool(frames))

    def function_at(self, address: int) -> Any:
        stacks: dict[int, list[Any]] = defaultdict(list)
        self._find_functions(self._top, self._addresses_in(self._top, [address]), stacks)
        return next(iter(stacks[address]), None)

    def _is_rusts_own(self, language: object) -> bool:
        folder = self._folder().decode(errors="replace")
        return language == _RUST and folder.startswith(TOOLCHAIN_FOLDERS)

    def _rows(self, program: Any, addresses: Sequence[int]) -> Iterator[tuple[int, tuple[int, SourceLine]]]:
        last = None
        for row in filter(None, (entry.state for entry in program.get_entries())):
            if last and not last.end_sequence:
                for address in _between(addresses, last.address, row.address):
                    yield address, (last.address, SourceLine(self._files[last.file], last.line))
            last = row

    def _find_functions(self, parent: Any, addresses: Sequence[int], stacks: dict[int, list[Any]]) -> None:
        """Add to each address's stack the functions that hold it, from the outermost to the innermost."""
        for entry in parent.iter_children() if addresses else ():
            if entry.tag in _HOLDS_FUNCTIONS:
                self._find_functions(entry, addresses, stacks)
            elif entry.tag in _HOLDS_CODE and (inside := self._addresses_in(entry, addresses)):
                for address in inside if entry.tag != _BLOCK else ():
                    if entry.tag != _INLINED:
                        stacks[address].clear()
                    stacks[address].append(entry)
                self._find_functions(entry, inside, stacks)

    def _frames(self, stack: Sequence[Any], last_line: SourceLine) -> Iterator[Frame]:
        for entry, line in zip(stack, [*map(self._call_of, stack[1:]), last_line], strict=False):
            if entry.offset not in self._described:
                self._described[entry.offset] = self._frame_of(entry, line)
            yield self._described[entry.offset]._replace(line=line)

    def _frame_of(self, entry: Any, line: SourceLine) -> Frame:
        # Distributions move shared entries to a further file, which the lines can do without.
        with suppress(*DAMAGE):
            symbol, declared = _definition_of(entry)
            size = sum(end - start for start, end in self._ranges(entry))
            variables = list(_vector_variables(entry)) if self._has_vector_types else []
            return Frame(entry.offset, symbol, line, declared, size, any(variables), bool(variables))
        return Frame(entry.offset, "", line)

    def _call_of(self, inlined: Any) -> SourceLine:
        file, line = inlined.attributes.get("DW_AT_call_file"), inlined.attributes.get("DW_AT_call_line")
        return SourceLine(self._files[file.value] if file else "", line.value if line else 0)

    def _folder(self) -> bytes:
        built_in = self._top.attributes.get("DW_AT_comp_dir")
        return built_in.value if built_in else b""

    def _addresses_in(self, entry: Any, addresses: Sequence[int]) -> list[int]:
        return sorted(at for start, end in self._ranges(entry) for at in _between(addresses, start, end))

    def _ranges(self, entry: Any) -> Iterator[tuple[int, int]]:
        low, high = entry.attributes.get("DW_AT_low_pc"), entry.attributes.get("DW_AT_high_pc")
        # The linker moves the functions that it discards to address 0.
        if low and high and low.value:
            yield low.value, high.value if high.form.startswith("DW_FORM_addr") else low.value + high.value
        elif ranges := entry.attributes.get("DW_AT_ranges"):
            unit_start = self._top.attributes.get("DW_AT_low_pc")
            base = unit_start.value if unit_start else 0
            for part in self._dwarf.range_lists().get_range_list_at_offset(ranges.value, self._unit):
                if isinstance(part, BaseAddressEntry):
                    base = part.base_address
                else:
                    shift = 0 if part.is_absolute else base
                    yield shift + part.begin_offset, shift + part.end_offset

    def _paths(self, header: Any) -> list[str]:
        """Return the unit's source files by their numbers, which start at 1 before DWARF 5."""
        root = self._folder()
        is_old = header["version"] < 5
        folders = [b""] * is_old + list(header["include_directory"])
        paths = (posixpath.join(root, folders[file.dir_index], file.name) for file in header["file_entry"])
        return [""] * is_old + [posixpath.normpath(path).decode(errors="replace") for path in paths]
