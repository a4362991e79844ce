"""Choose the emulator, and put `run` under it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from orchestrator.axes.tier import engines
from orchestrator.axes.tier.engines import Engine
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.model import Cell, Plan, Site

# Every emulator is an x86-64 program, whatever chip it emulates.
_PLATFORM = "linux/amd64"


@dataclass(frozen=True)
class ChosenEngine:
    engine: Engine


def plan_chip(cell: Cell, chip: Chip, plan: Plan, site: Site) -> Plan:
    options = cell.settings.options
    engine = engines.choose(options.get("engine", engines.AUTO), chip, site)
    plan = replace(
        plan,
        image=replace(plan.image, platform=_PLATFORM),
        wrap=options.get("wrap", plan.wrap),
        collect=(*plan.collect, options.get("must_cover", ())),
    )
    plan = architecture_of(chip).add_to(plan, cell, chip, site)
    return engine.add_to(plan, cell, chip, site).choosing(ChosenEngine(engine))
