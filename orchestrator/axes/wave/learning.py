"""Propose witnesses and `shaders` from what a wave cell dispatched."""

from __future__ import annotations

import glob

from orchestrator.axes.abilities import LearnedWitnesses, floor_of
from orchestrator.axes.wave import sizes, witnesses
from orchestrator.axes.wave.witnesses import DEFAULT, KINDS, SIZES
from orchestrator.model import Cell, Evidence, Witness


def learn(cell: Cell, evidence: Evidence) -> LearnedWitnesses:
    """Return the witnesses that a run met.

    A run that fails the default witness gives none, so that `learn` can never turn an unproven cell green.
    """
    to_prove = witnesses.sizes_to_prove(cell)

    def seen(name: str, size: int) -> int:
        is_range = len(sizes.of_cell(cell)) > 1
        return evidence.counts.get(witnesses.at_size(name, size) if is_range else name, 0)

    if DEFAULT not in evidence.counts:
        return LearnedWitnesses(note="its record has no counts for single shaders; run the cell again")
    if short := [size for size in to_prove if not seen(DEFAULT, size)]:
        return LearnedWitnesses(
            note=f"at {sizes.in_words(short)}, no shader used subgroups with workgroups that fill more than "
            "half of the wave; make `run` dispatch one that does"
        )
    least = {name: min(seen(name, size) for size in to_prove) for name in KINDS if name != "dispatches"}
    learnt = [Witness(name, floor_of(count)) for name, count in least.items() if count]
    learnt += [w for w in witnesses.stated_by(cell) if w.name in SIZES and w.is_positive and not w.scope]
    units = evidence.coverage.units if evidence.coverage else ()
    files = sorted({glob.escape(unit.name) for unit in units if unit.ran_at and unit.name.endswith(".spv")})
    return LearnedWitnesses(witnesses=tuple(learnt), keys={"shaders": files} if files else {})
