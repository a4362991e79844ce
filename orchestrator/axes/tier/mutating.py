"""Ask a launcher for a mutant, and read what became of it."""

from __future__ import annotations

import math
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from orchestrator.axes.abilities import Effect
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.coverage.mutants import Place, family_of, leads_of
from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.code_rows import Crash, RanCode, Reached
from orchestrator.axes.tier.emulators.protocol import ChosenEngine
from orchestrator.axes.tier.isa import Chip
from orchestrator.model import Evidence, Outcome, Plan
from orchestrator.units import IDLE, VALUE, Lead, Sabotage

CPU_SECONDS = "cpu_seconds"
#: A mutant may take this many times the CPU time of the ordinary run, and some seconds more.
_PATIENCE, _GRACE = 5, 5
#: This is generous for the emulator's work at one outlet.
_SECONDS_PER_OUTLET = 2e-6


def with_mutant(plan: Plan, kind: str, sabotage: Sabotage | None, earlier: Evidence, seconds: float) -> Plan:
    # With this option, a launcher reports its CPU time and the identities of the code.
    words = [launches.OUTLETS]
    if sabotage:
        plain = seconds or float(earlier.facts.get(CPU_SECONDS, plan.timeout))
        limit = _PATIENCE * plain + _GRACE + sabotage.runs * _SECONDS_PER_OUTLET
        outlets = sabotage.kinds[VALUE if kind == IDLE else kind]
        words = ["-mutant", f"{kind}:{outlets}", "-cpu_limit", str(math.ceil(limit))]
        for place in sabotage.places:
            words += ["-mutant_in", place]
    return replace(plan, launcher=launches.with_options(plan.launcher or "", [*words, "-test_lines"]))


def effect_of(chip: Chip, plan: Plan, outcome: Outcome, sabotage: Sabotage | None) -> Effect:
    observed = plan.chosen(ChosenEngine).engine.observe(plan, chip, outcome)
    code = observed.code
    faults = [launch.fault for launch in observed.launches]
    faults += [launches.unsupported(outcome.evidence), code.flaw]
    places = map(Place.parse, sabotage.places if sabotage else ())
    return Effect(
        has_changed="changed" in code.mutant,
        was_found=all(next(_reached(code, place), None) for place in places),
        timed_out="timeout" in code.mutant,
        # An abort is how `assert` fails.
        crashes=frozenset(_likeness(crash) for crash in code.crashes if crash.signal != signal.SIGABRT),
        tests=frozenset(code.tests),
        fault=next(filter(None, faults), ""),
        seconds=code.cpu_seconds,
    )


def leads_in(chip: Chip, plan: Plan, outcome: Outcome) -> Callable[[Sabotage], Sequence[Lead]]:
    code = plan.chosen(ChosenEngine).engine.observe(plan, chip, outcome).code

    def leads(sabotage: Sabotage) -> Sequence[Lead]:
        return leads_of(each for place in sabotage.places for each in _reached(code, Place.parse(place)))

    return leads


def _reached(code: RanCode, place: Place) -> Iterator[Reached]:
    """Yield the instructions of a place that ran. Only its outlets show where generated code lay."""
    for file in code.files.values():
        if file.path == GENERATED:
            offsets = {at for at, _, _, own in file.outlets if place.identity in (own, family_of(own))}
            yield from (reached for (at, _), reached in file.sites.items() if at in offsets)
            # A return has no site.
            yield from (Reached(1) for _ in offsets)
        elif file.identity == f"{place.identity:x}":
            for (at, _), reached in file.sites.items():
                if isinstance(at, int) and 0 <= at - place.start < place.size:
                    yield reached


def _likeness(crash: Crash) -> tuple[object, ...]:
    """Leave out what differs between runs: a program's folder, and the addresses of generated code."""
    is_in_a_file = crash.file and crash.file.path != GENERATED
    return crash.program.rpartition("/")[2], crash.signal, crash.mnemonic, crash.offset if is_in_a_file else 0
