"""Tell which architecture a binary was built for, without scanning it."""

from __future__ import annotations

import io
from pathlib import Path

from elftools.elf.elffile import ELFFile

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.scan.files import members_of
from orchestrator.axes.tier.scan.image import DAMAGE
from orchestrator.errors import UsageError


def architecture_in(path: Path) -> isa.Architecture | None:
    """Return None where the file does not say, or names a machine that we do not know."""
    try:
        first = next(members_of(path, str(path)))
        return isa.for_elf_machine(ELFFile(io.BytesIO(first.data))["e_machine"])
    except (UsageError, *DAMAGE):
        return None
