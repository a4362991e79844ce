"""Find a binary's kernels and their ISA sets, the chips that can run them, and the sets that never ran.

The decoder and the ELF reader are imported only when a file is scanned.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.axes.abilities import Findings
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.scan.files import is_binary
from orchestrator.model import Ask, Image, Record

__all__ = ["is_binary", "scan"]


def scan(
    files: Sequence[Path], records: Sequence[Record], asker: Callable[[Image], Ask] | None = None
) -> Findings:
    """Report on `files`, and on what `records` say has been executed in them."""
    from orchestrator.axes.tier.scan.contents import contents_of
    from orchestrator.axes.tier.scan.findings import findings

    def ask_for(architecture: Architecture) -> Ask | None:
        return asker(architecture.decoder_image) if asker and architecture.decoder_image else None

    return findings({path: contents_of(path, ask_for=ask_for) for path in dict.fromkeys(files)}, records)
