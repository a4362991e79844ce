"""Read an ELF file's headers, symbols and unwind entries, for any architecture."""

from __future__ import annotations

import hashlib
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from orchestrator.axes.tier.scan import unwind

UNTYPED, OBJECT, FUNCTION, SOURCE_FILE, INDIRECT_FUNCTION = 0, 1, 2, 4, 10
FIRST_RESERVED_SECTION = 0xFF00
_KINDS = {"STT_NOTYPE": UNTYPED, "STT_OBJECT": OBJECT, "STT_FUNC": FUNCTION, "STT_LOOS": INDIRECT_FUNCTION}
#: What reading a damaged file may raise. pyelftools lets Python's own errors through.
DAMAGE = (
    *(ELFError, DWARFError, ConstructError, struct.error, zlib.error, ArithmeticError, AssertionError),
    *(AttributeError, LookupError, MemoryError, RuntimeError, StopIteration, TypeError, ValueError),
)
_WEAK = 2
_NOTE_HEADER_BYTES = 16

Layout = tuple[tuple[int, int, int], ...]


def address_in(layout: Iterable[tuple[int, int, int]], offset: int) -> int | None:
    """Return the address at which a position in a file is loaded."""
    return next((base + offset - start for start, size, base in layout if 0 <= offset - start < size), None)


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    kind: int
    is_local: bool
    section: int
    is_hidden: bool = False
    is_weak: bool = False
    #: For a local symbol, the number of the source file that it came from.
    source: int = 0
    #: Whether it names a function of Thumb code.
    is_thumb: bool = False
    #: On POWER, a call from the same file enters this many bytes after `address`.
    local_entry: int = 0


def _without_thumb_bit(symbol: Symbol) -> Symbol:
    if symbol.kind in (FUNCTION, INDIRECT_FUNCTION) and symbol.address & 1:
        return symbol._replace(address=symbol.address - 1, is_thumb=True)
    return symbol


class _Reader(ELFFile):
    def _get_section_header(self, n: int) -> Any:
        """Clear the "compressed" flag of a section that a kept copy has emptied, or pyelftools reads it."""
        header: Any = super()._get_section_header(n)
        if header and header["sh_type"] == "SHT_NOBITS":
            header["sh_flags"] &= ~SH_FLAGS.SHF_COMPRESSED
        return header


class ElfImage:
    """A parsed ELF file. The constructor and every method may raise one of `DAMAGE`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.elf: Any = _Reader(io.BytesIO(data))
        self.pointer_size: int = self.elf.elfclass // 8
        #: The first character of a format for `struct`.
        self.order = "<" if self.elf.little_endian else ">"
        self.linked: bool = self.elf["e_type"] != "ET_REL"
        self.is_32_bit_arm: bool = self.elf["e_machine"] == "EM_ARM"
        self.sections: list[Any] = list(self.elf.iter_sections())
        self.segments: list[Any] = list(self.elf.iter_segments())
        self.loaded = [segment for segment in self.segments if segment["p_type"] == "PT_LOAD"]
        #: The position in the file, the size and the address of each loaded segment.
        self.layout: Layout = tuple((s["p_offset"], s["p_filesz"], s["p_vaddr"]) for s in self.loaded)

    @property
    def is_static_program(self) -> bool:
        """Say whether it starts by itself. A shared library may have an entry point, but needs versions."""
        has_loader = any(segment["p_type"] == "PT_INTERP" for segment in self.segments)
        has_start_up_code = self.elf["e_type"] == "ET_EXEC" or self.section_named(".note.ABI-tag")
        return not has_loader and bool(has_start_up_code) and not self.section_named(".gnu.version_r")

    def section_named(self, *names: str) -> Any:
        """Return the first section that has one of these names, or None."""
        return next((section for section in self.sections if section.name in names), None)

    def section_bytes(self, section: Any) -> bytes:
        if section["sh_type"] == "SHT_NOBITS":
            return b""
        return self._bytes(section["sh_offset"], section["sh_size"])

    def segment_bytes(self, segment: Any) -> bytes:
        return self._bytes(segment["p_offset"], segment["p_filesz"])

    def build_id(self) -> str:
        """Return the id that the linker gave this build, in hexadecimal. It is empty where there is none."""
        note = self.section_named(".note.gnu.build-id")
        return self.section_bytes(note)[_NOTE_HEADER_BYTES:].hex() if note else ""

    def identity(self) -> str:
        """Return a digest that a file shares with its copies, and with the copy that an emulator keeps."""
        digest = hashlib.sha256(f"{self.layout} {self.build_id()}".encode())
        # Without a build id, two builds may differ in nothing but a constant.
        for section in () if self.build_id() else self.sections:
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                digest.update(self.section_bytes(section))
        return digest.hexdigest()

    def symbols(self) -> Iterator[Symbol]:
        symbols = self._section_symbols() if self.sections else self._dynamic_symbols()
        return map(_without_thumb_bit, symbols) if self.is_32_bit_arm else symbols

    def unwind_bounds(self) -> Iterator[tuple[int, int]]:
        """Yield the address and size of each function that has an unwind entry."""
        form = unwind.Form(self.order, self.pointer_size)
        if frames := self.section_named(".eh_frame"):
            yield from unwind.function_bounds(self.section_bytes(frames), frames["sh_addr"], form)
            return
        for header in (segment for segment in self.segments if segment["p_type"] == "PT_GNU_EH_FRAME"):
            address = unwind.frames_address(self.segment_bytes(header), header["p_vaddr"], form)
            for segment in self.loaded:
                if address is not None and 0 <= (at := address - segment["p_vaddr"]) < segment["p_filesz"]:
                    data = self.segment_bytes(segment)[at:]
                    yield from unwind.function_bounds(data, address, form)

    def _bytes(self, offset: int, size: int) -> bytes:
        if size and offset + size > len(self.data):
            raise ValueError(f"it has {len(self.data)} bytes, and needs {offset + size}")
        return self.data[offset : offset + size]

    def _section_symbols(self) -> Iterator[Symbol]:
        # The rows are unpacked here, since pyelftools takes seconds over the symbols of a large C++ library.
        wide, is_power = self.pointer_size == 8, self.elf["e_machine"] == "EM_PPC64"
        layout = self.order + ("IBBHQQ" if wide else "IIIBBH")
        for table in self.sections:
            if table["sh_type"] not in ("SHT_SYMTAB", "SHT_DYNSYM"):
                continue
            names = self.section_bytes(self.sections[table["sh_link"]])
            for at, *row in struct.iter_unpack(layout, self.section_bytes(table)):
                info, other, section, address, size = row if wide else row[2:] + row[:2]
                name = names[at : names.find(0, at)].decode(errors="backslashreplace")
                is_local, is_weak = info >> 4 == 0, info >> 4 == _WEAK
                symbol = Symbol(name, address, size, info & 0xF, is_local, section, other & 3 != 0, is_weak)
                yield symbol._replace(local_entry=1 << (other >> 5)) if is_power and other >> 6 else symbol

    def _dynamic_symbols(self) -> Iterator[Symbol]:
        for segment in self.segments:
            if segment["p_type"] != "PT_DYNAMIC":
                continue
            for symbol in segment.iter_symbols():
                if isinstance(section := symbol["st_shndx"], int):
                    kind = _KINDS.get(symbol["st_info"]["type"], -1)
                    yield Symbol(symbol.name, symbol["st_value"], symbol["st_size"], kind, False, section)
