"""Find the source lines of instructions, from a file's debug information."""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry

from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage, address_in

#: Intrinsics are inline functions in these folders. The line that calls one is the line that people want.
_TOOLCHAIN_FOLDERS = ("/usr/", "/rustc/")
_HOLDS_CODE = {"DW_TAG_subprogram", "DW_TAG_inlined_subroutine", "DW_TAG_lexical_block"}
_HOLDS_FUNCTIONS = {"DW_TAG_namespace", "DW_TAG_structure_type", "DW_TAG_class_type"}


class SourceLine(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}"


def source_line(path: Path | None, debug: Path | None, offset: int) -> SourceLine | None:
    """Return the line of one position in a kept file, or None where it is not known. It never raises."""
    with suppress(OSError, *DAMAGE):
        data = path.read_bytes() if path else b""
        if (address := address_in(ElfImage(data).layout, offset)) is not None:
            lines = source_lines(data, [address]) or source_lines(
                debug.read_bytes() if debug else b"", [address]
            )
            return lines.get(address)
    return None


def source_lines(data: bytes, addresses: Iterable[int]) -> dict[int, SourceLine]:
    """Return the line of each address that has one. Damaged debug information gives fewer, or none."""
    wanted = sorted(addresses)
    found: dict[int, SourceLine] = {}
    with suppress(*DAMAGE):
        image = ElfImage(data)
        if wanted and image.section_named(".debug_info", ".zdebug_info"):
            dwarf = image.elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
            for unit in dwarf.iter_CUs():
                with suppress(*DAMAGE):
                    found.update(_Unit(dwarf, unit).lines(wanted))
    return found


def _between(addresses: Sequence[int], start: int, end: int) -> Sequence[int]:
    return addresses[bisect_left(addresses, start) : bisect_left(addresses, end)]


class _Unit:
    """One compilation unit. pyelftools is slow, so only the parts that hold a wanted address are read."""

    def __init__(self, dwarf: Any, unit: Any) -> None:
        self._dwarf, self._unit, self._top = dwarf, unit, unit.get_top_DIE()

    def lines(self, addresses: Sequence[int]) -> dict[int, SourceLine]:
        if not (inside := self._addresses_in(self._top, addresses)):
            return {}
        program = self._dwarf.line_program_for_CU(self._unit)
        paths = self._paths(program.header)
        found, last = {}, None
        for row in filter(None, (entry.state for entry in program.get_entries())):
            if last and last.line and not last.end_sequence:
                for address in _between(inside, last.address, row.address):
                    found[address] = SourceLine(paths[last.file], last.line)
            last = row
        inlined = sorted(
            address for address, line in found.items() if line.path.startswith(_TOOLCHAIN_FOLDERS)
        )
        return found | dict(self._calls(self._top, inlined, paths))

    def _calls(
        self, parent: Any, addresses: Sequence[int], paths: list[str]
    ) -> Iterator[tuple[int, SourceLine]]:
        """Yield the user's lines that inlined each address, from the outermost call to the innermost."""
        for entry in parent.iter_children() if addresses else ():
            if entry.tag in _HOLDS_FUNCTIONS:
                yield from self._calls(entry, addresses, paths)
            elif entry.tag in _HOLDS_CODE and (inside := self._addresses_in(entry, addresses)):
                file, line = entry.attributes.get("DW_AT_call_file"), entry.attributes.get("DW_AT_call_line")
                if file and line and line.value and not paths[file.value].startswith(_TOOLCHAIN_FOLDERS):
                    yield from ((address, SourceLine(paths[file.value], line.value)) for address in inside)
                yield from self._calls(entry, inside, paths)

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
        built_in = self._top.attributes.get("DW_AT_comp_dir")
        root = built_in.value if built_in else b""
        is_old = header["version"] < 5
        folders = [b""] * is_old + list(header["include_directory"])
        paths = (posixpath.join(root, folders[file.dir_index], file.name) for file in header["file_entry"])
        return [""] * is_old + [posixpath.normpath(path).decode(errors="replace") for path in paths]
