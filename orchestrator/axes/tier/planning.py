"""Choose the emulator and put `run` under it. Choose another where the first cannot do the job."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage import files as covered_files
from orchestrator.axes.tier.cross import building
from orchestrator.axes.tier.emulators import Engine, launches
from orchestrator.axes.tier.emulators.protocol import ChosenEngine
from orchestrator.axes.tier.evidence import native_tests, scope
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.scan import stripped
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, Outcome, Plan, Site
from orchestrator.support.text import listed

# Every emulator is an x86-64 program, whatever chip it emulates.
_PLATFORM = "linux/amd64"


@dataclass(frozen=True)
class _Request:
    cell: Cell
    chip: Chip
    site: Site

    @property
    def wanted(self) -> str:
        return str(self.cell.settings.options.get("engine", emulators.AUTO))

    def settings_that_need_files(self) -> list[str]:
        """Return what the cell asks for that only counts by file can answer."""
        settings = self.cell.settings
        keys = [f"`{key}`" for key in (scope.KEY, "must_run") if settings.options.get(key)]
        return keys + [f"`{witness}`" for witness in settings.witness.get(AXIS, ()) if witness.scope]

    def on(self, choice: ChosenEngine, plan: Plan) -> Plan:
        engine = choice.engine
        if not engine.counts_by_file and (needs := self.settings_that_need_files()):
            cause = f"{engine.title} cannot count by file or function, which {listed(needs, most=3)} needs"
            raise UnavailableError(
                cause, f"remove {needs[0]}, or move the tests that need {engine.title} to a suite without it"
            )
        return native_tests.add_to(engine.add_to(plan, self.cell, self.chip, self.site)).choosing(choice)


def plan_chip(cell: Cell, chip: Chip, plan: Plan, site: Site) -> Plan:
    request = _Request(cell, chip, site)
    engine = emulators.choose(request.wanted, chip, site)
    wrap = cell.settings.options.get("wrap", plan.wrap)
    plan = replace(plan, image=replace(plan.image, platform=_PLATFORM), wrap=wrap)
    architecture = architecture_of(chip)
    plan = building.add_to(architecture.add_to(plan, cell, chip, site), cell, architecture)
    plan = covered_files.add_to(scope.add_to(plan, cell), cell)
    return replace(request.on(ChosenEngine(engine), plan), second_try=partial(_second_try, request))


def _second_try(request: _Request, plan: Plan, outcome: Outcome) -> Plan | None:
    """Return a plan for the next emulator, if this one could not run or prove the cell."""
    first = plan.chosen(ChosenEngine).engine
    second = emulators.next_after(first, request.chip) if request.wanted == emulators.AUTO else None
    cause = launches.unsupported(outcome.evidence) or (second and _hidden_c_library(request, plan, outcome))
    if not cause:
        return None
    reason = f"{first.title} cannot run this cell, because {cause}"
    if second is None:
        raise UnavailableError(reason, _hint_without_fallback(first, request))
    others = tuple(tool for tool in plan.image.tools if tool.name != first.name)
    try:
        return request.on(
            ChosenEngine(second, reason),
            replace(plan, image=replace(plan.image, tools=others), second_try=None),
        )
    except UnavailableError as error:
        raise UnavailableError(f"{reason}, and {error.cause}", error.hint) from None


def _hint_without_fallback(first: Engine, request: _Request) -> str:
    if other := emulators.next_after(first, request.chip):
        return f'remove `engine`, or set it to "{other.name}"'
    return "leave that program out of this suite"


def _hidden_c_library(request: _Request, plan: Plan, outcome: Outcome) -> str:
    """Return a reason to run the cell again if a static, stripped program left it unproven.

    An emulator that keeps the C library on its baseline routines can still prove such a program.
    """
    from orchestrator.axes.tier.judge import hidden_by_c_library

    if request.settings_that_need_files() or not any(
        map(stripped.hides_its_c_library, launches.kept(outcome.evidence))
    ):
        return ""
    program = hidden_by_c_library(request.cell, plan, outcome)
    return program and f"{program} is static and stripped, so its code cannot be told from its C library's"
