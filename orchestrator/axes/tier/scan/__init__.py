"""What a binary holds: its vector ISA sets, the chips that reach them, and those that never ran.

The decoder and the ELF reader are imported only when a file is scanned.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.axes.abilities import Findings
from orchestrator.axes.tier.scan.files import is_binary
from orchestrator.model import Record

__all__ = ["is_binary", "isa_sets_in", "scan"]


def isa_sets_in(path: Path) -> frozenset[str]:
    """The vector ISA sets in an ELF file or a static archive, spelt as in a histogram."""
    from orchestrator.axes.tier.scan.contents import contents_of

    return frozenset(contents_of(path).sets)


def scan(files: Sequence[Path], records: Sequence[Record]) -> Findings:
    """Report on `files`. A set has been executed if the tier evidence of one of `records` covers it."""
    from orchestrator.axes.tier.scan.contents import contents_of
    from orchestrator.axes.tier.scan.findings import findings

    return findings([contents_of(path) for path in dict.fromkeys(files)], records)
