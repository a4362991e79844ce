"""The free emulator: what it can give, and where it lies in a cell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from orchestrator.axes.tier.engines import kit
from orchestrator.axes.tier.isa.x86.chips import Chip
from orchestrator.axes.tier.wording import listed
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Plan, Site, Tool, Witness
from orchestrator.support.tools import tools_folder

TOOL = Tool(name="bochs")
PROGRAM = f"{TOOL.folder}/launch"

#: What it counts under a plainer name. Its count of these is always 0, which must not pass for evidence.
_NOT_TOLD_APART = re.compile(
    r"\w+_LOCK|REP(N?E)?_\w+|(F?X(SAVE|RSTOR)\w*|V?PCMPESTR[IM])64|CLDEMOTE|FAT_NOP|PREFETCH_EXCLUSIVE"
)


@cache
def served_flags() -> tuple[str, ...]:
    """The chips that it can be, from the table that its launcher reads."""
    table = tools_folder() / TOOL.name / "chips.tsv"
    try:
        lines = table.read_text(encoding="utf-8").splitlines()
    except OSError as error:
        raise BrokenError(f"cannot read {table}: {error.strerror}", "install proofmatrix again") from None
    _header, *rows = (line for line in lines if line.strip() and not line.startswith("#"))
    return tuple(row.split()[0] for row in rows)


def add_to(plan: Plan, cell: Cell, chip: Chip, site: Site) -> tuple[Plan, list[str]]:
    """The plan with the emulator in it, and the command that starts the chip."""
    _require(chip, cell.settings.witness.get("tier", ()), plan, site)
    mib = cell.settings.options.get("guest_memory")
    command = [PROGRAM, f"-{chip.flag}", *(["-guest_memory", str(mib)] if mib else [])]
    return replace(plan, image=replace(plan.image, tools=(*plan.image.tools, TOOL))), command


def _require(chip: Chip, witnesses: Iterable[Witness], plan: Plan, site: Site) -> None:
    """Raise `UnavailableError` unless the emulator can run this plan here."""
    if chip.flag not in served_flags():
        raise UnavailableError(
            f"the Bochs emulator cannot be {chip.flag} ({chip.name})",
            f"it can be {listed(served_flags(), 'or')}; for the others, {kit.HOW_TO_GET}",
        )
    if blurred := [witness.name for witness in witnesses if _NOT_TOLD_APART.fullmatch(witness.name)]:
        raise UnavailableError(
            f"the Bochs emulator does not count {listed(blurred, 'or')} apart from the plain instruction",
            "name that one, such as ADD for ADD_LOCK or MOVSB for REP_MOVSB",
        )
    if plan.network and plan.wrap:
        raise UnavailableError(
            "network = true cannot be given: the emulated machine has only a loopback interface",
            "fetch what the tests need in `build`, which has the network, and remove `network`",
        )
    if not site.in_container and not os.access(PROGRAM, os.X_OK):
        raise UnavailableError(
            f"the Bochs emulator is not at {PROGRAM}, and the host runtime builds no tools",
            f"use --runtime docker, which builds it, or {kit.HOW_TO_GET}",
        )
