"""The `Axis` protocol, for chips."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from orchestrator.axes.tier import bochs, chips, judge, launches, mnemonics, witnesses
from orchestrator.errors import SettingError
from orchestrator.model import Cell, Evidence, Key, Outcome, Plan, Site


class TierAxis:
    name: str = judge.AXIS
    keys: tuple[Key, ...] = ()

    def parse(self, value: str) -> str:
        return chips.parse_flag(value)

    def witness_names(self) -> Collection[str]:
        return chips.isa_sets().union(mnemonics.sets_by_mnemonic())

    def check(self, cell: Cell) -> None:
        if not (cell.settings.run or "").strip():
            raise SettingError(
                "run", f"{cell.id} has no command to run on its chip", 'add one, such as run = "./my_test"'
            )
        witnesses.check(chips.by_flag()[cell.axes[self.name]], cell.settings.witness.get(self.name, ()))

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        chip = chips.by_flag()[cell.axes[self.name]]
        bochs.require(chip, cell.settings.witness.get(self.name, ()), plan, site)
        return replace(
            plan,
            image=replace(plan.image, tools=(*plan.image.tools, bochs.TOOL), platform="linux/amd64"),
            launcher=launches.script(bochs.PROGRAM, chip.flag),
            facts={**plan.facts, judge.ENGINE_FACT: bochs.TOOL.name},
        )

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        return judge.judge(cell, plan, outcome)
