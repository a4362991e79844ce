"""Tell the calls that must follow the platform's convention from those inside hand-written code."""

from __future__ import annotations

from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

from orchestrator.axes.tier.scan import golang
from orchestrator.axes.tier.scan.agreements import Agreement, agreement_at
from orchestrator.axes.tier.scan.image import DAMAGE, SOURCE_FILE, ElfImage, Layout, Symbol, address_in
from orchestrator.axes.tier.scan.lines import source_line

#: The linker names an object where the assembler recorded no source.
_ASSEMBLY = (".s", ".S", ".sx", ".asm", ".ASM", ".nasm", ".inc", ".o")
#: The linker itself writes this many unwind entries, for the parts of the PLT.
_LINKERS_ENTRIES = 3


class Conventions:
    """What one file says about who wrote its functions. A file that cannot be read says nothing."""

    def __init__(self, kept: Path | None, debug: Path | None) -> None:
        self._kept, self._debug = kept, debug
        self._layout: Layout = ()
        self._unwound: list[tuple[int, int]] = []
        #: The source of each local symbol, by address. It is empty for any other symbol.
        self._sources: dict[int, str] = {}
        self._public: set[int] = set()
        self._is_stripped = True
        #: 32-bit Arm keeps its unwind entries in another form, and has none for most C functions.
        self._uses_entries = True
        self._main: int | None = None
        self._line_paths: dict[int, str] = {}
        self._agreements: dict[int, Agreement] = {}
        for path in filter(None, (kept, debug)):
            with suppress(OSError, *DAMAGE):
                self._read(ElfImage(path.read_bytes()), is_debug_file=path is debug)

    def is_compiled(self, offset: int, function_start: int) -> bool:
        """Say whether a compiler wrote the code at a position in the file."""
        if self._sources.get(function_start, "").endswith(_ASSEMBLY):
            return False
        if path := self._line_path(offset):
            return not path.endswith(_ASSEMBLY)
        # Compilers write unwind entries unless they are told not to, and most assembly has none.
        if self._main is not None:
            has_entries = self._has_unwind_entry(self._main)
        else:
            has_entries = self._is_stripped or len(self._unwound) > _LINKERS_ENTRIES
        return not (self._uses_entries and has_entries) or self._has_unwind_entry(self._address(offset))

    def is_public(self, entry: int) -> bool:
        return self._address(entry) in self._public

    def may_be_helper(self, entry: int) -> bool:
        """Say whether the target of a direct call may be private to a hand-written caller.

        Careful assembly has unwind entries too, so a caller that seems compiled may not be.
        """
        address = self._address(entry)
        if address in self._public:
            return False
        if self._is_stripped:
            return not self._uses_entries or self._has_unwind_entry(address)
        return address not in self._sources or self._sources[address].endswith(_ASSEMBLY)

    def agreement(self, offset: int) -> Agreement:
        """Return what the compiler was told about the registers of the function at a position."""
        if offset not in self._agreements:
            found = None
            for path in filter(None, (self._kept, self._debug)):
                with suppress(OSError, *DAMAGE):
                    found = found or agreement_at(path.read_bytes(), self._address(offset))
            self._agreements[offset] = found or Agreement()
        return self._agreements[offset]

    def _read(self, image: ElfImage, *, is_debug_file: bool) -> None:
        if not is_debug_file:
            self._layout, self._unwound = image.layout, list(image.unwind_bounds())
            self._uses_entries = not image.is_32_bit_arm
            # Go's own table has every function, even in a stripped file.
            for address, size, _ in golang.functions(image):
                self._public.add(address)
                self._unwound.append((address, size))
            self._unwound.sort()
        self._is_stripped &= image.section_named(".symtab") is None
        source = ""
        for symbol in image.symbols():
            if symbol.kind == SOURCE_FILE:
                source = symbol.name
            elif symbol.name and not symbol.name.startswith("$"):
                self._note(symbol, source)

    def _note(self, symbol: Symbol, source: str) -> None:
        for address in (symbol.address, symbol.address + symbol.local_entry):
            if symbol.is_local and not symbol.is_hidden:
                self._sources.setdefault(address, source)
            else:
                self._sources[address] = ""
            if not symbol.is_local and not symbol.is_hidden:
                self._public.add(address)
        if symbol.name == "main" and symbol.address:
            self._main = symbol.address

    def _address(self, offset: int) -> int:
        address = address_in(self._layout, offset)
        return offset if address is None else address

    def _has_unwind_entry(self, address: int) -> bool:
        index = bisect_right(self._unwound, address, key=lambda bounds: bounds[0])
        return index > 0 and address < sum(self._unwound[index - 1])

    def _line_path(self, offset: int) -> str:
        if offset not in self._line_paths:
            line = source_line(self._kept, self._debug, offset)
            self._line_paths[offset] = line.path if line else ""
        return self._line_paths[offset]
