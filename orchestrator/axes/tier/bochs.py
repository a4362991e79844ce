"""The free emulator: what it can give, and where it lies in a cell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache

from orchestrator.axes.tier.chips import Chip
from orchestrator.axes.tier.wording import listed
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Plan, Site, Tool, Witness
from orchestrator.tools import tools_folder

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


def require(chip: Chip, witnesses: Iterable[Witness], plan: Plan, site: Site) -> None:
    """Raise `UnavailableError` unless the emulator can run this plan here."""
    if chip.flag not in served_flags():
        raise UnavailableError(
            f"the Bochs emulator cannot be {chip.flag} ({chip.name})",
            f"it can be {listed(served_flags(), 'or')}",
        )
    if blurred := [witness.name for witness in witnesses if _NOT_TOLD_APART.fullmatch(witness.name)]:
        raise UnavailableError(
            f"the Bochs emulator does not count {listed(blurred, 'or')} apart from the plain instruction",
            "name that one, such as ADD for ADD_LOCK or MOVSB for REP_MOVSB",
        )
    if plan.network:
        raise UnavailableError(
            "network = true cannot be given: the emulated machine has only a loopback interface",
            "fetch what the tests need in `build`, which has the network, and remove `network`",
        )
    if not site.in_container and not os.access(PROGRAM, os.X_OK):
        raise UnavailableError(
            f"the Bochs emulator is not at {PROGRAM}, and the host runtime builds no tools",
            "use --runtime docker, which builds it",
        )
