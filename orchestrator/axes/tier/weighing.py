"""Decide whether a cell's witnesses hold, and say why not."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence

from orchestrator.axes.tier.constants import AXIS, GENERATED
from orchestrator.axes.tier.counts import HIDDEN_LIBC
from orchestrator.axes.tier.engines.protocol import Finding
from orchestrator.axes.tier.explain import distinctive_sets, what_ran
from orchestrator.axes.tier.histogram import Histogram
from orchestrator.axes.tier.isa import Chip
from orchestrator.axes.tier.measures import Measure
from orchestrator.axes.tier.wording import counted, listed
from orchestrator.model import Cell, Verdict, Witness

_PLACES_SHOWN = 3


def weigh(cell: Cell, chip: Chip, measures: Sequence[Measure], evidence: Histogram) -> Finding:
    if AXIS not in cell.settings.witness:
        return Finding(Verdict.UNPROVEN, "no witness", _no_witness(cell.suite, chip, (), evidence))
    if not measures:
        return Finding(Verdict.PASSED, "no evidence asked")
    summary = counted((measure.witness.subject, measure.count) for measure in measures)
    if files := sum((measure.files for measure in measures), Counter[str]()):
        summary += f" from {listed([name for name, _ in files.most_common()], most=_PLACES_SHOWN)}"
    if unmet := [measure for measure in measures if not measure.holds]:
        reason = "; ".join([*map(_shortfall, unmet), what_ran(chip, evidence)])
        return Finding(Verdict.UNPROVEN, summary, f"{reason}\nhint: {_hint(unmet)}")
    witnesses = [measure.witness for measure in measures]
    if not any(witness.is_positive for witness in witnesses):
        return Finding(Verdict.UNPROVEN, summary, _no_witness(cell.suite, chip, witnesses, evidence))
    return Finding(Verdict.PASSED, summary)


def _shortfall(measure: Measure) -> str:
    witness, count = measure.witness, measure.count
    if not witness.is_positive and not count:
        return f"{witness} cannot be proven, since {measure.doubt}"
    if not witness.is_positive:
        return f"{witness} does not hold: {count} ran{_places(' in ', measure.files)}"
    text = f"only {count} ran of {witness}" if count else f"no {witness.subject} ran"
    if measure.elsewhere:
        places = _places(" in ", measure.elsewhere)
        text = f"{text}, apart from {measure.elsewhere.total()}{places}"
    return f"{text}, but {measure.doubt}" if measure.doubt else text


def _places(lead: str, places: Counter[str]) -> str:
    return lead + listed([name for name, _ in places.most_common()], most=_PLACES_SHOWN) if places else ""


def _hint(unmet: Sequence[Measure]) -> str:
    first = unmet[0]
    if not first.witness.is_positive:
        return (
            "check which path the dispatcher takes" if first.count else "correct that, or remove the witness"
        )
    hint = "check that `run` reaches the kernel, and that the dispatcher picks it on this chip"
    if any(place.startswith("generated code") for place in first.elsewhere):
        return f'{hint}; if generated code is under test, add "{GENERATED}" to `code`'
    if any(HIDDEN_LIBC in place for place in first.elsewhere):
        return "keep the program's symbols, or link it dynamically"
    if first.elsewhere and not first.witness.scope:
        return f"{hint}; if a file that was left out is under test, name it in `code`"
    return hint


def _no_witness(suite: str, chip: Chip, stated: Sequence[Witness], seen: Histogram) -> str:
    lead = "`== 0` alone proves nothing" if stated else "no witness is stated"
    reason = f"{lead}; {what_ran(chip, seen)}"
    architecture = seen.architecture
    useless = (
        architecture.ordinary_sets | architecture.preparing_sets | {w.name for w in stated if not w.scope}
    )
    # A set that shares its name with a mnemonic cannot be asked for.
    sets = [s for s in distinctive_sets(chip, seen) if not architecture.is_mnemonic(s) and s not in useless]
    if not sets:
        return f"{reason}\nhint: check that `run` reaches your vector code, and that `code` names its file"
    # A lower chip's set would let the cell pass without the path that it is named after.
    if chip.own_sets.isdisjoint(sets):
        hint = (
            f"check that the dispatcher picks your best kernel for {chip.flag}, then run `proofmatrix learn`"
        )
        return f"{reason}\nhint: {hint}"
    key = suite if re.fullmatch(r"[A-Za-z0-9_-]+", suite) else json.dumps(suite)
    line = f"witness = {json.dumps([sets[0], *map(str, stated)])}"
    table = f'[suite.{key}.when."tier={chip.flag}"]'
    hint = f"if {sets[0]} is the path under test, run `proofmatrix learn`, or add under {table}: {line}"
    return f"{reason}\nhint: {hint}"
