"""Recognise a program whose own code cannot be told from its C library."""

from __future__ import annotations

from pathlib import Path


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
