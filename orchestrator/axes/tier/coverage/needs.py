"""Add to a cell's evidence the sets and kernels that its suite must run, and which of them it ran."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.axes.tier.coverage.files import is_excluded, scanned_files, was_scanned
from orchestrator.axes.tier.coverage.keys import MUST_COVER, MUST_RUN, must_run, takes_own_files
from orchestrator.axes.tier.isa import Architecture, Chip, architecture_of
from orchestrator.errors import suggest
from orchestrator.model import Cell, Evidence, Outcome, Verdict
from orchestrator.results import details
from orchestrator.support.names import selects
from orchestrator.support.stable_paths import stable_path
from orchestrator.support.text import listed
from orchestrator.units import Unit

if TYPE_CHECKING:
    from orchestrator.axes.tier.coverage.runs import Survey
    from orchestrator.axes.tier.evidence.counts import CodeCounts, Site
    from orchestrator.axes.tier.evidence.scope import Scope
    from orchestrator.axes.tier.scan.kernels import Contents, Kernel

_MAY_BE_INLINED = (
    "if the compiler inlined the kernel into its caller, build with -g, or "
    "mark it #[inline(never)] in Rust, or __attribute__((noinline)) in C and C++"
)
_MAY_BE_DISCARDED = "if nothing can call the kernel, the compiler has discarded it, so check your dispatcher"


def assess(
    cell: Cell,
    chip: Chip,
    scope: Scope,
    outcome: Outcome,
    counts: CodeCounts,
    evidence: Evidence,
    refine: Callable[[Unit, Sequence[Site], Sequence[int]], Unit] = lambda unit, sites, starts: unit,
) -> Evidence:
    """Add the cell's kernels, and what the gate must ask for.

    It raises `UsageError` where a file of `must_cover` could not be scanned.
    """
    # Imported here, since it loads the ELF reader.
    from orchestrator.axes.tier.coverage.runs import Survey

    files = scanned_files(outcome)
    if all(site.offset is not None for site in counts.sites):
        files = {label: replace(each, kernels=each.kernels + each.inlined) for label, each in files.items()}
    survey = Survey(chip, counts, files)
    coverage = survey.coverage()
    required = _required_kernels(survey, files, must_run(cell))
    units = [
        replace(unit, required=unit.key in required, is_runnable=chip.sets.issuperset(unit.sets))
        for unit in coverage.units
    ]
    starts = {label: sorted({each.function.start for each in files[label].kernels}) for label in files}
    for index, unit in enumerate(units):
        units[index] = refine(unit, survey.sites_of[unit.file, unit.name], starts.get(unit.file, ()))
    features = list(evidence.features)
    if not takes_own_files(cell):
        features += _required_sets(survey, chip, files)
    elif must_run(cell):
        features += _unscanned(cell, scope, outcome, units)
    blind = evidence.coverage.blind if evidence.coverage else ""
    coverage = replace(coverage, units=tuple(units), features=tuple(features), blind=blind)
    return replace(
        evidence,
        coverage=details.keep(coverage, outcome.evidence),
        notes=(*evidence.notes, *(contents.problem for contents in files.values() if contents.problem)),
    )


def _unscanned(cell: Cell, scope: Scope, outcome: Outcome, units: Sequence[Unit]) -> Iterator[Unit]:
    """Yield a need for each own file that ran vector code and could not be scanned for its dead kernels."""
    exclusions = cell.settings.options.get(MUST_COVER, ())
    for file in dict.fromkeys(unit.file for unit in units if not unit.size):
        is_wanted = not file.startswith("<") and scope.is_own(file) and not is_excluded(exclusions, file)
        if is_wanted and not was_scanned(outcome, file):
            shown = stable_path(file)
            remark = (
                f"{shown} ran vector code but could not be searched for dead kernels, as happens when `run` "
                f"deletes it\nhint: keep the file, name it in {MUST_COVER} if it is kept already, "
                f"or set {MUST_COVER} = []"
            )
            yield Unit(file=shown, name="unscanned", required=True, remark=remark)


def with_must_run_checked(cell: Cell, outcome: Outcome, evidence: Evidence) -> Evidence:
    """Fail the cell if a glob matches nothing. Otherwise a renamed kernel would silently go untested.

    The evidence keeps its coverage, so that the gate does not accuse the kernels that did run.
    """
    files = scanned_files(outcome)
    kernels = [kernel for contents in files.values() for kernel in contents.kernels]
    asked = {unit.name for unit in evidence.coverage.units} if evidence.coverage else set()
    kernels += [kernel for contents in files.values() for kernel in contents.inlined if kernel.name in asked]
    stated = cell.settings.options.get(MUST_RUN, ())
    # As with the default, a build for one architecture may well have no kernel at all.
    always_holds = ("*",) if takes_own_files(cell) else ()
    for glob in stated:
        if (
            glob not in always_holds
            and not glob.startswith("!")
            and not any(each.is_selected_by([glob]) for each in kernels)
        ):
            cause = f"{MUST_RUN}: {glob!r} matches no kernel of {listed(list(files), most=5) or 'any file'}"
            hint = _hint_for_baseline_code(glob, files) or _hint_for(glob, kernels, stated)
            reason = f"{cause}\nhint: {hint}"
            return replace(evidence, verdict=Verdict.FAILED, summary="kernel not found", reason=reason)
    return evidence


def _hint_for_baseline_code(glob: str, files: Mapping[str, Contents]) -> str:
    """Explain a function that is in the file, but that holds only baseline instructions."""
    found = [
        (name, isa_set)
        for contents in files.values()
        for isa_set, functions in sorted(contents.sets.items())
        for name in functions
        if name and selects([glob], [name])
    ]
    if not found:
        return ""
    name, last_set = found[-1]
    sets = listed([isa_set for each, isa_set in found if each == name])
    return (
        f"{name} is there, but it is no kernel, because it holds only {sets}, which every chip has\n"
        "hint: if it should hold more, check its compiler flags; otherwise take it out of must_run, "
        f'and give its chip the witness "{last_set} in {name}"'
    )


def _hint_for(glob: str, kernels: Sequence[Kernel], must_run: Sequence[str]) -> str:
    if not kernels:
        return "no function there has vector instructions above the baseline; check the build's options"
    if not (names := [kernel.name for kernel in kernels if kernel.function.symbols]):
        return "the kernels have no names; keep the symbols, or install the debug file"
    hints = [_MAY_BE_INLINED, _MAY_BE_DISCARDED]
    # A kernel that is already listed by its own name is not what the user has misspelled.
    if others := [name for name in names if name not in must_run]:
        is_short = len(others) < 10 or "*" not in glob
        hints.insert(0, suggest(glob, others) if is_short else f"one kernel is named {others[0]}")
    return "\nhint: ".join(hints)


def _required_kernels(survey: Survey, files: Mapping[str, Contents], must_run: Sequence[str]) -> set[object]:
    """Return the keys of the units that `must_run` selects."""
    keys: set[object] = set()
    for file, contents in files.items():
        for kernel, unit in zip(contents.kernels, survey.kernels[file], strict=True):
            if kernel.is_selected_by(must_run):
                keys.add(unit.key)
    return keys


def _required_sets(survey: Survey, chip: Chip, files: Mapping[str, Contents]) -> Iterator[Unit]:
    for file, contents in files.items():
        for name in contents.required_sets:
            suited = _chip_for_set(architecture_of(chip), name, contents.kernels)
            yield Unit(
                file=file,
                name=name,
                ran_at=(chip.flag,) if name in survey.sets_by_file[file] else (),
                required=True,
                could_run_at=(suited,) if suited else (),
            )


def _chip_for_set(architecture: Architecture, isa_set: str, kernels: Sequence[Kernel]) -> str:
    """Return the chip of the lowest kernel that holds a set, since an older chip cannot reach that code."""
    from orchestrator.axes.tier.scan.levels import best_chip, rank

    holders = (kernel.sets for kernel in kernels if isa_set in kernel.sets)
    lowest = min(holders, key=lambda sets: rank(architecture, sets[0]))
    return best_chip(architecture, lowest) or best_chip(architecture, [isa_set])
