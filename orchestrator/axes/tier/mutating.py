"""Ask a launcher for a mutant, and read what became of it."""

from __future__ import annotations

import math
import signal
from dataclasses import replace

from orchestrator.axes.abilities import Effect
from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import ChosenEngine
from orchestrator.axes.tier.isa import Chip
from orchestrator.model import Evidence, Outcome, Plan
from orchestrator.units import Sabotage

CPU_SECONDS = "cpu_seconds"
#: A mutant may take this many times the CPU time of the ordinary run, and some seconds more.
_PATIENCE, _GRACE = 5, 5
#: This is generous for the emulator's work at one outlet.
_SECONDS_PER_OUTLET = 2e-6


def with_mutant(plan: Plan, kind: str, sabotage: Sabotage | None, earlier: Evidence, seconds: float) -> Plan:
    # With this option, a launcher reports its CPU time.
    words = [launches.OUTLETS]
    if sabotage:
        plain = seconds or float(earlier.facts.get(CPU_SECONDS, plan.timeout))
        limit = _PATIENCE * plain + _GRACE + sabotage.runs * _SECONDS_PER_OUTLET
        words = ["-mutant", f"{kind}:{sabotage.kinds[kind]}", "-cpu_limit", str(math.ceil(limit))]
        for place in sabotage.places:
            words += ["-mutant_in", place]
    return replace(plan, launcher=launches.with_options(plan.launcher or "", words))


def effect_of(chip: Chip, plan: Plan, outcome: Outcome, earlier: Evidence) -> Effect:
    observed = plan.chosen(ChosenEngine).engine.observe(plan, chip, outcome)
    code = observed.code
    faults = [launch.fault for launch in observed.launches] + [
        launches.unsupported(outcome.evidence),
        code.flaw,
    ]
    # An abort is how `assert` fails.
    has_crashed = any(crash.signal != signal.SIGABRT for crash in code.crashes)
    return Effect(
        has_changed="changed" in code.mutant,
        timed_out="timeout" in code.mutant,
        # The crashes of a suite that has some anyway say nothing.
        has_crashed=None if earlier.facts.get("crashes") else has_crashed,
        fault=next(filter(None, faults), ""),
        seconds=code.cpu_seconds,
    )
