"""Decide whether a run exercised its chip."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.axes.tier import coverage, explain, histogram
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.engines import libc
from orchestrator.axes.tier.engines.protocol import Finding, LooseRuntime, Observation
from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.isa import Chip, architecture_of, find_chip
from orchestrator.axes.tier.launches import Launch
from orchestrator.axes.tier.planning import ChosenEngine
from orchestrator.axes.tier.wording import counted, listed
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Evidence, Outcome, Plan, Verdict


def judge(cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
    chip, engine = find_chip(cell.axes[AXIS]), plan.chosen(ChosenEngine).engine
    observed = engine.observe(plan, chip, outcome)
    launched = observed.launches
    seen = histogram.combine([each.histogram for each in launched if each.histogram], architecture_of(chip))
    required, lost_binary = _must_cover(cell, outcome)
    finding = (
        observed.finding
        or _emulator_fault(observed)
        or _illegal_instruction(chip, observed)
        or _missing_counts(launched, plan, outcome)
        or _wrong_chip(chip, seen)
        or lost_binary
        or _weigh_witnesses(cell, chip, seen)
    )
    facts = {"engine": engine.name, "engine_version": seen.version, **observed.facts}
    covered = {isa_set for isa_set in chip.vector_sets if seen.sets[isa_set]}
    if loose := observed.loose_runtime:
        facts[libc.FACT] = f"{loose.cause}, so the counts may include glibc's own vector code"
        finding = _doubting_libc(finding, cell, loose)
        covered -= loose.sets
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
        required=required,
    )


def _doubting_libc(finding: Finding, cell: Cell, loose: LooseRuntime) -> Finding:
    """A value that the suite chose stands. One that a driver lost must not let glibc pass for the kernel."""
    summary = f"{finding.summary} ({loose.cause})"
    doubted = [w.name for w in cell.settings.witness.get(AXIS, ()) if w.is_positive and w.name in loose.sets]
    if loose.is_chosen or not doubted or finding.verdict is not Verdict.PASSED:
        return finding._replace(summary=summary)
    reason = f"{loose.cause}, so its C library alone could satisfy {listed(doubted)}"
    return Finding(Verdict.UNPROVEN, summary, f"{reason}\nhint: {loose.hint}")


def _emulator_fault(observed: Observation) -> Finding | None:
    fault = next((launch.fault for launch in observed.launches if launch.fault), None)
    return Finding(Verdict.ERROR, "emulator failed", f"the emulator failed: {fault}") if fault else None


def _must_cover(cell: Cell, outcome: Outcome) -> tuple[tuple[str, ...], Finding | None]:
    if not (globs := cell.settings.options.get("must_cover")):
        return (), None
    try:
        return coverage.required_sets(globs, outcome), None
    except UsageError as error:
        return (), Finding(Verdict.FAILED, "must_cover unreadable", f"must_cover: {error}")


def _illegal_instruction(chip: Chip, observed: Observation) -> Finding | None:
    illegal = [instruction for launch in observed.launches for instruction in launch.illegal]
    illegal += observed.illegal
    if not illegal:
        return None
    summary = f"illegal {illegal[0].mnemonic or 'instruction'}"
    return Finding(Verdict.FAILED, summary, explain.illegal(chip, illegal))


def _missing_counts(launched: Sequence[Launch], plan: Plan, outcome: Outcome) -> Finding | None:
    """One launch without counts spoils the rest: it may have run what a witness forbids."""
    flaw = next((launch.flaw for launch in launched if launch.histogram is None), None)
    if launched and flaw is None:
        return None
    if outcome.timed_out:
        verdict, reason = Verdict.UNPROVEN, "the run timed out before the emulator wrote its counts"
    elif outcome.status is not None and flaw:
        verdict, reason = Verdict.ERROR, f"the emulator ended without a complete histogram: {flaw}"
    elif outcome.status is not None and plan.wrap:
        verdict, reason = Verdict.ERROR, "the emulator left no trace of having started: has the base a mkdir?"
    elif outcome.status is not None:
        verdict, reason = (
            Verdict.UNPROVEN,
            'nothing ran under the emulator: put "$MATRIX_LAUNCHER" before each test',
        )
    else:
        verdict, reason = Verdict.UNPROVEN, "nothing ran to its end under the emulator"
    return Finding(verdict, "no histogram", reason)


def _wrong_chip(chip: Chip, seen: Histogram) -> Finding | None:
    """What passed on an emulator that allows too much would die on the real chip."""
    foreign = sorted(filter(seen.architecture.is_vector, seen.sets.keys() - chip.sets))
    if not foreign:
        return None
    reason = f"the emulator executed {listed(foreign)}, which {chip.flag} ({chip.name}) lacks"
    return Finding(Verdict.ERROR, "wrong chip emulated", reason)


def _weigh_witnesses(cell: Cell, chip: Chip, seen: Histogram) -> Finding:
    if not seen.total:
        return Finding(Verdict.UNPROVEN, "nothing ran", "the emulator counted no instruction at all")
    witnesses = cell.settings.witness.get(AXIS)
    if witnesses is None:
        return Finding(Verdict.UNPROVEN, "no witness", explain.no_witness(cell.suite, chip, (), seen))
    if not witnesses:
        return Finding(Verdict.PASSED, "no evidence asked")
    summary = counted({witness.name: seen.count(witness.name) for witness in witnesses}.items())
    if unmet := [witness for witness in witnesses if not witness.holds(seen.count(witness.name))]:
        return Finding(Verdict.UNPROVEN, summary, explain.unmet(chip, unmet, seen))
    if not any(witness.is_positive for witness in witnesses):
        return Finding(Verdict.UNPROVEN, summary, explain.no_witness(cell.suite, chip, witnesses, seen))
    return Finding(Verdict.PASSED, summary)
