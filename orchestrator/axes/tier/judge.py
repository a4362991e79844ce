"""Decide whether a run exercised its chip."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from orchestrator.axes.tier import again, checks
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage.files import Scanned
from orchestrator.axes.tier.coverage.keys import MUST_COVER, takes_own_files
from orchestrator.axes.tier.coverage.mutants import Saboteur
from orchestrator.axes.tier.coverage.needs import assess, with_must_run_checked
from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import ChosenEngine, Finding, UnrestrictedRuntime
from orchestrator.axes.tier.evidence import (
    checking,
    counts,
    crashes,
    leftovers,
    native_tests,
    scope,
    slowness,
    weighing,
)
from orchestrator.axes.tier.evidence.measures import Measures
from orchestrator.axes.tier.isa import architecture_of, find_chip
from orchestrator.axes.tier.mutating import CPU_SECONDS
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Evidence, Outcome, Plan, Verdict
from orchestrator.support.text import listed


def judge(cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
    try:
        if not plan.passed_env and not plan.args and not outcome.timed_out:
            again.keep(outcome)
        run = _Run(cell, plan, outcome)
        return slowness.explained(run.evidence(), outcome, architecture_of(run.chip))
    finally:
        launches.discard_kept(outcome.evidence)


def judge_again(
    cell: Cell, plan: Plan, outcome: Outcome, earlier: Evidence, keys: Mapping[str, Any]
) -> Evidence | None:
    if plan.chosen(ChosenEngine).engine.name != earlier.facts.get("engine"):
        return None
    if checks.watches_runtimes(cell.settings.options) and not checks.watches_runtimes(keys):
        return None
    try:
        if (restored := again.restored(outcome)) is None:
            return None
        run = _Run(cell, plan, restored)
        has_all_counts = run.observed.launches and not run.observed.code.flaw
        ran = [file.path for file in run.counts.files]
        return run.evidence() if has_all_counts and run.scope.answers(keys.get(scope.KEY, ()), ran) else None
    finally:
        launches.discard_kept(outcome.evidence)


class _Run:
    """What one run of a cell left behind."""

    def __init__(self, cell: Cell, plan: Plan, outcome: Outcome) -> None:
        self.cell, self.plan, self.outcome = cell, plan, outcome
        self.chip, self.engine = find_chip(cell.axes[AXIS]), plan.chosen(ChosenEngine).engine
        self.observed = self.engine.observe(plan, self.chip, outcome)
        architecture, code = architecture_of(self.chip), self.observed.code
        self.everything = code.everything(architecture)
        self.scope = scope.of(cell, plan, outcome, code)
        scanned = outcome.inspected.get(MUST_COVER)
        self._scans = scanned.files if isinstance(scanned, Scanned) else {}
        self.counts = counts.attribute(code, self.scope, architecture, self._scans.values())
        self.measures = Measures(
            architecture=architecture,
            counts=self.counts,
            names_files=bool(scope.named_globs(cell)),
            code=self.scope.globs,
            kernels=self._scanned_kernels(),
        )
        self.measured = [self.measures.of(witness) for witness in cell.settings.witness.get(AXIS, ())]

    def _scanned_kernels(self) -> list[Function]:
        counted = [contents for label, contents in self._scans.items() if self.scope.takes(label, "")]
        return [kernel.function for contents in counted for kernel in contents.kernels]

    def evidence(self) -> Evidence:
        code, architecture = self.observed.code, architecture_of(self.chip)
        return checking.added_to(self._weighed(), self.cell, self.engine, code, self.counts, architecture)

    def _weighed(self) -> Evidence:
        fault = self.fault()
        finding, seen = fault or self._witness_finding(), self.measures.evidence
        covered = {isa_set for isa_set in self.chip.vector_sets if seen.sets[isa_set]}
        if unrestricted := self.observed.unrestricted_runtime:
            finding = self._allowing_for_the_c_library(finding, unrestricted)
            covered -= unrestricted.sets
        evidence = Evidence(
            axis=AXIS,
            verdict=finding.verdict,
            reason=finding.reason,
            summary=finding.summary + self._remarks(),
            witnesses={measure.witness.subject: measure.count for measure in self.measured},
            counts=seen.as_counts(),
            notes=self._notes(),
            facts={key: value for key, value in self._facts().items() if value},
        ).with_features(self.chip.flag, sorted(self.chip.vector_sets), covered)
        if evidence.coverage and not self.engine.counts_by_file:
            blind = f"remove `engine`, since {self.engine.title} cannot see which kernels ran"
            evidence = replace(evidence, coverage=replace(evidence.coverage, blind=blind))
        refine = Saboteur(self.cell, self.scope, architecture_of(self.chip), self.observed.code).refined
        try:
            evidence = assess(self.cell, self.chip, self.scope, self.outcome, self.counts, evidence, refine)
        except UsageError as error:
            # Where none of the project's code ran, the test driver's own finding is the better lead.
            is_named = not takes_own_files(self.cell) and any(f.is_evidence for f in self.counts.files)
            verdict = Verdict.FAILED if is_named or not self.engine.counts_by_file else Verdict.UNPROVEN
            failed = replace(evidence, verdict=verdict, summary="coverage unknown", reason=str(error))
            return evidence if fault else failed
        return evidence if fault else with_must_run_checked(self.cell, self.outcome, evidence)

    def fault(self) -> Finding | None:
        """Return the worst fault that makes the counts unusable as evidence, if there is one."""
        return (
            self.observed.finding
            or self._emulator_fault()
            or crashes.finding(self._deaths, self.cell, self.outcome)
            or self._missing_counts()
            or self._wrong_chip()
        )

    @cached_property
    def _deaths(self) -> list[crashes.Death]:
        return crashes.deaths(self.chip, self.observed, self.counts)

    def _emulator_fault(self) -> Finding | None:
        if fault := next((launch.fault for launch in self.observed.launches if launch.fault), None):
            return Finding(Verdict.ERROR, "emulator failed", f"the emulator failed: {fault}")
        if cause := launches.unsupported(self.outcome.evidence):
            reason = f"{self.engine.title} cannot run this cell, because {cause}"
            hint = self.engine.hint_after_refusal(self.plan, self.cell, self.chip)
            return Finding(Verdict.ERROR, "not supported", f"{reason}\nhint: {hint}")
        return None

    def _missing_counts(self) -> Finding | None:
        """Report a launch without counts. It spoils the rest, as it may have run what a witness forbids."""
        flaw = self.observed.code.flaw
        if self.observed.launches and not flaw:
            return None
        verdict = Verdict.UNPROVEN
        if self.outcome.timed_out:
            reason = "the run timed out before the emulator wrote its counts"
        elif flaw:
            verdict, reason = Verdict.ERROR, f"the emulator ended without complete counts: {flaw}"
        elif self.plan.wrap:
            verdict, reason = Verdict.ERROR, "the emulator did not start\nhint: it needs mkdir in the image"
        else:
            reason = 'nothing ran under the emulator\nhint: put "$MATRIX_LAUNCHER" before each test program'
        return Finding(verdict, "no counts", reason)

    def _wrong_chip(self) -> Finding | None:
        """Report an emulator that allowed more than the chip has, since the real chip would have crashed."""
        ran = self.everything
        if foreign := sorted(filter(ran.architecture.is_vector, ran.sets.keys() - self.chip.sets)):
            reason = f"the emulator executed {listed(foreign)}, which {self.chip} lacks"
            return Finding(Verdict.ERROR, "wrong chip emulated", reason)
        return None

    def _witness_finding(self) -> Finding:
        if not self.everything.total:
            return Finding(Verdict.UNPROVEN, "nothing ran", "the emulator counted no instruction at all")
        if unmatched := self.scope.unmatched(file.path for file in self.counts.files):
            reason = f"`code` names {listed([repr(glob) for glob in unmatched])}, which matches no file"
            hint = "a relative glob starts at the folder of matrix.toml, and an absolute one is in the image"
            return Finding(Verdict.UNPROVEN, "code not found", f"{reason}\nhint: {hint}")
        finding = weighing.weigh(self.cell, self.chip, self.measured, self.measures, self.engine)
        finding = leftovers.allowing_for(finding, self.observed.code, self.counts, self.cell, self.chip)
        if finding.verdict is Verdict.PASSED:
            ran = [file.path for file in self.counts.files]
            return native_tests.finding(self.cell, self.outcome, ran) or finding
        return finding

    def _allowing_for_the_c_library(self, finding: Finding, unrestricted: UnrestrictedRuntime) -> Finding:
        """Withdraw a pass that the C library alone could have earned, unless the suite asked for that."""
        summary = f"{finding.summary} ({unrestricted.cause})"
        plain = self.everything.architecture.without_width
        witnesses = (measure.witness for measure in self.measured)
        doubted = [
            w.name for w in witnesses if w.is_positive and not w.scope and plain(w.name) in unrestricted.sets
        ]
        if unrestricted.is_chosen or not doubted or finding.verdict is not Verdict.PASSED:
            return finding._replace(summary=summary)
        reason = f"{unrestricted.cause}, so its C library alone could satisfy {listed(doubted)}"
        return Finding(Verdict.UNPROVEN, summary, f"{reason}\nhint: {unrestricted.hint}")

    def _remarks(self) -> str:
        """Return the note for the summary. Fewer launches than cases show that some tests ran natively."""
        count = len(self.observed.launches)
        if self.plan.wrap or not count:
            return ""
        return f" ({count} launch{'es' * (count != 1)})"

    def _notes(self) -> tuple[str, ...]:
        """Tell the gate's reader why a passing cell may have left every file uncovered."""
        if self.engine.counts_by_file or self.cell.settings.options.get(MUST_COVER) == ():
            return ()
        if takes_own_files(self.cell):
            return (f"{self.engine.title} cannot see which kernels ran, so its cells cover none",)
        cause = f"{self.engine.title} cannot tell files apart, so its cells cover nothing of {MUST_COVER}"
        return (f"{cause}; remove `engine`, or move the tests that need it to a suite without {MUST_COVER}",)

    def _facts(self) -> dict[str, str]:
        files = self.counts.files
        problems = (file.names.problem for file in files if file.is_evidence and file.needs_a_copy)
        return {
            "engine": self.engine.name,
            "launches": "" if self.plan.wrap else str(len(self.observed.launches)),
            "crashes": "; ".join(death.reason for death in self._deaths),
            "killed": leftovers.killed(self.observed.code),
            CPU_SECONDS: f"{self.observed.code.cpu_seconds:.1f}" if self.observed.code.cpu_seconds else "",
            "lower_bounds": self.counts.undercount,
            "nameless": "; ".join(filter(None, problems)),
            **self.observed.facts,
        }
