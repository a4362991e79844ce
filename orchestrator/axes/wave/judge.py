"""Decide whether a run exercised its subgroup size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from orchestrator.axes.wave import dispatches, planning
from orchestrator.axes.wave.dispatches import EITHER, WITNESSES, DamagedTally, Tally
from orchestrator.model import Cell, Evidence, Outcome, Plan, Verdict, Witness

AXIS = "wave"
_NOTHING_SUBMITTED = (
    "no compute dispatch was submitted through our layer\n"
    "hint: many programs pass over a CPU device unless told to use it; the image needs libvulkan1; "
    "`run` must add to VK_ADD_LAYER_PATH, not replace it; and a driver such as lit must forward our variables"
)


def judge(cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
    facts = {k.removeprefix(planning.FACT): v for k, v in plan.facts.items() if k.startswith(planning.FACT)}
    try:
        tally = dispatches.read(outcome.evidence)
    except DamagedTally as damage:
        return Evidence(axis=AXIS, verdict=Verdict.ERROR, reason=f"the layer failed: {damage}", facts=facts)
    size, identity = int(cell.axes[AXIS]), plan.env[planning.IDENTITY]
    seen = tally.pop((identity, size), Counter())
    elsewhere = _elsewhere(tally, identity)
    stated = cell.settings.witness.get(AXIS)
    # With no witness asked, work that is known to have run only elsewhere still cannot be green here.
    needed = _needed(stated) or [Witness("dispatches")] * bool(elsewhere)
    unmet = [witness for witness in needed if not witness.holds(seen[witness.name])]
    summary = [f"{facts['lanes']} lanes", *(f"{witness.name} {seen[witness.name]}" for witness in needed)]
    summary += ["no evidence asked"] * (not needed) + [f"{elsewhere.total()} elsewhere"] * bool(elsewhere)
    return Evidence(
        axis=AXIS,
        verdict=Verdict.UNPROVEN if unmet else Verdict.PASSED,
        reason=_why(size, unmet, seen, elsewhere) if unmet else "",
        summary=", ".join(summary),
        witnesses={name: seen[name] for name in ([w.name for w in stated] if stated else WITNESSES)},
        counts={name: seen[name] for name in (*WITNESSES, EITHER)} | elsewhere,
        facts=facts,
    )


def _needed(stated: Sequence[Witness] | None) -> list[Witness]:
    if stated is not None and (not stated or any(witness.is_positive for witness in stated)):
        return list(stated)
    return [Witness(EITHER), *(stated or ())]


def _elsewhere(others: Tally, probed: str) -> Counter[str]:
    """Dispatches that prove nothing, by where they ran."""
    found: Counter[str] = Counter()
    for (identity, size), counts in sorted(others.items()):
        at = f"at size {size}" if size else "at a size of the driver's choice"
        found[f"dispatches {at}" + ("" if identity == probed else f" on {identity}")] += counts["dispatches"]
    return found


def _why(size: int, unmet: Sequence[Witness], seen: Counter[str], elsewhere: Counter[str]) -> str:
    if not seen and not elsewhere:
        return _NOTHING_SUBMITTED
    parts = [
        f"sought {witness} at size {size} on the probed device, saw {seen[witness.name]}" for witness in unmet
    ]
    if seen and not seen[EITHER]:
        parts.append(f"none of its {seen['dispatches']} dispatches had subgroup or matrix operations")
    parts += [f"{count} {where} do not count" for where, count in elsewhere.items()]
    return "; ".join(parts)
