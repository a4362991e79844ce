"""Run a command on several chips in the current folder, as the cells of a matrix that is never written."""

from __future__ import annotations

import json
import os
import shlex
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.axes.searching import Searches
from orchestrator.commands.folder_copies import InCopies, require_small
from orchestrator.errors import UsageError, faults_of_the_machine
from orchestrator.gate.coverage import Table, Tables
from orchestrator.gate.standing import Standing, State
from orchestrator.inputs.project import Inputs
from orchestrator.matrix import load_matrix
from orchestrator.model import Cell, Evidence, Fingerprint, Plan, Record, Verdict
from orchestrator.results import details
from orchestrator.results.life import RecordLife
from orchestrator.results.store import Store
from orchestrator.running.cell import CellRun
from orchestrator.running.planning import Options, plan_cell
from orchestrator.running.pool import Pool
from orchestrator.running.preparation import Preparation
from orchestrator.running.signals import signals_as_interrupt
from orchestrator.runtimes import leases
from orchestrator.runtimes.host import HostRuntime
from orchestrator.support.progress import Progress
from orchestrator.support.text import listed
from orchestrator.terminal.trying import Trial, alike

_SUITE = "tests"


@dataclass(frozen=True, kw_only=True)
class Request:
    command: Sequence[str]
    named: Sequence[str]
    takes_all: bool
    #: The suite keys that were given as options of the same names.
    keys: Mapping[str, Sequence[str]]
    jobs: int
    mutate: bool


def try_command(request: Request, progress: Progress) -> Trial:
    runtime = HostRuntime(in_place=Path.cwd())
    with faults_of_the_machine("the run"), signals_as_interrupt():
        if request.mutate:
            require_small(Path.cwd())
        leases.sweep()
        with leases.lease(runtime) as scratch:
            return _Trying(request, runtime, scratch, progress).all()


class _Trying:
    def __init__(self, request: Request, runtime: HostRuntime, scratch: Path, progress: Progress) -> None:
        self._request, self._runtime = request, runtime
        self._axis = next(axis for axis in BUILT_IN.values() if isinstance(axis, Searches))
        self._search = self._axis.search(request.command, request.named, takes_all=request.takes_all)
        # The command runs among the files where they lie, and no record of it is kept.
        self._no_inputs = Inputs(
            root=Path.cwd(), files=(), digest="", ignored_digest=None, unmatched=(), identities={}
        )
        self._scratch, self._progress = scratch, progress
        self._store = Store(scratch / "results")
        self._cells: dict[str, Cell] = {}
        self._records: dict[str, Record] = {}
        #: The evidence of each chip, with its units in full.
        self._seen: dict[str, Evidence | None] = {}

    def all(self) -> Trial:
        while values := self._search.next_round(self._seen):
            self._run(self._cells_for(values))
        faults = self._mutate() if self._request.mutate else None
        records = {value: self._reworded(self._records[value]) for value in self._search.in_order(self._seen)}
        trial = Trial(records=records, table=self._table(list(records)), matrix="", mutant_faults=faults)
        return replace(trial, matrix=self._matrix_to_keep(trial)) if any(self._seen.values()) else trial

    def _cells_for(self, values: Sequence[str]) -> Sequence[Cell]:
        # The table shows what ran on each chip, so no witness is asked for.
        keys = {"run": '"$@"', "witness": [], **self._request.keys}
        try:
            return load_matrix(Path("matrix.toml"), _toml(self._axis.name, values, keys)).cells
        except UsageError as error:
            key, _, cause = error.cause.rpartition(f"suite.{_SUITE}.")[2].partition(": ")
            raise UsageError(
                f"--{key.replace('_', '-')}: {cause}", self._search.reworded(error.hint)
            ) from None

    def _plan(self, cell: Cell) -> Plan:
        plan = self._search.in_place(cell, plan_cell(cell, self._runtime, self._request.command))
        # The command gets the user's own variables, and not a cell's cross compilers.
        ours = {name: value for name, value in plan.env.items() if name.startswith("MATRIX_")}
        return replace(plan, env={**os.environ, **ours})

    def _run(self, cells: Sequence[Cell]) -> None:
        pool, tasks = Pool(self._request.jobs), {}
        preparation = Preparation(pool, self._runtime, self._scratch, self._progress)
        for cell in cells:
            plan = self._plan(cell)
            prepared = preparation.prepare(cell, plan, self._no_inputs)
            life = RecordLife(self._store, cell, Fingerprint(keys="", inputs=""))
            run = CellRun(cell, (), life, preparation, threading.Event())
            tasks[cell] = pool.add(partial(run.run, plan, prepared), (prepared.plan, prepared.workspace))
        pool.run(on_interrupt=self._runtime.abort)
        for cell, task in tasks.items():
            value, record = cell.axes[self._axis.name], task.result()
            self._cells[value], self._records[value] = cell, record
            self._seen[value] = self._in_full(record)

    def _mutate(self) -> list[str]:
        """Add the mutants to the records, and return why some have no result."""
        from orchestrator.running.mutants import Bench, Mutation

        run = shlex.join(self._request.command)
        copies = InCopies(Path.cwd(), self._scratch)
        bench = Bench(
            runtime=copies,
            # A mutant's plan has arguments of its own.
            plan_of=lambda cell: replace(self._plan(cell), run=run, args=()),
            inputs_of=lambda cell: self._no_inputs,
            is_fresh=lambda record, cell: True,
            signature=copies.signature,
        )
        options = Options(results=self._store.folder, jobs=self._request.jobs, mutate=True)
        mutation = Mutation(bench, options, self._progress)
        mutation.perform([self._cells[value] for value in self._search.in_order(self._seen)])
        for value, record in self._records.items():
            self._records[value] = self._store.read(record.slug) or record
        return mutation.faults

    def _reworded(self, record: Record) -> Record:
        reason, log = self._search.reworded(record.reason), self._search.own_output(record.log_tail)
        return replace(record, reason=reason, log_tail=log)

    def _in_full(self, record: Record) -> Evidence | None:
        for evidence in record.evidence:
            if evidence.coverage:
                folder = self._store.cell_folder(record.slug)
                return replace(evidence, coverage=details.load(evidence.coverage, folder))
        return None

    def _table(self, order: Sequence[str]) -> Table:
        tables = Tables()
        # The first record to have a unit describes it, and that of the first round says most.
        for value, record in self._records.items():
            standing = Standing(
                id=record.id,
                slug=record.slug,
                suite=record.suite,
                axes=record.axes,
                state=State(record.verdict),
                record=record,
                ranks=(0, order.index(value)),
                record_folder=self._store.cell_folder(record.slug),
            )
            tables.add(standing)
        return next(iter(tables), Table(suite=_SUITE, axis=self._axis.name))

    def _matrix_to_keep(self, trial: Trial) -> str:
        """Return a matrix with the chips that the binaries call for, and one of each row that has none."""
        wanted = set(self._search.worth_keeping(self._seen))
        for group in alike(trial):
            if wanted.isdisjoint(group):
                wanted.add(group[0])
        values = [value for value in trial.records if value in wanted]
        keys: dict[str, object] = {
            "run": shlex.join(self._request.command),
            **self._search.keys_to_keep(self._request.keys, self._seen),
        }
        axis, suite = self._axis, [self._cells[value] for value in values]
        unsettled = list(values)
        for value in values:
            if (evidence := self._seen[value]) and trial.records[value].verdict is Verdict.PASSED:
                learned = axis.learn(self._cells[value], self._search.completed(evidence, self._seen), suite)
                if learned.witnesses or learned.needs_none:
                    keys[f'when."{axis.name}={value}".witness'] = list(map(str, learned.witnesses))
                    for key, globs in learned.keys.items():
                        keys.setdefault(key, globs)
                    unsettled.remove(value)
        text = _toml(axis.name, values, keys)
        if unsettled:
            text += f"\n# No witness yet for {listed(unsettled)}: run, and then `proofmatrix learn`."
        return text


def _toml(axis: str, values: Sequence[str], keys: Mapping[str, object]) -> str:
    # These JSON values are TOML too, except that JSON leaves the character DEL as it is.
    lines = ["[axes]", f"{axis} = {json.dumps(values)}", "", f"[suite.{_SUITE}]", f'over = ["{axis}"]']
    for key, value in keys.items():
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(lines).replace("\x7f", "\\u007f")
