"""Run cells on Bochs, which emulates a whole PC. It is slow, but it runs any x86 program on any host."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.emulators import launches, libc, mix_files
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.emulators.protocol import BuiltEngine, Observation
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.errors import UnavailableError, UsageError
from orchestrator.model import Cell, Key, Outcome, Plan, Site
from orchestrator.support import values
from orchestrator.support.text import listed
from orchestrator.support.tools import read_table

_GUEST_MIB = range(256, 65536 + 1)
#: Bochs's decoder counts these under a plainer mnemonic. Their count is always 0, which is not evidence.
_NOT_TOLD_APART = re.compile(
    r"\w+_LOCK|REP(N?E)?_\w+|(F?X(SAVE|RSTOR)\w*|V?PCMPESTR[IM])64|CLDEMOTE|FAT_NOP|PREFETCH_EXCLUSIVE"
)


@values.takes({**values.mebibytes.schema, "minimum": _GUEST_MIB[0], "maximum": _GUEST_MIB[-1]})
def _guest_mib(value: object) -> int:
    mib = values.mebibytes(value)
    if mib not in _GUEST_MIB:
        raise UsageError(
            f"the emulated PC cannot have {mib} MiB of memory", 'give a size from "256M" to "64G"'
        )
    return mib


class Bochs(BuiltEngine):
    name = "bochs"
    title = "the Bochs emulator"
    keys = (Key(name="guest_memory", parse=_guest_mib, doc="The memory of the machine that Bochs emulates."),)
    counts_by_file = False
    is_automatic = False

    def serves(self, chip: Chip) -> bool:
        return chip.flag in served_flags()

    def launcher(self, plan: Plan, cell: Cell, chip: Chip) -> str:
        mib = cell.settings.options.get("guest_memory")
        command = [self.program(plan), f"-{chip.flag}", *(["-guest_memory", str(mib)] if mib else [])]
        return launches.script(command, first=libc.restricting_lines(plan))

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        require_names_told_apart(self.title, cell)
        if needs := _settings_that_need_files(cell):
            raise UnavailableError(
                f"{self.title} cannot count by file or function, which {listed(needs, most=3)} needs",
                f"remove {needs[0]}, or move the tests that need {self.title} to a suite without it",
            )
        if plan.network and plan.wrap:
            raise UnavailableError(
                "network = true does not work on Bochs, whose emulated PC has only a loopback interface",
                "fetch what the tests need in `build`, which has the network, and remove `network`",
            )
        plan = super().add_to(plan, cell, chip, site)
        return replace(plan, env={**plan.env, libc.VARIABLE: libc.tunables(plan)})

    def observe(self, plan: Plan, chip: Chip, outcome: Outcome) -> Observation:
        return libc.observed(super().observe(plan, chip, outcome), plan, outcome.evidence)

    def read_code(self, folders: Sequence[Path], chip: Chip) -> RanCode:
        return mix_files.read_all(folders, architecture_of(chip))


ENGINE = Bochs()
TOOL, PROGRAM = ENGINE.tool, ENGINE.program


@cache
def served_flags() -> tuple[str, ...]:
    """Return the chips that Bochs has models of, from the table that its launcher reads."""
    return tuple(row["flag"] for row in read_table("bochs/chips.tsv"))


def how_to_move_here(plan: Plan, cell: Cell, chip: Chip) -> str:
    """Say how the tests of a cell that the translator cannot serve get to run on Bochs."""
    if not ENGINE.serves(chip):
        return (
            f'exclude {chip.flag} for those tests, and run them with engine = "bochs" on a chip that it has'
        )
    obstacles = _settings_that_need_files(cell)
    if cell.settings.options.get("must_cover"):
        obstacles.append("`must_cover`")
    if plan.network and plan.wrap:
        obstacles.append("`network`")
    if obstacles:
        without = listed(obstacles, "or")
        return f'move those tests to a suite of their own, with engine = "bochs" and without {without}'
    return 'set engine = "bochs" in this suite'


def _settings_that_need_files(cell: Cell) -> list[str]:
    """Return what the cell asks for that only counts by file can answer."""
    settings = cell.settings
    keys = [f"`{key}`" for key in ("code", "must_run") if settings.options.get(key)]
    return keys + [f"`{witness}`" for witness in settings.witness.get(AXIS, ()) if witness.scope]


def require_names_told_apart(title: str, cell: Cell) -> None:
    """Raise `UnavailableError` for a witness that an emulator with Bochs's decoder cannot count."""
    witnesses = cell.settings.witness.get(AXIS, ())
    if blurred := [witness.name for witness in witnesses if _NOT_TOLD_APART.fullmatch(witness.name)]:
        raise UnavailableError(
            f"{title} does not count {listed(blurred, 'or')} apart from the plain instruction",
            "name the plain instruction, such as ADD for ADD_LOCK or MOVSB for REP_MOVSB",
        )
