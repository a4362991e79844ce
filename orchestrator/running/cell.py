"""One cell's life, from `did not finish` to its record."""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.axes import axes_of
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Fingerprint, Plan, Record, Verdict
from orchestrator.progress import Progress
from orchestrator.results.store import Store
from orchestrator.running.facts import run_facts
from orchestrator.running.preparation import Prepared
from orchestrator.running.verdict import Judgement, describe_status, describe_timeout, judge
from orchestrator.runtimes.base import Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.runtimes.execute import LOG, execute
from orchestrator.runtimes.log import tail_of

_UNFINISHED = Judgement(Verdict.ERROR, "did not finish")


@dataclass(frozen=True)
class CellRun:
    cell: Cell
    fingerprint: Fingerprint
    runtime: Runtime
    store: Store
    progress: Progress

    def run(self, plan: Plan, prepared: Prepared) -> Record:
        if isinstance(prepared.image.error, UnavailableError):
            return self.unavailable(prepared.image.error)
        with self.store.lock(self.cell.slug):
            started = time.time()
            # First, so that an earlier green record cannot outlive a run that dies.
            self.store.write(self._record(_UNFINISHED, started))
            self.store.reset(self.cell.slug)
            judgement = self._attempt(plan, prepared)
            image_id = "" if prepared.image.error else prepared.image.result()
            record = self._record(judgement, started, plan, image_id)
            self.store.write(record)
        return record

    def unavailable(self, error: UnavailableError) -> Record:
        """It never replaces a fresh record: another machine may have given what this one cannot."""
        record = self._record(Judgement(Verdict.UNAVAILABLE, str(error)), time.time())
        with self.store.lock(self.cell.slug):
            earlier = self.store.read(self.cell.slug)
            is_fresh = earlier and earlier.fingerprint.still_holds(self.fingerprint)
            if not earlier or not is_fresh or earlier.verdict is Verdict.UNAVAILABLE:
                self.store.write(record)
                self.store.reset(self.cell.slug)
        return record

    @property
    def _log(self) -> Path:
        return self.store.cell_folder(self.cell.slug) / LOG

    def _attempt(self, plan: Plan, prepared: Prepared) -> Judgement:
        try:
            image, workspace = prepared.image.result(), prepared.workspace.result()
            with self.progress.doing(f"running {self.cell.id}", is_cell=True) as listener:
                outcome = execute(self.runtime, plan, image, workspace, self._log.parent, listener)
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
        evidence = [axis.judge(self.cell, plan, outcome) for axis in axes_of(self.cell)]
        return judge(self.cell, plan, outcome, evidence, tail_of(self._log))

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
