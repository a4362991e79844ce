"""Choose the engine, and put `run` under it."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.axes.tier import launches, libc
from orchestrator.axes.tier.engines import bochs, kit, sde
from orchestrator.axes.tier.isa.x86.chips import Chip
from orchestrator.model import Cell, Plan, Site

#: The key of `Plan.facts` that names the emulator.
ENGINE_FACT = "tier.engine"


def plan_chip(cell: Cell, chip: Chip, plan: Plan, site: Site) -> Plan:
    engine = cell.settings.options.get("engine", "auto")
    if engine == "auto":
        engine = sde.NAME if site.environ.get(kit.VARIABLE) else bochs.TOOL.name
    plan, command = (sde.add_to if engine == sde.NAME else bochs.add_to)(plan, cell, chip, site)
    tunables = libc.tunables(plan)
    return replace(
        plan,
        image=replace(plan.image, platform="linux/amd64"),
        launcher=launches.script(command, tunables),
        env={**plan.env, libc.VARIABLE: tunables},
        collect=(*plan.collect, cell.settings.options.get("must_cover", ())),
        facts={**plan.facts, ENGINE_FACT: engine},
    )
