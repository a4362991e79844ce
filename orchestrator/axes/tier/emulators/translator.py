"""Run cells on the translator, which emulates only the instructions that the host's processor lacks."""

from __future__ import annotations

from functools import cache

from orchestrator.axes.tier.checks import CHECKS
from orchestrator.axes.tier.emulators import bochs
from orchestrator.axes.tier.emulators.protocol import BuiltEngine
from orchestrator.axes.tier.isa import Chip
from orchestrator.model import Cell, Plan, Site
from orchestrator.support.tools import read_table


class Translator(BuiltEngine):
    """It is built on Bochs's decoder, so it has Bochs's names for instructions."""

    name = "translator"
    title = "the translator"
    checks = frozenset(check.name for check in CHECKS)
    mutates = True

    def serves(self, chip: Chip) -> bool:
        return chip.base in _served_flags()

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        bochs.require_names_told_apart(self.title, cell)
        return super().add_to(plan, cell, chip, site)

    def hint_after_refusal(self, plan: Plan, cell: Cell, chip: Chip) -> str:
        return bochs.how_to_move_here(plan, cell, chip)


@cache
def _served_flags() -> frozenset[str]:
    return frozenset(row["flag"] for row in read_table("translator/chip/models.tsv"))


ENGINE = Translator()
