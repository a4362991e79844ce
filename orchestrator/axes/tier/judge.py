"""Decide whether a run exercised its chip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.axes.tier import chips, explain, histogram, launches
from orchestrator.axes.tier.chips import Chip
from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.launches import Launch
from orchestrator.axes.tier.wording import counted, listed
from orchestrator.model import Cell, Evidence, Outcome, Plan, Verdict

AXIS = "tier"
#: The key of `Plan.facts` that names the emulator.
ENGINE_FACT = "tier.engine"


class _Finding(NamedTuple):
    verdict: Verdict
    summary: str
    reason: str = ""


def judge(cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
    chip = chips.by_flag()[cell.axes[AXIS]]
    launched = launches.read_all(outcome.evidence)
    seen = histogram.combine([launch.histogram for launch in launched if launch.histogram])
    finding = (
        _emulator_fault(launched)
        or _illegal_instruction(chip, launched)
        or _missing_counts(launched, plan, outcome)
        or _wrong_chip(chip, seen)
        or _weigh_witnesses(cell, chip, seen)
    )
    facts = {"engine": plan.facts.get(ENGINE_FACT, ""), "engine_version": seen.version}
    covered = {isa_set for isa_set in chip.vector_sets if seen.sets[isa_set]}
    return Evidence(
        axis=AXIS,
        verdict=finding.verdict,
        reason=finding.reason,
        summary=finding.summary,
        witnesses={witness.name: seen.count(witness.name) for witness in cell.settings.witness.get(AXIS, ())},
        counts=seen.as_counts(),
        facts={key: value for key, value in facts.items() if value},
        covered=tuple(sorted(covered)),
        uncovered=tuple(sorted(chip.vector_sets - covered)),
    )


def _emulator_fault(launched: Sequence[Launch]) -> _Finding | None:
    fault = next((launch.fault for launch in launched if launch.fault), None)
    return _Finding(Verdict.ERROR, "emulator failed", f"the emulator failed: {fault}") if fault else None


def _illegal_instruction(chip: Chip, launched: Sequence[Launch]) -> _Finding | None:
    illegal = [instruction for launch in launched for instruction in launch.illegal]
    if not illegal:
        return None
    summary = f"illegal {illegal[0].mnemonic or 'instruction'}"
    return _Finding(Verdict.FAILED, summary, explain.illegal(chip, illegal))


def _missing_counts(launched: Sequence[Launch], plan: Plan, outcome: Outcome) -> _Finding | None:
    """One launch without counts spoils the rest: it may have run what a witness forbids."""
    flaw = next((launch.flaw for launch in launched if launch.histogram is None), None)
    if launched and flaw is None:
        return None
    if outcome.timed_out:
        verdict, reason = Verdict.UNPROVEN, "the run timed out before the emulator wrote its counts"
    elif outcome.status is not None and flaw:
        verdict, reason = Verdict.ERROR, f"the emulator ended without a complete histogram: {flaw}"
    elif outcome.status is not None and plan.wrap:
        verdict, reason = Verdict.ERROR, "the emulator left no trace of having started"
    else:
        verdict, reason = Verdict.UNPROVEN, "nothing ran to its end under the emulator"
    return _Finding(verdict, "no histogram", reason)


def _wrong_chip(chip: Chip, seen: Histogram) -> _Finding | None:
    """What passed on an emulator that allows too much would die on the real chip."""
    foreign = sorted(filter(chips.is_vector, seen.sets.keys() - chip.sets))
    if not foreign:
        return None
    reason = f"the emulator executed {listed(foreign)}, which {chip.flag} ({chip.name}) lacks"
    return _Finding(Verdict.ERROR, "wrong chip emulated", reason)


def _weigh_witnesses(cell: Cell, chip: Chip, seen: Histogram) -> _Finding:
    if not seen.total:
        return _Finding(Verdict.UNPROVEN, "nothing ran", "the emulator counted no instruction at all")
    witnesses = cell.settings.witness.get(AXIS)
    if witnesses is None:
        return _Finding(Verdict.UNPROVEN, "no witness", explain.no_witness(cell.suite, chip, (), seen))
    if not witnesses:
        return _Finding(Verdict.PASSED, "no evidence asked")
    summary = counted({witness.name: seen.count(witness.name) for witness in witnesses}.items())
    if unmet := [witness for witness in witnesses if not witness.holds(seen.count(witness.name))]:
        return _Finding(Verdict.UNPROVEN, summary, explain.unmet(chip, unmet, seen))
    if not any(witness.is_positive for witness in witnesses):
        return _Finding(Verdict.UNPROVEN, summary, explain.no_witness(cell.suite, chip, witnesses, seen))
    return _Finding(Verdict.PASSED, summary)
