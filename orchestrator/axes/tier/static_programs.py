"""Recognise a program whose own code cannot be told from its C library."""

from __future__ import annotations

from pathlib import Path


def hides_its_c_library(kept: Path | None) -> bool:
    """Say whether a program holds a static glibc and has no symbols that would tell it from its own code."""
    from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage

    try:
        image = ElfImage(kept.read_bytes() if kept else b"")
        is_static = not any(segment["p_type"] == "PT_INTERP" for segment in image.segments)
        is_named = image.section_named(".symtab", ".gopclntab", ".gnu.version_r") is not None
        return is_static and not is_named and image.section_named(".note.ABI-tag") is not None
    except (OSError, *DAMAGE):
        return False
