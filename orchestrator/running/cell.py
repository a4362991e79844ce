"""One cell's life, from `did not finish` to its record."""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator import globs
from orchestrator.axes import axes_of
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Fingerprint, Outcome, Plan, Record, Verdict
from orchestrator.progress import Progress
from orchestrator.results.store import Store
from orchestrator.running.facts import run_facts
from orchestrator.running.preparation import Prepared
from orchestrator.running.verdict import Judgement, describe_status, describe_timeout, judge
from orchestrator.runtimes.base import Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.runtimes.execute import LOG, execute
from orchestrator.runtimes.log import tail_of
from orchestrator.runtimes.workspace import Workspace

_UNFINISHED = Judgement(Verdict.ERROR, "did not finish")


@dataclass(frozen=True)
class CellRun:
    cell: Cell
    fingerprint: Fingerprint
    runtime: Runtime
    store: Store
    progress: Progress

    def run(self, plan: Plan, prepared: Prepared) -> Record:
        if isinstance(prepared.plan.error, UnavailableError):
            return self.unavailable(prepared.plan.error)
        with self.store.lock(self.cell.slug):
            started, earlier = time.time(), self.store.read(self.cell.slug)
            # First, so that an earlier green record cannot outlive a run that dies.
            self.store.write(self._record(_UNFINISHED, started))
            self.store.reset(self.cell.slug)
            judgement = _with_dangling_links(self._attempt(plan, prepared), prepared.inputs)
            image_id = "" if prepared.image.error else prepared.image.result()
            record = self._record(judgement, started, plan, image_id)
            keep_earlier = record.verdict is Verdict.UNAVAILABLE and self._is_fresh_result(earlier)
            self.store.write(earlier if earlier and keep_earlier else record)
        return record

    def withdraw_stale_record(self) -> None:
        """Before images and builds, which may take long: a run that dies in them must not leave it green."""
        if self._has_stale_record():
            with self.store.lock(self.cell.slug):
                if self._has_stale_record():
                    self.store.write(self._record(_UNFINISHED, time.time()))

    def unavailable(self, error: UnavailableError) -> Record:
        """It never replaces a fresh result: another machine may have given what this one cannot."""
        record = self._record(Judgement(Verdict.UNAVAILABLE, str(error)), time.time())
        with self.store.lock(self.cell.slug):
            if not self._is_fresh_result(self.store.read(self.cell.slug)):
                self.store.write(record)
                self.store.reset(self.cell.slug)
        return record

    def _has_stale_record(self) -> bool:
        earlier = self.store.read(self.cell.slug)
        return earlier is not None and not earlier.fingerprint.still_holds(self.fingerprint)

    def _is_fresh_result(self, record: Record | None) -> bool:
        if record is None or record.verdict is Verdict.UNAVAILABLE or record.reason == _UNFINISHED.reason:
            return False
        return record.fingerprint.still_holds(self.fingerprint)

    @property
    def _log(self) -> Path:
        return self.store.cell_folder(self.cell.slug) / LOG

    def _attempt(self, plan: Plan, prepared: Prepared) -> Judgement:
        try:
            plan, image, workspace = (
                prepared.plan.result(),
                prepared.image.result(),
                prepared.workspace.result(),
            )
            if workspace.build_log:
                shutil.copyfile(workspace.build_log, self._log.with_name(workspace.build_log.name))
            with self.progress.doing(f"running {self.cell.id}", is_cell=True) as listener:
                outcome = execute(self.runtime, plan, image, workspace, self._log.parent, listener)
                evidence = [axis.judge(self.cell, plan, outcome) for axis in axes_of(self.cell)]
            self._keep_only_results(outcome)
        except BuildFailed as failure:
            shutil.copyfile(failure.log, self._log)
            ending = (
                describe_timeout(plan.timeout) if failure.status is None else describe_status(failure.status)
            )
            return Judgement(Verdict.FAILED, f"build {ending}")
        except BrokenError as error:
            with self._log.open("ab") as log:
                log.write(error.output)
            return Judgement(Verdict.ERROR, str(error))
        except OSError as error:
            return Judgement(Verdict.ERROR, f"this machine failed the cell: {error}")
        return judge(self.cell, plan, outcome, evidence, tail_of(self._log))

    def _keep_only_results(self, outcome: Outcome) -> None:
        """What came back only for an axis to judge, such as models and libraries, may be large."""
        kept = [globs.matcher(group) for group in (self.cell.settings.junit, self.cell.settings.artifacts)]
        for path in outcome.paths():
            if not any(matches(path) for matches in kept):
                (outcome.files / path).unlink()

    def _record(
        self, judgement: Judgement, started: float, plan: Plan | None = None, image_id: str = ""
    ) -> Record:
        return Record(
            id=self.cell.id,
            slug=self.cell.slug,
            suite=self.cell.suite,
            axes=self.cell.axes,
            verdict=judgement.verdict,
            reason=judgement.reason,
            fingerprint=self.fingerprint,
            started=datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
            seconds=round(time.time() - started, 3),
            cases=judgement.cases,
            evidence=judgement.evidence,
            facts=run_facts(self.runtime, plan, image_id),
            log_tail=tail_of(self._log) if plan else "",
        )


def _with_dangling_links(judgement: Judgement, inputs: Workspace) -> Judgement:
    if judgement.verdict is not Verdict.FAILED or not (links := inputs.links_that_leave()):
        return judgement
    hint = f"the input {links[0]} links outside the folder of matrix.toml, so in a cell it leads nowhere"
    return replace(judgement, reason=f"{judgement.reason}\nhint: {hint}")
