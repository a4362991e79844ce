"""Add to a cell's evidence the sets and kernels that its suite must run, and which of them it ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.axes.tier.coverage.files import scanned_files
from orchestrator.axes.tier.coverage.keys import MUST_RUN
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.errors import UsageError, suggest
from orchestrator.model import Cell, Evidence, Outcome, Plan
from orchestrator.results import details
from orchestrator.support.names import selects
from orchestrator.units import Need

if TYPE_CHECKING:
    from orchestrator.axes.tier.counts import CodeCounts
    from orchestrator.axes.tier.coverage.runs import Survey
    from orchestrator.axes.tier.scan.kernels import Contents, Kernel

_MAY_BE_INLINED = (
    "if the compiler inlined the kernel into its caller, "
    "mark it #[inline(never)] in Rust, or __attribute__((noinline)) in C and C++"
)
_MAY_BE_DISCARDED = "if nothing can call the kernel, the compiler has discarded it, so check your dispatcher"


def assess(
    cell: Cell, chip: Chip, plan: Plan, outcome: Outcome, counts: CodeCounts | None, evidence: Evidence
) -> Evidence:
    """Add the cell's kernels, and what the gate must ask for.

    Without `counts`, the emulator cannot tell files apart, and only whole sets can be asked for. It raises
    `UsageError` for a glob that matches nothing.
    """
    files = scanned_files(outcome)
    must_run = cell.settings.options.get(MUST_RUN, ())
    _check_must_run(must_run, files)
    evidence = replace(
        evidence,
        required=tuple(sorted({name for contents in files.values() for name in contents.required_sets})),
        notes=(*evidence.notes, *(contents.problem for contents in files.values() if contents.problem)),
    )
    if counts is None:
        return evidence
    # Imported here, since it loads the ELF reader.
    from orchestrator.axes.tier.coverage.runs import Survey

    survey = Survey(chip, counts, files)
    return replace(
        evidence,
        needs=tuple(_needs(survey, chip, files, must_run)),
        coverage=details.keep(survey.coverage(), outcome.evidence),
    )


def _spellings(kernel: Kernel) -> tuple[str, ...]:
    return kernel.name, *kernel.function.spellings


def _check_must_run(must_run: Sequence[str], files: Mapping[str, Contents]) -> None:
    """Refuse a glob that matches nothing. Otherwise a renamed kernel would silently go untested."""
    kernels = [kernel for contents in files.values() for kernel in contents.kernels]
    for glob in must_run:
        if not glob.startswith("!") and not any(selects([glob], _spellings(each)) for each in kernels):
            cause = f"{MUST_RUN}: {glob!r} matches no kernel of {', '.join(files)}"
            raise UsageError(cause, _hint_for(glob, kernels))


def _hint_for(glob: str, kernels: Sequence[Kernel]) -> str:
    if not kernels:
        return "no function there has vector instructions above the baseline; check the build's options"
    if not (names := [kernel.name for kernel in kernels if kernel.function.symbols]):
        return "the kernels have no names; keep the symbols, or install the debug file"
    nearest = (
        suggest(glob, names) if len(names) < 10 or "*" not in glob else f"one kernel is named {names[0]}"
    )
    return f"{nearest}\nhint: {_MAY_BE_INLINED}\nhint: {_MAY_BE_DISCARDED}"


def _needs(
    survey: Survey, chip: Chip, files: Mapping[str, Contents], must_run: Sequence[str]
) -> Iterator[Need]:
    from orchestrator.axes.tier.scan.levels import best_chip

    architecture = architecture_of(chip)
    for file, contents in files.items():
        for name in contents.required_sets:
            met = name in survey.sets_by_file[file]
            suited = best_chip(architecture, [name])
            yield Need(file=file, name=name, met=met, could_run_at=suited, machine=architecture.name)
        for kernel, unit in zip(contents.kernels, survey.kernels[file], strict=True):
            if selects(must_run, _spellings(kernel)):
                yield Need(
                    file=file,
                    name=unit.name,
                    needs=unit.sets[0],
                    met=bool(unit.ran_at),
                    symbol=unit.symbol,
                    could_run_at="".join(unit.could_run_at[:1]),
                    machine=architecture.name,
                )
