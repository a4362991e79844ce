"""Decide whether a run exercised its chip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.axes.tier import coverage, explain, histogram, launches, libc
from orchestrator.axes.tier.engines import sde
from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.isa.x86.chips import Chip
from orchestrator.axes.tier.launches import Launch
from orchestrator.axes.tier.planning import ENGINE_FACT
from orchestrator.axes.tier.wording import counted, listed
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Evidence, Outcome, Plan, Verdict

AXIS = "tier"


class _Finding(NamedTuple):
    verdict: Verdict
    summary: str
    reason: str = ""


def judge(cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
    chip = chips.by_flag()[cell.axes[AXIS]]
    launched = launches.read_all(outcome.evidence)
    seen = histogram.combine([launch.histogram for launch in launched if launch.histogram])
    said = (
        launches.stray_messages(outcome.log, outcome.evidence) if plan.facts[ENGINE_FACT] == sde.NAME else ""
    )
    required, lost_binary = _must_cover(cell, outcome)
    finding = (
        _emulator_fault(launched, said)
        or _illegal_instruction(chip, launched, said)
        or _missing_counts(launched, plan, outcome)
        or _wrong_chip(chip, seen)
        or lost_binary
        or _weigh_witnesses(cell, chip, seen)
    )
    facts = {
        "engine": plan.facts[ENGINE_FACT],
        "engine_version": plan.facts.get(sde.VERSION_FACT, seen.version),
    }
    covered = {isa_set for isa_set in chip.vector_sets if seen.sets[isa_set]}
    if loose := _loose_libc(plan, launched):
        facts[libc.FACT] = f"{loose.words}, so the counts may include glibc's own vector code"
        finding = _doubting_libc(finding, cell, loose)
        covered -= libc.OWN_SETS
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


class _LooseLibc(NamedTuple):
    words: str
    by_choice: bool


def _loose_libc(plan: Plan, launched: Sequence[Launch]) -> _LooseLibc | None:
    exceptions = [line.partition(" ") for launch in launched for line in launch.exceptions]
    at_launch = [launch.tunables for launch in launched if launch.tunables is not None]
    if libc.suite_chose(plan, at_launch) or any(fate == "changed" for fate, _, _ in exceptions):
        return _LooseLibc(f"the suite's own {libc.VARIABLE}", by_choice=True)
    if exceptions:
        program = exceptions[0][2].rpartition("/")[2] or "a program"
        return _LooseLibc(f"{program} started without {libc.VARIABLE}", by_choice=False)
    return None


def _doubting_libc(finding: _Finding, cell: Cell, loose: _LooseLibc) -> _Finding:
    """A value that the suite chose stands. One that a driver lost must not let glibc pass for the kernel."""
    summary = f"{finding.summary} ({loose.words})"
    doubted = [
        w.name for w in cell.settings.witness.get(AXIS, ()) if w.is_positive and w.name in libc.OWN_SETS
    ]
    if loose.by_choice or not doubted or finding.verdict is not Verdict.PASSED:
        return finding._replace(summary=summary)
    reason = f"{loose.words}, so its C library alone could satisfy {listed(doubted)}"
    hint = "have the driver forward the variable, or name a mnemonic that only your kernel runs"
    return _Finding(Verdict.UNPROVEN, summary, f"{reason}\nhint: {hint}")


def _emulator_fault(launched: Sequence[Launch], said: str) -> _Finding | None:
    if error := sde.own_failure(said):
        return _Finding(Verdict.ERROR, "emulator failed", str(error))
    fault = next((launch.fault for launch in launched if launch.fault), None)
    return _Finding(Verdict.ERROR, "emulator failed", f"the emulator failed: {fault}") if fault else None


def _must_cover(cell: Cell, outcome: Outcome) -> tuple[tuple[str, ...], _Finding | None]:
    if not (globs := cell.settings.options.get("must_cover")):
        return (), None
    try:
        return coverage.required_sets(globs, outcome), None
    except UsageError as error:
        return (), _Finding(Verdict.FAILED, "must_cover unreadable", f"must_cover: {error}")


def _illegal_instruction(chip: Chip, launched: Sequence[Launch], said: str) -> _Finding | None:
    illegal = [instruction for launch in launched for instruction in launch.illegal]
    illegal += launches.illegal_instructions(said)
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
        verdict, reason = Verdict.ERROR, "the emulator left no trace of having started: has the base a mkdir?"
    elif outcome.status is not None:
        verdict, reason = (
            Verdict.UNPROVEN,
            'nothing ran under the emulator: put "$MATRIX_LAUNCHER" before each test',
        )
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
