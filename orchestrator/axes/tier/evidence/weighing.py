"""Decide whether a cell's witnesses hold, and say why not."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.constants import AXIS, GENERATED
from orchestrator.axes.tier.emulators import bochs
from orchestrator.axes.tier.emulators.protocol import Engine, Finding
from orchestrator.axes.tier.evidence.counts import HIDDEN_LIBC
from orchestrator.axes.tier.evidence.explain import distinctive_sets, what_ran
from orchestrator.axes.tier.evidence.measures import Measure, Measures
from orchestrator.axes.tier.isa import Chip
from orchestrator.model import Cell, Verdict, Witness
from orchestrator.support.text import listed

_PLACES_SHOWN = 3


def weigh(cell: Cell, chip: Chip, measures: Sequence[Measure], run: Measures, engine: Engine) -> Finding:
    evidence = run.evidence
    if AXIS not in cell.settings.witness:
        return Finding(Verdict.UNPROVEN, "no witness", _no_witness(cell.suite, chip, (), run))
    if not measures:
        return Finding(Verdict.PASSED, "no evidence asked")
    summary = ", ".join(f"{measure.witness.subject} {measure.count}" for measure in measures)
    summary += _places(" from ", sum((measure.files for measure in measures), Counter[str]()))
    if unmet := [measure for measure in measures if not measure.holds]:
        shortfalls = "; ".join(_shortfall(measure, chip) for measure in unmet)
        hint = _hint(unmet[0], chip, engine)
        if unmet[0].witness.is_positive and (line := run.line_to_add(unmet[0].witness)):
            hint = _name_the_library(line)
        reason = f"{shortfalls}\n{what_ran(chip, evidence)}\nhint: {hint}"
        return Finding(Verdict.UNPROVEN, summary, reason)
    witnesses = [measure.witness for measure in measures]
    if not any(witness.is_positive for witness in witnesses):
        return Finding(Verdict.UNPROVEN, summary, _no_witness(cell.suite, chip, witnesses, run))
    return Finding(Verdict.PASSED, summary)


def _shortfall(measure: Measure, chip: Chip) -> str:
    """Say how the count of a witness differs from what the witness asks for."""
    witness, count = measure.witness, measure.count
    instructions = f"{count or 'no'} {witness.name} instruction{'s' * (count > 1)}"
    if not witness.is_positive and not count:
        return f"the witness `{witness}` cannot be proven, because {measure.doubt}"
    if not witness.is_positive:
        places = _places(" in ", measure.files)
        return f"{instructions} ran{places} on {chip}, which the witness `{witness}` forbids"
    text = f"{instructions} ran{f' in {witness.scope}' if witness.scope else ''} on {chip}"
    if count:
        text = f"only {text}, and the witness asks for at least {witness.least}"
    lead = ", not counting" if count else ", apart from"
    if measure.in_rust:
        text += f"{lead} {measure.in_rust.total()} that may be inlined from Rust's standard library"
    elif measure.elsewhere and witness.scope:
        text += f"; {measure.elsewhere.total()} ran elsewhere{_places(', in ', measure.elsewhere)}"
    elif measure.elsewhere:
        text += f"{lead} {measure.elsewhere.total()}{_places(' in ', measure.elsewhere)}"
    return f"{text}; note that {measure.doubt}" if measure.doubt else text


def _places(lead: str, places: Counter[str]) -> str:
    return lead + listed([name for name, _ in places.most_common()], most=_PLACES_SHOWN) if places else ""


def _name_the_library(line: str) -> str:
    return (
        "someone else's code ran it, or a file that `code` leaves out; "
        f"if that is what you test, set {line}, and otherwise check that `run` reaches your own kernel"
    )


def _hint(unmet: Measure, chip: Chip, engine: Engine) -> str:
    witness = unmet.witness
    if not witness.is_positive and unmet.count:
        return "check which kernel the dispatcher picks on this chip"
    if not witness.is_positive:
        if engine.may_undercount:
            return (
                f'remove engine = "{engine.name}" if it is set, or else remove this witness for {chip.flag}'
            )
        return "remove that cause, or remove the witness"
    if unmet.in_rust:
        return _name_the_rust_kernel(unmet)
    kernel = witness.scope or f"the {witness.name} kernel"
    hint = f"check that `run` reaches {kernel}, and that the dispatcher picks it on this chip"
    if any(place.startswith("generated code") for place in unmet.elsewhere):
        return f'{hint}; if the generated code is what you test, add "{GENERATED}" to `code`'
    if any(HIDDEN_LIBC in place for place in unmet.elsewhere):
        hint = "do not strip the program, or link it dynamically"
        # Bochs keeps the C library on its baseline routines, so it needs no symbols.
        return f'{hint}, or set engine = "bochs"' if bochs.ENGINE.serves(chip) and not witness.scope else hint
    if witness.scope and not unmet.doubt:
        return f"{hint}; if another kernel is meant to run now, use `proofmatrix learn --replace`"
    if unmet.elsewhere and not witness.scope:
        return f"{hint}; if a file that was not counted is what you test, name it in `code`"
    return hint


def _name_the_rust_kernel(unmet: Measure) -> str:
    name = unmet.witness.name
    hint = f'even a HashMap runs {name}, so name your kernel: witness = ["{name} in FUNCTION"]'
    if named := [function.name for function, _ in unmet.in_rust.most_common() if function.symbols]:
        return f"{hint}; {name} ran in {listed(named, most=_PLACES_SHOWN)}"
    return f"{hint}, and build the tests with their symbols (strip = false)"


def _no_witness(suite: str, chip: Chip, stated: Sequence[Witness], run: Measures) -> str:
    seen = run.evidence
    lead = "the cell has only `== 0` witnesses" if stated else "the cell has no witness"
    hint = _how_to_get_a_witness(suite, chip, stated, run)
    return f"{lead}, so nothing says what must run on {chip}\n{what_ran(chip, seen)}\nhint: {hint}"


def _how_to_get_a_witness(suite: str, chip: Chip, stated: Sequence[Witness], run: Measures) -> str:
    seen, architecture = run.evidence, run.architecture
    useless = (
        architecture.ordinary_sets | architecture.preparing_sets | {w.name for w in stated if not w.scope}
    )
    # A witness that is the name of both a set and a mnemonic means the mnemonic, so we cannot offer that set.
    sets = [s for s in distinctive_sets(chip, seen) if not architecture.is_mnemonic(s) and s not in useless]
    if not sets:
        if line := run.line_to_add(None):
            return f"only code that does not count ran vector instructions; if you test that, set {line}"
        return (
            f"run `proofmatrix learn`, which asks for no witness if {chip.flag} can run none of the kernels; "
            "otherwise check that `run` reaches them, and that `code`, if it is set, names their file"
        )
    # A lower chip's set would let the cell pass without the path that it is named after.
    if chip.own_sets.isdisjoint(sets):
        return "run `proofmatrix learn`, which takes the best that ran, or names a better kernel that did not"
    # The set alone may prove nothing, and `learn` knows the functions in which it ran.
    if runtimes.is_inlined_by_rust(sets[0]):
        return f"if {sets[0]} is what you mean to test, run `proofmatrix learn`"
    key = suite if re.fullmatch(r"[A-Za-z0-9_-]+", suite) else json.dumps(suite)
    line = f"witness = {json.dumps([sets[0], *map(str, stated)])}"
    table = f'[suite.{key}.when."tier={chip.flag}"]'
    return f"if {sets[0]} is what you mean to test, run `proofmatrix learn`, or add under {table}: {line}"
