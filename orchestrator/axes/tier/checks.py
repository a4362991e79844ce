"""Name the checks of the tier axis."""

from __future__ import annotations

from orchestrator.model import Check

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
