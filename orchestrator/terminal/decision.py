"""Present the gate's decision as text for people and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from orchestrator.gate.decision import Decision, WaiverUse
from orchestrator.gate.notes import MOST_LISTED
from orchestrator.gate.standing import Standing
from orchestrator.model import Evidence
from orchestrator.support.text import listed, visible
from orchestrator.terminal.plain import further_line
from orchestrator.units import Coverage

#: These parts of a cell's evidence are in the JSON. The others can be very long.
_EVIDENCE_KEYS = (
    *("axis", "verdict", "reason", "summary", "witnesses", "facts"),
    *("covered", "uncovered", "required", "notes"),
)


def without_cases(standing: Standing) -> Standing:
    """Keep only what the decision shows of a cell, which is small enough to hold in memory for every cell."""
    if not (record := standing.record):
        return standing
    evidence = tuple(map(_summarised, record.evidence))
    return replace(standing, record=replace(record, cases=(), log_tail="", evidence=evidence))


def _summarised(evidence: Evidence) -> Evidence:
    return replace(evidence, cases=(), counts={}, coverage=Coverage(features=evidence.features))


def as_text(decision: Decision, gated: Sequence[Standing]) -> str:
    lines = []
    for blocker in decision.blockers:
        first, *rest = blocker.reason.split("\n")
        lines += [f"blocks: {blocker.subject}: {blocker.kind}: {first}", *map(further_line, rest)]
        lines.append(f"  to clear: {blocker.advice}{blocker.remedy}")
    lines += [_waiver_line(use) for use in decision.waivers if not use.expired]
    lines += [*_notes(gated), *(f"note: {note}" for note in decision.notes)]
    return visible("\n".join([*lines, _closing_line(decision, gated)]))


def as_json(decision: Decision, gated: Sequence[Standing]) -> dict[str, Any]:
    return {
        "decision": "pass" if decision.passes else "block",
        "blockers": [asdict(blocker) for blocker in decision.blockers],
        "waivers": [_waiver_object(use) for use in decision.waivers],
        "uncovered": decision.uncovered,
        "accepted": decision.accepted,
        "notes": decision.notes,
        "cells": [_cell_object(standing) for standing in gated],
    }


def _closing_line(decision: Decision, gated: Sequence[Standing]) -> str:
    if decision.passes:
        states = Counter(f"{s.state} and waived" if s.waiver else s.state for s in gated)
        return "the gate passes: " + ", ".join(f"{count} {state}" for state, count in states.most_common())
    return f"the gate is blocked: {decision.blocked_by}"


def _waiver_line(use: WaiverUse) -> str:
    waiver = use.waiver
    effect = (
        f"waives {listed(use.waives, most=MOST_LISTED)}"
        if use.waives
        else "waives nothing, and can be removed"
    )
    reason = " ".join(waiver.reason.split())
    return f"waiver: {' '.join(waiver.cells)}, until {waiver.until} ({reason}): {effect}"


def _notes(gated: Sequence[Standing]) -> Iterator[str]:
    facts = {standing.id: standing.record.facts for standing in gated if standing.record}
    groups = {
        "flaky": [standing.id for standing in gated if standing.flaky],
        "ran outside a container": [name for name in facts if facts[name].get("runtime") == "host"],
        "ran with passed variables": [
            f"{n} with {f['passed_env']}" for n, f in facts.items() if "passed_env" in f
        ],
    }
    return (f"note: {what}: {listed(names, most=MOST_LISTED)}" for what, names in groups.items() if names)


def _waiver_object(use: WaiverUse) -> dict[str, Any]:
    waiver = use.waiver
    stated = {
        "cells": waiver.cells,
        "reason": waiver.reason,
        "until": str(waiver.until),
        "verdicts": waiver.verdicts,
        "features": waiver.features,
    }
    return {**stated, "expired": use.expired, "waives": use.waives}


def _cell_object(standing: Standing) -> dict[str, Any]:
    record = standing.record
    return {
        "id": standing.id,
        "suite": standing.suite,
        "axes": standing.axes,
        "verdict": standing.state,
        "reason": standing.reason,
        "flaky": standing.flaky,
        "waived": standing.waiver is not None,
        "fingerprint": asdict(record.fingerprint) if record else None,
        "started": record.started if record else None,
        "facts": record.facts if record else {},
        "evidence": [_evidence_object(found) for found in record.evidence] if record else [],
    }


def _evidence_object(evidence: Evidence) -> dict[str, Any]:
    return {key: getattr(evidence, key) for key in _EVIDENCE_KEYS}
