"""The executable parts of an ELF image, and all that the image says of what lies where in them."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from orchestrator.axes.tier.scan import unwind
from orchestrator.axes.tier.scan.files import Member, damaged, not_compiled_yet
from orchestrator.errors import UsageError

_BITNESS = {"EM_X86_64": 64, "EM_386": 32}
_UNTYPED, _OBJECT, _FUNCTION, _INDIRECT_FUNCTION = 0, 1, 2, 10
_KINDS = {
    "STT_NOTYPE": _UNTYPED,
    "STT_OBJECT": _OBJECT,
    "STT_FUNC": _FUNCTION,
    "STT_LOOS": _INDIRECT_FUNCTION,
}
_FIRST_RESERVED_SECTION = 0xFF00
#: R_X86_64_PC32 and R_X86_64_PLT32.
_PC_RELATIVE = (2, 4)
#: pyelftools lets Python's own errors through on a damaged file.
_DAMAGE = (
    *(ELFError, ConstructError, struct.error, zlib.error, ArithmeticError, AssertionError),
    *(AttributeError, LookupError, RecursionError, StopIteration, TypeError, ValueError),
)


@dataclass(kw_only=True)
class Region:
    """An executable section or segment. Every position is an offset into `data`."""

    data: bytes
    address: int
    bitness: int
    #: False in an object file, whose references to other sections are still blank.
    linked: bool
    #: Start -> size, which is 0 where none is stated.
    functions: dict[int, int] = field(default_factory=dict)
    tables: dict[int, int] = field(default_factory=dict)
    #: Symbols that other files can see, and that may be code or data.
    exported: set[int] = field(default_factory=set)
    #: Places that something names or points to, and that may be code or data.
    hints: set[int] = field(default_factory=set)
    names: dict[int, str] = field(default_factory=dict)

    def add_function(self, address: int, size: int) -> None:
        if 0 <= (start := address - self.address) < len(self.data):
            self.functions[start] = max(min(size, len(self.data) - start), self.functions.get(start, 0))


class _Symbol(NamedTuple):
    name: str
    address: int
    size: int
    kind: int
    is_local: bool
    section: int


def regions_of(member: Member) -> list[Region]:
    try:
        return _Image(member).regions()
    except _DAMAGE as error:
        raise damaged(member.label, f"its ELF headers cannot be read ({error})") from None


class _Image:
    def __init__(self, member: Member) -> None:
        self.member = member
        self.elf: Any = ELFFile(io.BytesIO(member.data))
        machine = self.elf["e_machine"]
        if machine not in _BITNESS or not self.elf.little_endian:
            raise UsageError(
                f"{member.label}: built for {self.elf.get_machine_arch()}, not x86",
                "the tier axis emulates Intel chips: scan an x86-64 build",
            )
        self.bitness = _BITNESS[machine]
        self.pointer_size = self.elf.elfclass // 8
        self.linked = self.elf["e_type"] != "ET_REL"
        self.sections = list(self.elf.iter_sections())
        self.segments: list[Any] = list(self.elf.iter_segments())
        self.loaded = [segment for segment in self.segments if segment["p_type"] == "PT_LOAD"]

    def regions(self) -> list[Region]:
        by_section = self._code_sections()
        regions = list(by_section.values()) or self._code_segments()
        if self.linked and not any(region.data for region in regions) and self._is_debug_file():
            raise UsageError(
                f"{self.member.label}: holds debug information only", "scan the file it describes"
            )
        for symbol in self._symbols() if self.sections else self._dynamic_symbols():
            if symbol.name == "__gnu_lto_slim":
                raise not_compiled_yet(self.member.label)
            if not by_section and 0 < symbol.section < _FIRST_RESERVED_SECTION:
                for region in regions:
                    _add_symbol(region, symbol)
            elif symbol.section in by_section:
                _add_symbol(by_section[symbol.section], symbol)
        if self.linked:
            bounds, words = [(self.elf["e_entry"] or -1, 0), *self._unwind_bounds()], self._data_words()
            for region in regions:
                for address, size in bounds:
                    region.add_function(address, size)
                inside = range(region.address, region.address + len(region.data))
                region.hints.update(word - region.address for word in filter(inside.__contains__, words))
        elif self.pointer_size == 8:
            for section, at in self._relocation_targets():
                if section in by_section and 0 <= at < len(by_section[section].data):
                    by_section[section].hints.add(at)
        return regions

    def _bytes(self, offset: int, size: int) -> bytes:
        if size and offset + size > len(self.member.data):
            raise damaged(
                self.member.label, f"it has {len(self.member.data)} bytes, and needs {offset + size}"
            )
        return self.member.data[offset : offset + size]

    def _section(self, section: Any) -> bytes:
        return (
            b""
            if section["sh_type"] == "SHT_NOBITS"
            else self._bytes(section["sh_offset"], section["sh_size"])
        )

    def _segment(self, segment: Any) -> bytes:
        return self._bytes(segment["p_offset"], segment["p_filesz"])

    def _region(self, data: bytes, address: int) -> Region:
        return Region(data=data, address=address, bitness=self.bitness, linked=self.linked)

    def _code_sections(self) -> dict[int, Region]:
        return {
            number: self._region(self._section(section), section["sh_addr"] if self.linked else 0)
            for number, section in enumerate(self.sections)
            if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
        }

    def _code_segments(self) -> list[Region]:
        executable = (segment for segment in self.loaded if segment["p_flags"] & P_FLAGS.PF_X)
        return [self._region(self._segment(segment), segment["p_vaddr"]) for segment in executable]

    def _is_debug_file(self) -> bool:
        return any(
            section.name == ".text" and section["sh_type"] == "SHT_NOBITS" for section in self.sections
        )

    def _symbols(self) -> Iterator[_Symbol]:
        """Unpacked here, since pyelftools takes seconds over the symbols of a large C++ library."""
        wide = self.pointer_size == 8
        for table in self.sections:
            if table["sh_type"] not in ("SHT_SYMTAB", "SHT_DYNSYM"):
                continue
            names = self._section(self.sections[table["sh_link"]])
            for at, *row in struct.iter_unpack("<IBxHQQ" if wide else "<IIIBxH", self._section(table)):
                info, section, address, size = row if wide else row[2:] + row[:2]
                name = names[at : names.find(0, at)].decode(errors="backslashreplace")
                yield _Symbol(name, address, size, info & 0xF, info >> 4 == 0, section)

    def _dynamic_symbols(self) -> Iterator[_Symbol]:
        for segment in self.segments:
            if segment["p_type"] != "PT_DYNAMIC":
                continue
            for symbol in segment.iter_symbols():
                if isinstance(section := symbol["st_shndx"], int):
                    kind = _KINDS.get(symbol["st_info"]["type"], -1)
                    yield _Symbol(symbol.name, symbol["st_value"], symbol["st_size"], kind, False, section)

    def _unwind_bounds(self) -> Iterator[tuple[int, int]]:
        for section in self.sections:
            if section.name == ".eh_frame":
                yield from unwind.function_bounds(
                    self._section(section), section["sh_addr"], self.pointer_size
                )
                return
        for header in (segment for segment in self.segments if segment["p_type"] == "PT_GNU_EH_FRAME"):
            address = unwind.frames_address(self._segment(header), header["p_vaddr"], self.pointer_size)
            for segment in self.loaded:
                if address is not None and 0 <= (at := address - segment["p_vaddr"]) < segment["p_filesz"]:
                    yield from unwind.function_bounds(self._segment(segment)[at:], address, self.pointer_size)

    def _relocation_targets(self) -> Iterator[tuple[int, int]]:
        """The section and offset of all that an object file points to."""
        for table in self.sections:
            if table["sh_type"] != "SHT_RELA":
                continue
            source = self.sections[table["sh_info"]]["sh_flags"]
            if not source & SH_FLAGS.SHF_ALLOC:
                continue
            symbols = self._section(self.sections[table["sh_link"]])
            for kind, symbol, addend in struct.iter_unpack("<8xIIq", self._section(table)):
                section, value = struct.unpack_from("<6xHQ", symbols, symbol * 24)
                # An instruction counts from the end of its four-byte field.
                from_field_end = kind in _PC_RELATIVE and source & SH_FLAGS.SHF_EXECINSTR
                yield section, value + addend + (4 if from_field_end else 0)

    def _data_words(self) -> set[int]:
        """Every aligned word that is loaded. Dispatch tables and their relocations are among them."""
        words: set[int] = set()
        for segment in self.loaded:
            data = self._segment(segment)
            if not segment["p_flags"] & P_FLAGS.PF_X:
                skip = -segment["p_vaddr"] % self.pointer_size
                if (count := (len(data) - skip) // self.pointer_size) > 0:
                    words.update(
                        struct.unpack_from(f"<{count}{'Q' if self.pointer_size == 8 else 'I'}", data, skip)
                    )
        return words


def _add_symbol(region: Region, symbol: _Symbol) -> None:
    start = symbol.address - region.address
    if not 0 <= start < len(region.data) or not symbol.name:
        return
    if symbol.kind == _OBJECT:
        region.tables[start] = min(symbol.size, len(region.data) - start)
    elif symbol.kind in (_FUNCTION, _INDIRECT_FUNCTION):
        region.add_function(symbol.address, symbol.size)
        region.names[start] = symbol.name
    elif symbol.kind == _UNTYPED:
        region.hints.add(start)
        region.names.setdefault(start, symbol.name)
        if not symbol.is_local:
            region.exported.add(start)
