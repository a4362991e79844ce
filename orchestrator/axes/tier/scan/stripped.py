"""Recognise the runtimes inside a stripped file, whose code cannot be told from the project's."""

from __future__ import annotations

from pathlib import Path

#: Rust's standard library imports these to print the backtrace of a panic. C and C++ rarely need both.
_RUST_IMPORTS = frozenset({"_Unwind_Backtrace", "dl_iterate_phdr"})


def hides_its_c_library(kept: Path | None) -> bool:
    """Say whether a program holds a static glibc and has no symbols that would tell it from its own code."""
    from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage

    try:
        image = ElfImage(kept.read_bytes() if kept else b"")
        if any(segment["p_type"] == "PT_INTERP" for segment in image.segments):
            return False
        if not image.sections:
            return bool(image.elf["e_type"] == "ET_EXEC")
        # Only glibc's start-up code has this note, and only a dynamically linked file needs versions.
        is_named = image.section_named(".symtab", ".gopclntab", ".gnu.version_r") is not None
        return not is_named and image.section_named(".note.ABI-tag") is not None
    except (OSError, *DAMAGE):
        return False


def may_hold_rust(kept: Path) -> bool:
    """Say whether a file has no symbol table, and looks as if Rust's standard library is linked into it."""
    from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage

    try:
        image = ElfImage(kept.read_bytes())
        if image.section_named(".symtab", ".gopclntab"):
            return False
        imports = {symbol.name for symbol in image.symbols() if symbol.name and not symbol.section}
        # A static program imports nothing, but it still has the tables that a panic unwinds with.
        return imports >= _RUST_IMPORTS if imports else image.section_named(".gcc_except_table") is not None
    except (OSError, *DAMAGE):
        return False
