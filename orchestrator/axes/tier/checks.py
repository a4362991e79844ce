"""Name the checks of the tier axis, and ask a launcher for them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from orchestrator.axes.tier import runtimes
from orchestrator.model import Cell, Check, checks_on

REGISTERS = "registers"
STATE = "state"
BOUNDS = "bounds"
UPPER_HALVES = "upper-halves"

CHECKS = (
    Check(name=REGISTERS, is_default=True),
    Check(name=STATE, is_default=True),
    Check(name=BOUNDS, is_default=False),
    Check(name=UPPER_HALVES, is_default=False),
)


def options(cell: Cell, possible: Collection[str]) -> list[str]:
    """Return the launcher's options for those of the cell's checks that its emulator can make."""
    names = [name for name in checks_on(CHECKS, cell.settings.checks) if name in possible]
    if not names:
        return []
    words = ["-checks", ",".join(names)]
    if watches_runtimes(cell.settings.options):
        words.append("-check_runtimes")
    return words


def watches_runtimes(keys: Mapping[str, Any]) -> bool:
    """Most calls are made inside runtimes, so those are watched only for a suite that tests one.

    OpenSSL is always watched.
    """
    return any(runtimes.by_file(glob) not in ("", "OpenSSL") for glob in keys.get("code", ()))
