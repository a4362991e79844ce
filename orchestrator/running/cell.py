"""One cell's life, from `did not finish` to its record."""

from __future__ import annotations

import platform
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from orchestrator import __version__
from orchestrator.axes import axes_of
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.gate.standing import FLAKY
from orchestrator.model import Cell, Fingerprint, Outcome, Plan, Record, Verdict
from orchestrator.results.store import RECORD, Store
from orchestrator.running.preparation import Prepared
from orchestrator.running.verdict import Judgement, describe_status, describe_timeout, judge
from orchestrator.runtimes.base import Aborted, OutOfMemory, Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.runtimes.execute import execute
from orchestrator.runtimes.log import LOG, tail_of
from orchestrator.runtimes.secrets import Secrets
from orchestrator.runtimes.workspace import Workspace
from orchestrator.support import globs
from orchestrator.support.progress import Progress

#: Leads the reason of a cell that has started and has no verdict.
UNFINISHED = "did not finish"
_UNFINISHED = Judgement(Verdict.ERROR, UNFINISHED)
_ATTEMPT = "attempt-"
_COMPARED = ("covered", "uncovered", "required", "needs", "coverage")


def has_finished(record: Record) -> bool:
    """A scheduler that lost the cell has finished with it, and says why after these words."""
    return record.reason != UNFINISHED


def is_fresh_result(record: Record | None, now: Fingerprint) -> bool:
    """What `unavailable` does not replace."""
    if record is None or record.verdict is Verdict.UNAVAILABLE or record.reason.startswith(UNFINISHED):
        return False
    return record.fingerprint.still_holds(now)


@dataclass(frozen=True)
class CellRun:
    cell: Cell
    fingerprint: Fingerprint
    runtime: Runtime
    store: Store
    progress: Progress
    #: Set once the run waits no longer, and removes the files of the cells that are still at work.
    abandoned: threading.Event

    def run(self, plan: Plan, prepared: Prepared) -> Record:
        if isinstance(prepared.plan.error, UnavailableError):
            return self.unavailable(prepared.plan.error)
        with self.store.lock(self.cell.slug):
            started, earlier = time.time(), self.store.read(self.cell.slug)
            # First, so that an earlier green record cannot outlive a run that dies.
            self.store.write(self._record(_UNFINISHED, started))
            self.store.reset(self.cell.slug)
            judgement = self._attempts(plan, prepared)
            if self.abandoned.is_set():
                raise Aborted
            image_id = "" if prepared.image.error else prepared.image.result()
            record = self._record(judgement, started, plan, image_id)
            keep_earlier = record.verdict is Verdict.UNAVAILABLE and is_fresh_result(
                earlier, self.fingerprint
            )
            self.store.write(earlier if earlier and keep_earlier else record)
        return record

    def withdraw_if_stale(self, earlier: Record | None) -> None:
        """Before images and builds, which may take long: a run that dies in them must not leave it green."""
        if self._is_stale(earlier):
            with self.store.lock(self.cell.slug):
                if self._is_stale(self.store.read(self.cell.slug)):
                    self.store.write(self._record(_UNFINISHED, time.time()))

    def unavailable(self, error: UnavailableError) -> Record:
        """It never replaces a fresh result: another machine may have given what this one cannot."""
        record = self._record(Judgement(Verdict.UNAVAILABLE, str(error)), time.time())
        with self.store.lock(self.cell.slug):
            if not is_fresh_result(self.store.read(self.cell.slug), self.fingerprint):
                self.store.write(record)
                self.store.reset(self.cell.slug)
        return record

    def _is_stale(self, record: Record | None) -> bool:
        """One that did not finish needs no withdrawing, and may be that of a live run that holds the lock."""
        return (
            record is not None
            and has_finished(record)
            and not record.fingerprint.still_holds(self.fingerprint)
        )

    @property
    def _log(self) -> Path:
        return self.store.cell_folder(self.cell.slug) / LOG

    def _attempts(self, plan: Plan, prepared: Prepared) -> Judgement:
        # An image or a build that failed is the same for every attempt.
        retries = (
            self.cell.settings.retries if prepared.plan.succeeded and prepared.workspace.succeeded else 0
        )
        secrets = Secrets(plan.passed_env)
        setbacks: list[str] = []
        while True:
            try:
                judgement = _masked(self._attempt(plan, prepared), secrets)
            finally:
                self._mask_files(secrets)
            if judgement.verdict not in (Verdict.FAILED, Verdict.ERROR) or len(setbacks) == retries:
                return _with_dangling_links(replace(judgement, setbacks=tuple(setbacks)), prepared.inputs)
            setbacks.append(
                f"attempt {len(setbacks) + 1}: {judgement.verdict}: {judgement.reason.splitlines()[0]}"
            )
            self._set_aside(f"{_ATTEMPT}{len(setbacks)}")

    def _set_aside(self, name: str) -> None:
        """So that the next attempt has only its own log, reports and evidence."""
        folder = self._log.parent
        (folder / name).mkdir()
        for path in list(folder.iterdir()):
            if path.name != RECORD and not path.name.startswith(_ATTEMPT):
                path.rename(folder / name / path.name)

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
            judgement = judge(self.cell, plan, outcome, evidence, tail_of(self._log))
            self._keep_only_results(outcome)
        except OutOfMemory:
            # The limit holds only `run`, and only in a container.
            is_limited = prepared.workspace.succeeded and self.runtime.in_container
            return _out_of_memory(plan.memory if is_limited else None)
        except BuildFailed as failure:
            shutil.copyfile(failure.log, self._log)
            ending = (
                describe_timeout(plan.timeout) if failure.status is None else describe_status(failure.status)
            )
            return Judgement(Verdict.FAILED, f"build {ending}")
        except BrokenError as error:
            with self._log.open("ab") as log:
                log.write(Secrets(plan.passed_env).masked(error.output))
            return Judgement(Verdict.ERROR, str(error))
        except OSError as error:
            return Judgement(Verdict.ERROR, f"this machine failed the cell: {error}")
        return judgement

    def _keep_only_results(self, outcome: Outcome) -> None:
        """What came back only for an axis to judge, such as models and libraries, may be large."""
        is_report, is_artifact = map(globs.matcher, (self.cell.settings.junit, self.cell.settings.artifacts))
        for path in outcome.paths():
            if not is_report(path) and not is_artifact(path):
                (outcome.files / path).unlink()

    def _mask_files(self, secrets: Secrets) -> None:
        """The suite's reports and the raw evidence, which may quote a command line."""
        if not secrets:
            return
        files, is_report = self._log.with_name("files"), globs.matcher(self.cell.settings.junit)
        reports = [path for path in files.rglob("*") if is_report(path.relative_to(files).as_posix())]
        for path in filter(Path.is_file, [*reports, *self._log.with_name("evidence").rglob("*")]):
            secrets.mask_file(path)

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
            facts=run_facts(self.runtime, plan, image_id) | _attempt_facts(judgement),
            log_tail=tail_of(self._log) if plan else "",
        )


def _masked(judgement: Judgement, secrets: Secrets) -> Judgement:
    """Not the names of features, which the gate compares: a passed variable may well hold `AVX512`."""
    masked = secrets.mask_in(judgement)
    evidence = (
        replace(hidden, **{name: getattr(plain, name) for name in _COMPARED})
        for hidden, plain in zip(masked.evidence, judgement.evidence, strict=True)
    )
    return replace(masked, evidence=tuple(evidence))


def _attempt_facts(judgement: Judgement) -> dict[str, str]:
    if not judgement.setbacks:
        return {}
    name = FLAKY if judgement.verdict is Verdict.PASSED else "earlier_attempts"
    return {"attempts": str(len(judgement.setbacks) + 1), name: "; ".join(judgement.setbacks)}


def _out_of_memory(limit: int | None) -> Judgement:
    if limit:
        reason = f"run ran out of memory, and the OOM killer ended a process: `memory` allows {limit} MiB"
        return Judgement(Verdict.FAILED, reason)
    hint = "run fewer cells at once with -j, or give the machine more memory"
    return Judgement(
        Verdict.ERROR, f"this machine ran out of memory, and its OOM killer ended a process\nhint: {hint}"
    )


def _with_dangling_links(judgement: Judgement, inputs: Workspace) -> Judgement:
    if judgement.verdict is not Verdict.FAILED or not (links := inputs.links_that_leave()):
        return judgement
    hint = f"the input {links[0]} links outside the folder of matrix.toml, so in a cell it leads nowhere"
    return replace(judgement, reason=f"{judgement.reason}\nhint: {hint}")


def run_facts(runtime: Runtime, plan: Plan | None, image_id: str) -> dict[str, str]:
    facts = {
        "proofmatrix_version": __version__,
        "runtime": runtime.name,
        **runtime.facts(),
        "host_cpu": _host_cpu(),
    }
    if plan and image_id:
        facts |= {"image": plan.image.base, "image_id": image_id}
    if plan and plan.passed_env:
        facts["passed_env"] = " ".join(sorted(plan.passed_env))
    return facts


@cache
def _host_cpu() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
