"""Sabotage each kernel that the passing cells ran, in one of those cells, and store what became of it."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.axes import axes_of
from orchestrator.axes.abilities import Mutates
from orchestrator.errors import BrokenError, FullDiskError, UnavailableError, UsageError
from orchestrator.gate.standing import is_fresh
from orchestrator.inputs.project import Inputs, Project
from orchestrator.model import Cell, Plan, Record, Verdict
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.running.planning import Options, plan_cell
from orchestrator.running.pool import Pool
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.trials import Trials
from orchestrator.runtimes import leases, open_runtime
from orchestrator.runtimes.base import Aborted, Runtime
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.support.progress import Progress
from orchestrator.units import KINDS, Fate, Mutant, Sabotage, Unit

_UNNOTICED = (Fate.MISSED, Fate.UNCHANGED)


@dataclass(frozen=True, eq=False)
class _Target:
    """One kernel in one cell, with all its copies."""

    cell: Cell
    record: Record
    axis: Mutates
    units: Sequence[Unit]

    def sabotage(self, kind: str) -> Sabotage | None:
        parts = [unit.sabotage for unit in self.units if unit.sabotage]
        if not (able := [part for part in parts if kind in part.kinds]):
            return None
        leads = sorted((lead for part in parts for lead in part.leads), key=lambda lead: not lead.test)
        return Sabotage(
            kinds=max(able, key=lambda part: part.runs).kinds,
            places=tuple(sorted({place for part in parts for place in part.places})),
            runs=sum(part.runs for part in parts),
            leads=tuple(dict.fromkeys(leads)),
        )

    def fate_of(self, kind: str) -> Fate | None:
        return next((each.fate for unit in self.units for each in unit.mutants if each.kind == kind), None)

    @property
    def thoroughness(self) -> tuple[float, int]:
        share = max(unit.share_that_ran or 0 for unit in self.units)
        return share, sum(unit.sabotage.runs for unit in self.units if unit.sabotage)

    @property
    def tests(self) -> tuple[object, ...]:
        """Return what is equal for two cells that run the same tests, on whichever chips."""
        others = [value for name, value in self.cell.axes.items() if name != self.axis.name]
        return (*others, self.cell.settings.run, *sorted(self.cell.settings.env.items()))


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Where the mutants run, and on what."""

    runtime: Runtime
    plan_of: Callable[[Cell], Plan]
    inputs_of: Callable[[Cell], Inputs]
    is_fresh: Callable[[Record, Cell], bool]
    #: Whether the cells passed somewhere else, so that they must first pass here without a mutant.
    needs_control: bool = False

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

    def perform(self, cells: Sequence[Cell]) -> None:
        work = [each for targets in self._kernels(cells) for each in _undone(targets)]
        if not work:
            return
        # The value mutants say most, and the run may be interrupted.
        work.sort(key=lambda each: KINDS.index(each[0]))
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
            for kind, targets in work:
                for target in targets:
                    if (cell := target.cell) not in prepared:
                        plan = self.bench.plan_of(cell)
                        prepared[cell] = preparation.prepare(cell, plan, self.bench.inputs_of(cell))
                        trials[cell] = Trials(cell, target.record, target.axis, prepared[cell], preparation)
                needs = [
                    task for t in targets for task in (prepared[t.cell].plan, prepared[t.cell].workspace)
                ]
                tasks.append(pool.add(partial(self._try, kind, targets, trials), list(dict.fromkeys(needs))))
            pool.run(on_interrupt=runtime.abort)
        for task in tasks:
            if task.error and not isinstance(task.error, Aborted):
                raise task.error

    def _kernels(self, cells: Sequence[Cell]) -> list[list[_Target]]:
        """Return each kernel in each of the cells that ran it."""
        found: dict[object, list[_Target]] = defaultdict(list)
        for cell in cells:
            record = self._store.read(cell.slug)
            if record and record.verdict is Verdict.PASSED and self.bench.is_fresh(record, cell):
                for machine, target in self._targets(cell, record):
                    unit = max(target.units, key=lambda each: each.digest)
                    found[cell.suite, machine, unit.likeness, unit.digest].append(target)
        return list(found.values())

    def _targets(self, cell: Cell, record: Record) -> Iterator[tuple[str, _Target]]:
        axes = {axis.name: axis for axis in axes_of(cell) if isinstance(axis, Mutates)}
        for evidence in record.evidence:
            if evidence.axis not in axes or not evidence.coverage:
                continue
            try:
                coverage = details.load(evidence.coverage, self._store.cell_folder(cell.slug))
            except UsageError as error:
                self.faults.append(f"{cell.id}: {error}")
                continue
            chosen = [unit for unit in coverage.units if unit.sabotage]
            for copies in _copies(chosen):
                if self.options.mutate or any(unit.must_catch for unit in copies):
                    yield coverage.machine, _Target(cell, record, axes[evidence.axis], copies)

    def _try(self, kind: str, targets: Sequence[_Target], trials: dict[Cell, Trials]) -> None:
        self._first_started = self._first_started or time.monotonic()
        words = ""
        for target in targets:
            sabotage = target.sabotage(kind)
            assert sabotage
            subject = f"{target.cell.id}: the {kind} mutant of {target.units[0].name}"
            try:
                if self.bench.needs_control:
                    trials[target.cell].require_a_pass()
                mutant = trials[target.cell].of(kind, sabotage)
            except FullDiskError:
                raise
            except (BrokenError, UnavailableError, BuildFailed) as error:
                self.faults.append(f"{subject} has no result: {str(error) or 'the build failed'}")
                words = f"{subject}: error"
                break
            self._keep(target, mutant)
            words = f"{subject}: {mutant.fate}{mutant.case and f' by {mutant.case}'}"
            if mutant.fate not in _UNNOTICED:
                break
        with self._lock:
            self._done += 1
            left = (time.monotonic() - self._first_started) / self._done * (self._total - self._done)
            self.progress.stepped(f"[{self._done}/{self._total}] {words}", seconds_left=left)

    def _keep(self, target: _Target, mutant: Mutant) -> None:
        """Store each result at once, so that an interrupted run loses none."""
        with self._store.lock(target.cell.slug):
            record = self._store.read(target.cell.slug)
            # Another run may have replaced the record.
            if not record or (record.started, record.fingerprint) != (
                target.record.started,
                target.record.fingerprint,
            ):
                return
            results = [replace(unit, mutants=(mutant,)) for unit in target.units]
            evidence = [
                details.with_mutants(each, results) if each.axis == target.axis.name else each
                for each in record.evidence
            ]
            self._store.write(replace(record, evidence=tuple(evidence)))


def _copies(units: Sequence[Unit]) -> Iterator[list[Unit]]:
    """Group the copies of each kernel. The tests may check the one in a program, and only use a library's."""
    alike: dict[object, list[Unit]] = defaultdict(list)
    for unit in units:
        alike[unit.likeness].append(unit)
    for group in alike.values():
        digests = dict.fromkeys(unit.digest for unit in group)
        if len(digests.keys() - {""}) <= 1:
            yield group
        else:
            yield from ([unit for unit in group if unit.digest == digest] for digest in digests)


def _undone(targets: Sequence[_Target]) -> Iterator[tuple[str, list[_Target]]]:
    """Yield each mutant of a kernel with the cells to try it in, until one notices. One chip is enough."""
    sabotages = [unit.sabotage for target in targets for unit in target.units if unit.sabotage]
    for kind in dict.fromkeys(kind for sabotage in sabotages for kind in sabotage.kinds):
        fates = {target: fate for target in targets if (fate := target.fate_of(kind))}
        if any(fate not in _UNNOTICED for fate in fates.values()):
            continue
        tried, chosen = {target.tests for target in fates}, []
        for target in sorted(targets, key=lambda each: each.thoroughness, reverse=True):
            if target.tests not in tried and target.sabotage(kind):
                tried.add(target.tests)
                chosen.append(target)
        if chosen:
            yield kind, chosen
