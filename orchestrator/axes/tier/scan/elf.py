"""Find the executable parts of an ELF file, and all that the file says about what lies where in them."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.constants import P_FLAGS, SH_FLAGS

from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.scan import golang
from orchestrator.axes.tier.scan.files import not_compiled_yet
from orchestrator.axes.tier.scan.image import (
    DAMAGE,
    FIRST_RESERVED_SECTION,
    FUNCTION,
    INDIRECT_FUNCTION,
    OBJECT,
    UNTYPED,
    ElfImage,
    Symbol,
)
from orchestrator.errors import UsageError

#: The relocations that count from the end of their four-byte field, for each machine that has any.
_FROM_FIELD_END = {"EM_X86_64": (2, 4)}
#: Arm and RISC-V assemblers put these symbols where data starts among the code, and where code starts again.
_DATA_MARK, _ARM_MARK, _THUMB_MARK = "$d", "$a", "$t"
_MARKS = (_DATA_MARK, "$x", _ARM_MARK, _THUMB_MARK)


def regions_of(image: ElfImage, label: str) -> dict[int, Region]:
    """Return the code sections by their numbers, or the code segments of a file that has no sections."""
    sections = _code_sections(image)
    regions = sections or _code_segments(image)
    if image.linked and not any(region.data for region in regions.values()) and image.section_named(".text"):
        raise UsageError(f"{label}: holds debug information only", "scan the file that it describes")
    symbols = list(image.symbols())
    if any(symbol.name == "__gnu_lto_slim" for symbol in symbols):
        raise not_compiled_yet(label)
    for symbol in symbols:
        if symbol.section in sections:
            _add_symbol(sections[symbol.section], symbol)
        elif not sections and 0 < symbol.section < FIRST_RESERVED_SECTION:
            for region in regions.values():
                _add_symbol(region, symbol)
    _add_marked_data(sections, symbols)
    if image.linked:
        _add_what_linking_tells(image, list(regions.values()))
    elif image.pointer_size == 8 and image.elf.little_endian:
        for section, at in _relocation_targets(image):
            if section in sections and 0 <= at < len(sections[section].data):
                sections[section].hints.add(at)
    return regions


def _region(image: ElfImage, data: bytes, address: int) -> Region:
    # The x32 ABI has 64-bit code in a 32-bit file.
    bitness = 64 if image.elf["e_machine"].endswith("64") else image.elf.elfclass
    return Region(data=data, address=address, bitness=bitness, linked=image.linked)


def _code_sections(image: ElfImage) -> dict[int, Region]:
    return {
        number: _region(image, image.section_bytes(section), section["sh_addr"] if image.linked else 0)
        for number, section in enumerate(image.sections)
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
    }


def _code_segments(image: ElfImage) -> dict[int, Region]:
    executable = (segment for segment in image.loaded if segment["p_flags"] & P_FLAGS.PF_X)
    return dict(enumerate(_region(image, image.segment_bytes(each), each["p_vaddr"]) for each in executable))


def _add_symbol(region: Region, symbol: Symbol) -> None:
    start = symbol.address - region.address
    if not 0 <= start < len(region.data) or not symbol.name or symbol.name.startswith("$"):
        return
    if symbol.kind == OBJECT:
        region.tables[start] = min(symbol.size, len(region.data) - start)
    elif symbol.kind in (FUNCTION, INDIRECT_FUNCTION):
        region.add_function(symbol.address, symbol.size)
        region.is_thumb[start] = symbol.is_thumb
    elif symbol.kind == UNTYPED:
        region.labels.add(start)
        if not symbol.is_local:
            region.exported.add(start)


def _add_marked_data(sections: dict[int, Region], symbols: list[Symbol]) -> None:
    marks = (s for s in symbols if s.section in sections and s.name.startswith(_MARKS))
    next_mark = {number: len(region.data) for number, region in sections.items()}
    for mark in sorted(marks, key=lambda symbol: symbol.address, reverse=True):
        region = sections[mark.section]
        start = mark.address - region.address
        if mark.name.startswith(_DATA_MARK) and 0 <= start < next_mark[mark.section]:
            region.tables[start] = next_mark[mark.section] - start
        elif mark.name.startswith((_ARM_MARK, _THUMB_MARK)):
            region.is_thumb[start] = mark.name.startswith(_THUMB_MARK)
        next_mark[mark.section] = min(start, len(region.data))


def _add_what_linking_tells(image: ElfImage, regions: list[Region]) -> None:
    entry = image.elf["e_entry"] & ~1 if image.is_32_bit_arm else image.elf["e_entry"]
    bounds = [(entry or -1, 0), *image.unwind_bounds()]
    bounds += [(address, size) for address, size, _ in golang.functions(image)]
    words = _data_words(image)
    for region in regions:
        for address, size in bounds:
            region.add_function(address, size)
        inside = range(region.address, region.address + len(region.data))
        region.hints.update(word - region.address for word in filter(inside.__contains__, words))


def _relocation_targets(image: ElfImage) -> Iterator[tuple[int, int]]:
    """Yield the section and offset of everything that an object file points to."""
    from_field_end = _FROM_FIELD_END.get(image.elf["e_machine"], ())
    for table in image.sections:
        if table["sh_type"] != "SHT_RELA":
            continue
        source = image.sections[table["sh_info"]]["sh_flags"]
        if not source & SH_FLAGS.SHF_ALLOC:
            continue
        symbols = image.section_bytes(image.sections[table["sh_link"]])
        for kind, symbol, addend in struct.iter_unpack("<8xIIq", image.section_bytes(table)):
            section, value = struct.unpack_from("<6xHQ", symbols, symbol * 24)
            is_in_an_instruction = kind in from_field_end and source & SH_FLAGS.SHF_EXECINSTR
            yield section, value + addend + (4 if is_in_an_instruction else 0)


def _data_words(image: ElfImage) -> set[int]:
    """Return every aligned word that is loaded. Dispatch tables and their relocations are among them."""
    # The copy that an emulator keeps has its sections elsewhere than its segments say.
    parts = []
    for section in image.sections:
        if section["sh_flags"] & (SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_EXECINSTR) == SH_FLAGS.SHF_ALLOC:
            parts.append((section["sh_addr"], image.section_bytes(section)))
    for segment in () if image.sections else image.loaded:
        if not segment["p_flags"] & P_FLAGS.PF_X:
            parts.append((segment["p_vaddr"], image.segment_bytes(segment)))
    words: set[int] = set()
    size = image.pointer_size
    for address, data in parts:
        skip = -address % size
        if (count := (len(data) - skip) // size) > 0:
            words.update(struct.unpack_from(f"{image.order}{count}{'Q' if size == 8 else 'I'}", data, skip))
    return words


def holds_code(path: Path) -> bool:
    """Say whether a file has its machine code, which most of an emulator's kept copies lack."""
    try:
        return any(region.data for region in _code_sections(ElfImage(path.read_bytes())).values())
    except (OSError, *DAMAGE):
        return False
