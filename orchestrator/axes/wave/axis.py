"""The `Axis` protocol, for subgroup sizes."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from orchestrator.axes.abilities import AskMachine
from orchestrator.axes.wave import dispatches, judge, planning
from orchestrator.errors import SettingError, UsageError
from orchestrator.model import Cell, Evidence, Key, Outcome, Plan, Site
from orchestrator.support import values

# Vulkan allows powers of two up to 128.
_SIZES = tuple(str(2**power) for power in range(8))


class WaveAxis:
    name: str = judge.AXIS
    keys: tuple[Key, ...] = (
        Key(name="device", parse=values.text, doc='"software", "gpu", or part of a device\'s name.'),
    )

    def parse(self, value: str) -> str:
        size = value.strip().lower().removeprefix("wave").lstrip("0")
        if size not in _SIZES:
            raise UsageError(f"{value!r} is no subgroup size", f"choose from {', '.join(_SIZES)}")
        return size

    def witness_names(self) -> Collection[str]:
        return dispatches.WITNESSES

    def check(self, cell: Cell) -> None:
        if "tier" in cell.axes:
            cause = "tier cannot be crossed with wave: the driver's own vector code would count as yours"
            raise SettingError("over", cause, "make two suites, one over each")
        if not cell.settings.run:
            raise SettingError(
                "run", f"{cell.id} has no command to run", 'add one, such as run = "./my_test"'
            )
        if any(
            w.name == "dispatches" and not w.is_positive for w in cell.settings.witness.get(self.name, ())
        ):
            cause = "a cell with no dispatch cannot have exercised its size"
            raise SettingError("witness", cause, "remove dispatches == 0", item="dispatches")

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        return planning.plan_size(cell, plan, site)

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        return judge.judge(cell, plan, outcome)

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]:
        from orchestrator.axes.wave.survey import survey

        return survey(site, ask)
