"""Choose the emulator and put `run` under it."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.coverage import files as covered_files
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.emulators.masking import masked_line
from orchestrator.axes.tier.emulators.protocol import ChosenEngine
from orchestrator.axes.tier.evidence import native_tests, scope
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, Plan, Site

# Every emulator is an x86-64 program, whatever chip it emulates.
_PLATFORM = "linux/amd64"


def plan_chip(cell: Cell, chip: Chip, plan: Plan, site: Site) -> Plan:
    engine = emulators.choose(cell.settings.options.get("engine", emulators.AUTO), chip, site)
    wrap = cell.settings.options.get("wrap", plan.wrap)
    plan = replace(plan, image=replace(plan.image, platform=_PLATFORM), wrap=wrap, mask_line=masked_line)
    architecture = architecture_of(chip)
    plan = building.add_to(architecture.add_to(plan, cell, chip, site), cell, architecture)
    plan = covered_files.add_to(scope.add_to(plan, cell), cell)
    plan = engine.add_to(plan, cell, chip, site)
    _require_build_tools_in_place(plan)
    return native_tests.add_to(plan).choosing(ChosenEngine(engine))


def _require_build_tools_in_place(plan: Plan) -> None:
    """Refuse a cross build on the host whose toolchain files would name a folder that is not there."""
    for wanted in plan.build.tools if plan.build else ():
        for tool in plan.image.tools:
            if tool.name == wanted.name and tool.on_host:
                raise UnavailableError(
                    f"a cross build on the host needs the {tool.name} tool at {wanted.folder}",
                    "use --runtime docker, or build beforehand and remove `build`",
                )
