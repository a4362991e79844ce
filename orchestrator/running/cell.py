"""Run the attempts of one cell, and make its record from them."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.errors import UnavailableError
from orchestrator.gate.standing import BUILD, FLAKY
from orchestrator.inputs.absent import Absent
from orchestrator.model import Cell, Plan, Record, Verdict
from orchestrator.results.failures import failures_against
from orchestrator.results.life import RecordLife
from orchestrator.running.attempt import Attempt
from orchestrator.running.facts import machine_facts, passed_env_facts
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.verdict import Judgement, with_absent_inputs, with_dangling_links
from orchestrator.runtimes.base import Aborted
from orchestrator.runtimes.log import LOG, tail_of
from orchestrator.runtimes.secrets import Secrets


@dataclass(frozen=True)
class CellRun:
    cell: Cell
    absent_inputs: Sequence[Absent]
    life: RecordLife
    preparation: Preparation
    #: This is set once the run stops waiting, and removes the files of the cells that are still at work.
    abandoned: threading.Event

    def run(self, plan: Plan, prepared: Prepared) -> Record:
        if isinstance(prepared.plan.error, UnavailableError):
            return self.unavailable(prepared.plan.error)
        with self.life.lock():
            started, begun = time.monotonic(), self.life.begin(machine_facts(self.preparation.runtime))
            judgement, facts = self._attempts(plan, prepared)
            if self.abandoned.is_set():
                raise Aborted
            record = replace(
                begun,
                finished=True,
                verdict=judgement.verdict,
                reason=judgement.reason,
                seconds=round(time.monotonic() - started, 3),
                cases=judgement.cases,
                evidence=judgement.evidence,
                digests=judgement.digests,
                facts={**begun.facts, **facts},
                log_tail=tail_of(self.life.folder / LOG),
                notes=("reused an earlier build",) if facts.get(BUILD) == "incremental" else (),
            )
            self.life.finish(record)
        if record.verdict is Verdict.PASSED and failures_against(record, record):
            self.preparation.progress.note(
                f"{record.id} failed in an earlier run of the same inputs, so the gate counts it as flaky"
            )
        return record

    def unavailable(self, error: UnavailableError) -> Record:
        facts = machine_facts(self.preparation.runtime)
        with self.life.lock():
            record = self.life.new_record(Verdict.UNAVAILABLE, str(error), facts)
            self.life.skip(record)
        return record

    def _attempts(self, plan: Plan, prepared: Prepared) -> tuple[Judgement, dict[str, str]]:
        """Return the judgement of the last attempt, and the facts of all of them."""
        # An image or a build that failed is the same for every attempt.
        retries = (
            self.cell.settings.retries if prepared.plan.succeeded and prepared.workspace.succeeded else 0
        )
        earlier: list[str] = []
        while True:
            attempt = Attempt(self.cell, plan, prepared, self.preparation, self.life.folder)
            judgement = _masked(attempt.make(), attempt.secrets)
            if judgement.verdict not in (Verdict.FAILED, Verdict.ERROR) or len(earlier) == retries:
                break
            earlier.append(
                f"attempt {len(earlier) + 1}: {judgement.verdict}: {judgement.reason.splitlines()[0]}"
            )
            attempt.set_aside(len(earlier))
        judgement = with_dangling_links(judgement, prepared.inputs)
        if not plan.args:
            judgement = with_absent_inputs(judgement, self.absent_inputs)
        facts = _plan_facts(plan, prepared, attempt.image_id) | _retry_facts(judgement, earlier)
        if self.absent_inputs:
            # The fingerprint stays the same when they are fetched, but a failure without them does not count.
            facts["absent_inputs"] = " ".join(absent.path for absent in self.absent_inputs)
        return judgement, facts


def _masked(judgement: Judgement, secrets: Secrets) -> Judgement:
    """Mask secrets in all but the names of features, which the gate compares.

    The value of a passed variable may well be such a name, such as `AVX512`.
    """
    masked = secrets.mask_in(judgement)
    evidence = []
    for hidden, plain in zip(masked.evidence, judgement.evidence, strict=True):
        coverage = plain.coverage
        if coverage and secrets:
            units = (replace(unit, tests=secrets.mask_in(unit.tests)) for unit in coverage.units)
            coverage = replace(coverage, units=tuple(units))
        evidence.append(replace(hidden, coverage=coverage))
    return replace(masked, evidence=tuple(evidence), digests=judgement.digests)


def _plan_facts(plan: Plan, prepared: Prepared, image_id: str) -> dict[str, str]:
    facts: dict[str, str] = {}
    if image_id:
        facts |= {"image": plan.image.base, "image_id": image_id}
        facts |= {name: stage.result() for name, stage in prepared.image_stages.items()}
    if built := prepared.built:
        facts[BUILD] = "incremental" if built.is_incremental else "clean"
    return facts | passed_env_facts(plan.passed_env)


def _retry_facts(judgement: Judgement, earlier_attempts: Sequence[str]) -> dict[str, str]:
    """Return the facts about earlier attempts, and about the cases that the test driver itself reran."""
    facts = {"attempts": str(len(earlier_attempts) + 1)} if earlier_attempts else {}
    if judgement.verdict is not Verdict.PASSED:
        return facts | ({"earlier_attempts": "; ".join(earlier_attempts)} if earlier_attempts else {})
    doubts = list(earlier_attempts)
    if flaky := [case.full_name for case in judgement.cases if case.flaky]:
        doubts.append(f"the test driver reran {', '.join(flaky[:3])}{', ...' if flaky[3:] else ''}")
    return facts | ({FLAKY: "; ".join(doubts)} if doubts else {})
