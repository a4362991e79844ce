"""Decide whether a run exercised its subgroup sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from orchestrator.axes.wave import checks, coverage, reasons, sizes, witnesses
from orchestrator.axes.wave.devices import Device
from orchestrator.axes.wave.dispatches import DamagedTally
from orchestrator.axes.wave.observed import Observed
from orchestrator.axes.wave.sizes import AXIS
from orchestrator.axes.wave.witnesses import KINDS
from orchestrator.model import Cell, Evidence, Outcome, Verdict, Witness
from orchestrator.results import details
from orchestrator.support import globs
from orchestrator.support.text import listed


def judge(cell: Cell, device: Device, outcome: Outcome) -> Evidence:
    facts = {"device": device.name, "driver": device.driver, "lanes": ", ".join(map(str, device.lanes))}
    facts["counted"] = "operations that executed" if device.is_ours else "operations that shaders can reach"
    try:
        seen = Observed(cell, device, outcome)
    except DamagedTally as damage:
        reason = f"the Vulkan layer that counts dispatches left a damaged file: {damage}"
        return Evidence(axis=AXIS, verdict=Verdict.ERROR, reason=reason, facts=facts)
    wanted_files = cell.settings.options.get("shaders", ())
    missed = seen.missed_files(wanted_files)
    # Even with `witness = []`, a cell is not green if all its work ran at other sizes or on other devices.
    needed = witnesses.needed_by(cell) or [Witness("dispatches")] * bool(seen.elsewhere())
    # After a timeout the workspace is not listed again, so the files that `run` made are unknown.
    faults = list(_faults(seen, () if outcome.timed_out else wanted_files))
    gaps = reasons.why_unproven(seen, needed, missed)
    reported = witnesses.stated_by(cell) or [Witness(name) for name in KINDS]
    evidence = Evidence(
        axis=AXIS,
        verdict=Verdict.FAILED if faults else Verdict.UNPROVEN if gaps else Verdict.PASSED,
        reason="; ".join(faults) or gaps,
        summary=_summary(cell, seen, needed),
        witnesses={witness.subject: seen.least_count(witness) for witness in reported},
        counts=_counts(seen),
        facts=facts | checks.facts(cell, seen),
        coverage=details.keep(coverage.of_cell(cell, seen, missed), outcome.evidence),
        notes=tuple(_notes(seen)),
    )
    return evidence.with_trips(checks.trips(cell, seen, outcome))


def _faults(seen: Observed, wanted_files: Sequence[str]) -> Iterator[str]:
    for size in sorted({tally.unsupported_size for tally in seen.on_device} - {0}):
        names = sorted({seen.names.of(t.shader) for t in seen.on_device if t.unsupported_size == size})
        yield (
            f"{listed(names, most=5)} require{'s' * (len(names) == 1)} subgroup size {size}, "
            f"and the device offers only {sizes.in_words(seen.sizes)}"
        )
    for glob in globs.unmatched(wanted_files, list(seen.files)):
        there = listed(list(seen.files), most=5) or "no such file"
        yield f"shaders: {glob!r} matches no SPIR-V file of a compute shader; the workspace has {there}"


def _summary(cell: Cell, seen: Observed, needed: Sequence[Witness]) -> str:
    parts = [f"{cell.axes[AXIS]} lanes"]
    parts += [f"{witness.subject} {seen.least_count(witness)}" for witness in needed]
    if not needed:
        parts.append("no evidence asked")
    if elsewhere := seen.elsewhere().total():
        parts.append(f"{elsewhere} at another size or device")
    if needed and not seen.device.is_ours:
        parts.append("reachable but not seen to execute")
    return ", ".join(parts)


def _counts(seen: Observed) -> dict[str, int]:
    counts = {name: witnesses.count(name, seen.counted) for name in KINDS}
    if len(seen.sizes) > 1:
        for size in seen.sizes:
            counts |= {witnesses.at_size(name, size): witnesses.count(name, seen.at(size)) for name in KINDS}
    return counts | {f"dispatches {where}": count for where, count in seen.elsewhere().items()}


def _notes(seen: Observed) -> Iterator[str]:
    for size in seen.sizes:
        if shortfalls := seen.shortfalls(seen.at(size)):
            yield f"at size {size}, some operations are not evidence: {reasons.first_of(shortfalls)}"
    if seen.notes.unobserved:
        yield reasons.describe_bypass(seen)
