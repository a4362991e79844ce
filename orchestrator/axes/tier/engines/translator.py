"""The translator, which runs natively what the host can, and emulates only the rest."""

from __future__ import annotations

from orchestrator.axes.tier.engines import bochs
from orchestrator.axes.tier.engines.protocol import BuiltEngine
from orchestrator.axes.tier.isa import Chip
from orchestrator.model import Cell, Plan, Site


class Translator(BuiltEngine):
    """It is built on Bochs's decoder and chip models, so it has the same chips and the same names."""

    name = "translator"
    title = "the translator"

    def serves(self, chip: Chip) -> bool:
        return bochs.ENGINE.serves(chip)

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        bochs.require_names_told_apart(self.title, cell)
        return super().add_to(plan, cell, chip, site)


ENGINE = Translator()
