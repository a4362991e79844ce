"""Add to a cell's evidence the checks that tripped, those that were made, and those that could not be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.axes.excuses import is_excused
from orchestrator.axes.tier.checks import BOUNDS, CHECKS, REGISTERS, UPPER_HALVES
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators.code_rows import Culprit, Overrun, RanCode
from orchestrator.axes.tier.emulators.protocol import Engine
from orchestrator.axes.tier.evidence.breaches import Blame, Code, mode_of
from orchestrator.axes.tier.evidence.counts import CodeCounts, CodeFile
from orchestrator.axes.tier.evidence.scope import named_globs
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Cell, Evidence, Trip, checks_on
from orchestrator.support.text import listed

_WHY_NOT = {
    BOUNDS: "where no vector access came near the end of a block from the shared C library's malloc",
    REGISTERS: "since Go has a convention of its own",
}


def added_to(
    evidence: Evidence,
    cell: Cell,
    engine: Engine,
    ran: RanCode,
    counts: CodeCounts,
    architecture: Architecture,
) -> Evidence:
    on = checks_on(CHECKS, cell.settings.checks)
    if isinstance(architecture, ForeignArchitecture):
        on = tuple(check for check in on if check != UPPER_HALVES)
    watched = set().union(*(file.ran.watched for file in counts.files if file.is_evidence))
    made = [check for check in on if check in watched]
    with_kernels = _files_with_kernels(evidence, counts, architecture)
    gaps = list(_gaps(on, engine, with_kernels))
    named = {entry.name for entry in cell.settings.checks}
    asked_in_vain = [check for check in on if check in named and check not in made]
    notes = [f"not checked: {gap}" for gap in _gaps(asked_in_vain, engine, with_kernels)]
    facts = {"checks": ", ".join(made), "unchecked": "; ".join(gaps)}
    evidence = replace(
        evidence,
        facts={**evidence.facts, **{key: text for key, text in facts.items() if text}},
        notes=(*evidence.notes, *notes),
    )
    blame = Blame(counts, architecture, names_generated=GENERATED in named_globs(cell))
    return evidence.with_trips(_trips(cell, ran, counts, blame))


def _files_with_kernels(evidence: Evidence, counts: CodeCounts, architecture: Architecture) -> set[CodeFile]:
    """Return the files that count and ran a kernel. In any other, a check had nothing to watch."""
    units = evidence.coverage.units if evidence.coverage else ()
    paths = {unit.file for unit in units if unit.ran_at}
    found = {file for file in counts.files if file.is_evidence and file.path in paths}
    for site in counts.sites:
        if site.is_evidence and site.file not in found:
            sets = set(map(architecture.without_width, site.sets)) - architecture.ordinary_sets
            if any(map(architecture.is_vector, sets)):
                found.add(site.file)
    return found


def _gaps(checks: Sequence[str], engine: Engine, files: set[CodeFile]) -> Iterator[str]:
    if impossible := [check for check in checks if check not in engine.checks]:
        yield f"{listed(impossible)}, which {engine.title} cannot watch"
    labels: dict[tuple[str, str], set[str]] = {}
    for check in checks:
        for file in files:
            if check in engine.checks and check not in file.ran.watched:
                labels.setdefault((check, _why_not(check, file)), set()).add(file.label)
    for (check, why), names in sorted(labels.items()):
        yield f"{check} in {listed(sorted(names), most=5)}, {why}"


def _why_not(check: str, file: CodeFile) -> str:
    if file.runtime and not file.ran.watched:
        return "since `code` does not name that runtime's own file"
    return _WHY_NOT.get(check, "which was not watched")


def _trips(cell: Cell, ran: RanCode, counts: CodeCounts, blame: Blame) -> list[Trip]:
    """Return one trip for each check and function, however many rows there are for it."""
    found: dict[tuple[str, str], tuple[Code, Culprit, list[str]]] = {}
    for breach, code in blame.of(ran.breaches):
        mode = mode_of(breach.what)
        _, _, phrases = found.setdefault((mode.check, code.function.name), (code, breach.culprit, []))
        if mode.phrase not in phrases:
            phrases.append(mode.phrase)
    for overrun in ran.overruns:
        code = blame.code_at(overrun.culprit.position)
        if code.counts:
            found.setdefault((BOUNDS, code.function.name), (code, overrun.culprit, [_described(overrun)]))
    trips = []
    on = checks_on(CHECKS, cell.settings.checks)
    for (check, _), (code, culprit, phrases) in found.items():
        if check in on and not is_excused(check, code.function.spellings, cell.settings.checks):
            trips.append(_trip(check, code, phrases, culprit, blame.code_at(culprit.position), counts))
    return trips


def _trip(
    check: str, code: Code, phrases: Sequence[str], culprit: Culprit, holder: Code, counts: CodeCounts
) -> Trip:
    from orchestrator.axes.tier.scan.lines import source_line

    file, offset = holder.file, culprit.position.offset
    place = f"{offset:#x} of generated code" if file.path == GENERATED else f"{file.path}+{offset:#x}"
    if holder != code and holder.function.symbols:
        place += f", in {holder.function.name}"
    line = source_line(file.kept, file.debug, offset)
    return Trip(
        check=check,
        function=code.function.name,
        problem=phrases[0] if check == BOUNDS else f"returned with {listed(phrases)}",
        instruction=f"{culprit.mnemonic} at {place}",
        source=counts.shown(str(line)) if line else "",
        test=culprit.test or culprit.command,
    )


def _described(overrun: Overrun) -> str:
    if overrun.position < 0:
        beyond = f"starts {_bytes(-overrun.position)} before it"
    else:
        beyond = f"goes {_bytes(overrun.position + overrun.size - overrun.block_size)} past its end"
    access = (
        f"{'stored' if overrun.is_store else 'loaded'} {_bytes(overrun.size)} at offset {overrun.position}"
    )
    return f"{access} of a heap block of {_bytes(overrun.block_size)}, which {beyond}"


def _bytes(count: int) -> str:
    return f"{count:,} byte{'s' * (count != 1)}"
