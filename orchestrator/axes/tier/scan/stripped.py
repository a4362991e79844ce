"""Recognise the runtimes inside a stripped file, and say what would give its functions their names."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.kernels import Contents
    from orchestrator.model import Ask

#: Rust's standard library imports these to print the backtrace of a panic. C and C++ rarely need both.
_RUST_IMPORTS = frozenset({"_Unwind_Backtrace", "dl_iterate_phdr"})
#: This prints the debug package of `$file`. Debian's database may list the file outside /usr.
_DEBUG_PACKAGE = """
file=$(readlink -f "$file")
if owner=$(dpkg-query -S "$file" || dpkg-query -S "${file#/usr}"); then
  case $owner in libc6:*) echo libc6-dbg ;; *) echo "${owner%%[:,]*}-dbgsym" ;; esac
elif owner=$(rpm -qf --qf '%{NAME}' "$file"); then echo "$owner-debuginfo"
fi 2>/dev/null
"""


def how_to_name(contents: Contents, path: Path, label: str, ask: Ask) -> str:
    """Return a note that says how to name the kernels of a stripped file, or "" if they have names."""
    from orchestrator.axes.tier.scan.image import ElfImage

    count = sum(not kernel.function.symbols for kernel in contents.kernels)
    if not count or not contents.identity or ElfImage(path.read_bytes()).section_named(".symtab"):
        return ""
    cause = f"{label} is stripped, so {count} of its {len(contents.kernels)} kernels have no name"
    answer = ask(f"file={shlex.quote(label)}{_DEBUG_PACKAGE}", {}) if label.startswith("/") else ""
    for package in answer.split():
        if package.endswith(("-dbg", "-dbgsym", "-debuginfo")):
            return f"{cause}; the package {package}, from the distribution's debug archive, would name them"
    return f"{cause}; build it without stripping, or put its debug file beside it"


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
        is_named = image.section_named(".symtab", ".gnu.version_r") is not None
        return not is_named and image.section_named(".note.ABI-tag") is not None
    except (OSError, *DAMAGE):
        return False


def is_static_and_stripped(path: Path) -> bool:
    """Say whether a program that has been scanned holds its libraries, and no symbols for them."""
    from orchestrator.axes.tier.scan.image import ElfImage

    image = ElfImage(path.read_bytes())
    return image.is_static_program and not image.section_named(".symtab")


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
