"""Sabotage each kernel that the passing cells ran, in one of those cells, and store what became of it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orchestrator.errors import BrokenError, FullDiskError, UnavailableError
from orchestrator.gate.standing import is_fresh
from orchestrator.inputs.project import Inputs, Project
from orchestrator.model import Cell, Plan, Record
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.running.planning import Options, plan_cell
from orchestrator.running.pool import Pool, Task
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.targets import UNNOTICED, Survey, Target, Untried
from orchestrator.running.trials import Challenge, Trials
from orchestrator.runtimes import leases, open_runtime
from orchestrator.runtimes.base import Aborted, Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.support.progress import Progress
from orchestrator.units import Mutant


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Where the mutants run, and on what."""

    runtime: Runtime
    plan_of: Callable[[Cell], Plan]
    inputs_of: Callable[[Cell], Inputs]
    is_fresh: Callable[[Record, Cell], bool]
    #: If the cells ran in the user's own folder, this returns something that changes when that folder does.
    signature: Callable[[], object] | None = None

    @classmethod
    def of(cls, project: Project, options: Options) -> Bench:
        runtime = open_runtime(options.runtime)
        return cls(
            runtime=runtime,
            plan_of=partial(plan_cell, site=runtime, project=project),
            inputs_of=project.inputs_of,
            is_fresh=partial(is_fresh, project=project, stores=[Store(options.results)]),
        )


@dataclass
class Mutation:
    """The mutants of one run."""

    bench: Bench
    options: Options
    progress: Progress
    #: Why some mutants have no result.
    faults: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._store = Store(self.options.results)
        self._lock = threading.Lock()
        self._done = self._total = 0
        self._first_started = 0.0
        self._is_isolated: bool | None = None

    def perform(self, cells: Sequence[Cell]) -> None:
        work = Survey(self._store, self.bench.is_fresh, self.options.mutate, self.faults).untried(cells)
        if not work:
            return
        self._total = len(work)
        self.progress.stepped(f"trying {len(work):,} mutant{'s' * (len(work) > 1)} ...")
        runtime, pool = self.bench.runtime, Pool(self.options.workers)
        with leases.lease(runtime) as scratch:
            preparation = Preparation(
                pool, runtime, scratch, self.progress, incremental=self.options.incremental
            )
            prepared: dict[Cell, Prepared] = {}
            trials: dict[Cell, Trials] = {}
            tasks = []
            for untried in work:
                needs: list[Task[Any]] = []
                for target in untried.targets:
                    if (cell := target.cell) not in prepared:
                        plan, folder = self.bench.plan_of(cell), self._store.cell_folder(cell.slug)
                        prepared[cell] = preparation.prepare(cell, plan, self.bench.inputs_of(cell))
                        trials[cell] = Trials(
                            cell, target.record, folder, target.axis, prepared[cell], preparation
                        )
                    needs += [prepared[cell].plan, prepared[cell].workspace]
                tasks.append(pool.add(partial(self._try, untried, trials), list(dict.fromkeys(needs))))
            pool.run(on_interrupt=runtime.abort)
        for task in tasks:
            if task.error and not isinstance(task.error, Aborted):
                raise task.error

    def _try(self, untried: Untried, trials: dict[Cell, Trials]) -> None:
        self._first_started = self._first_started or time.monotonic()
        words = ""
        for target in untried.targets:
            sabotage = target.sabotage(untried.kind)
            assert sabotage
            challenge = Challenge(
                kind=untried.kind,
                sabotage=sabotage,
                is_required=any(unit.must_catch for unit, _ in target.copies),
                is_compared=untried.is_compared(target.cell),
            )
            subject = f"{target.cell.id}: the {untried.kind} mutant of {target.copies[0][0].name}"
            try:
                self._require_isolation(trials[target.cell])
                mutant = trials[target.cell].of(challenge)
            except FullDiskError:
                raise
            except (BrokenError, UnavailableError, BuildFailed) as error:
                self.faults.append(f"{subject} has no result: {str(error) or 'the build failed'}")
                words = f"{subject}: error"
                break
            self._keep(target, mutant)
            words = f"{subject}: {mutant.fate}{mutant.case and f' by {mutant.case}'}"
            if mutant.fate not in UNNOTICED:
                break
        with self._lock:
            self._done += 1
            left = (time.monotonic() - self._first_started) / self._done * (self._total - self._done)
            self.progress.stepped(f"[{self._done}/{self._total}] {words}", seconds_left=left)

    def _require_isolation(self, trials: Trials) -> None:
        """Refuse tests that reach the user's folder from a copy of it, as they do by absolute paths."""
        with self._lock:
            if self.bench.signature and self._is_isolated is None:
                before = self.bench.signature()
                trials.run_without_a_mutant()
                self._is_isolated = self.bench.signature() == before
        if self._is_isolated is False:
            cause = "the tests write to this folder even from a copy of it, so a mutant would spoil its files"
            raise BrokenError(cause, "write a matrix with `proofmatrix init`, and use `run --mutate`")

    def _keep(self, target: Target, mutant: Mutant) -> None:
        """Store each result at once, so that an interrupted run loses none."""
        with self._store.lock(target.cell.slug):
            record = self._store.read(target.cell.slug)
            # Another run may have replaced the record.
            if not record or (record.started, record.fingerprint) != (
                target.record.started,
                target.record.fingerprint,
            ):
                return
            results = []
            for unit, part in target.copies:
                results.append(replace(unit, mutants=(replace(mutant, digest=part.digest),)))
            evidence = [
                details.with_mutants(each, results) if each.axis == target.axis.name else each
                for each in record.evidence
            ]
            self._store.write(replace(record, evidence=tuple(evidence)))
