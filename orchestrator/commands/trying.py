"""Run a command on several chips in the current folder, as the cells of a matrix that is never written."""

from __future__ import annotations

import json
import os
import shlex
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import Learns
from orchestrator.axes.tier.trying import ChipSearch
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
from orchestrator.support.cache import cache_root
from orchestrator.support.progress import Progress
from orchestrator.support.text import listed
from orchestrator.terminal.trying import Trial, alike

_SUITE = "tests"


@dataclass(frozen=True, kw_only=True)
class Request:
    command: Sequence[str]
    code: Sequence[str]
    checks: Sequence[str]
    jobs: int
    mutate: bool


def try_command(request: Request, search: ChipSearch, progress: Progress) -> Trial:
    runtime = HostRuntime(in_place=Path.cwd())
    with faults_of_the_machine("the run"), signals_as_interrupt():
        leases.sweep()
        with leases.lease(runtime) as scratch:
            return _Trying(request, search, runtime, scratch, progress).all()


class _Trying:
    def __init__(
        self, request: Request, search: ChipSearch, runtime: HostRuntime, scratch: Path, progress: Progress
    ) -> None:
        self._request, self._search, self._runtime = request, search, runtime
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
        records = {value: self._records[value] for value in self._search.in_order(self._seen)}
        trial = Trial(records=records, table=self._table(records), matrix="", mutant_faults=faults)
        return replace(trial, matrix=self._matrix_to_keep(trial)) if any(self._seen.values()) else trial

    def _cells_for(self, values: Sequence[str]) -> Sequence[Cell]:
        # The table shows what ran on each chip, so no witness is asked for.
        keys = {"run": '"$@"', "witness": [], "checks": ["*", *self._request.checks]}
        if self._request.code:
            keys["code"] = self._request.code
        try:
            return load_matrix(Path("matrix.toml"), _toml(self._search.axis, values, keys)).cells
        except UsageError as error:
            # The keys are named as the options are.
            raise UsageError(f"--{error.cause.rpartition(f'suite.{_SUITE}.')[2]}", error.hint) from None

    def _plan(self, cell: Cell) -> Plan:
        plan = self._search.in_place(cell, plan_cell(cell, self._runtime, self._request.command))
        # The command gets the user's own variables, and not a cell's cross compilers.
        ours = {name: value for name, value in plan.env.items() if name.startswith("MATRIX_")}
        return replace(plan, env={**os.environ, **ours})

    def _run(self, cells: Sequence[Cell]) -> None:
        pool, tasks = Pool(self._request.jobs), {}
        preparation = Preparation(pool, self._runtime, self._scratch, self._progress)
        nothing = _as_inputs(())
        for cell in cells:
            plan = self._plan(cell)
            prepared = preparation.prepare(cell, plan, nothing)
            life = RecordLife(self._store, cell, Fingerprint(keys="", inputs=""))
            run = CellRun(cell, (), life, preparation, threading.Event())
            tasks[cell] = pool.add(partial(run.run, plan, prepared), (prepared.plan, prepared.workspace))
        pool.run(on_interrupt=self._runtime.abort)
        for cell, task in tasks.items():
            value, record = cell.axes[self._search.axis], task.result()
            self._cells[value], self._records[value] = cell, record
            self._seen[value] = self._in_full(record)

    def _mutate(self) -> list[str]:
        """Add the mutants to the records, and return why some have no result.

        A sabotaged program may write anything, so each mutant gets a copy of the folder.
        """
        from orchestrator.running.mutants import Bench, Mutation

        run = shlex.join(self._request.command)
        everything = cache(lambda: _as_inputs(list(_files_below(Path.cwd()))))
        bench = Bench(
            runtime=HostRuntime(),
            # A mutant's plan has arguments of its own.
            plan_of=lambda cell: replace(self._plan(cell), run=run, args=()),
            inputs_of=lambda cell: everything(),
            is_fresh=lambda record, cell: True,
            needs_control=True,
        )
        options = Options(results=self._store.folder, jobs=self._request.jobs, mutate=True)
        mutation = Mutation(bench, options, self._progress)
        mutation.perform([self._cells[value] for value in self._search.in_order(self._seen)])
        for value, record in self._records.items():
            self._records[value] = self._store.read(record.slug) or record
        return mutation.faults

    def _in_full(self, record: Record) -> Evidence | None:
        for evidence in record.evidence:
            if evidence.coverage:
                folder = self._store.cell_folder(record.slug)
                return replace(evidence, coverage=details.load(evidence.coverage, folder))
        return None

    def _table(self, records: Mapping[str, Record]) -> Table:
        tables = Tables()
        for record in records.values():
            standing = Standing(
                id=record.id,
                slug=record.slug,
                suite=record.suite,
                axes=record.axes,
                state=State(record.verdict),
                record=record,
                record_folder=self._store.cell_folder(record.slug),
            )
            tables.add(standing)
        return next(iter(tables), Table(suite=_SUITE, axis=self._search.axis))

    def _matrix_to_keep(self, trial: Trial) -> str:
        """Return a matrix with the chips that the binaries call for, and one of each row that has none."""
        wanted = set(self._search.worth_keeping(self._seen))
        for group in alike(trial):
            if wanted.isdisjoint(group):
                wanted.add(group[0])
        values = [value for value in trial.records if value in wanted]
        keys: dict[str, object] = {
            "run": shlex.join(self._request.command),
            "checks": ["*", *self._request.checks],
            **self._search.keys_to_keep(self._request.code, self._seen),
        }
        axis, suite = BUILT_IN[self._search.axis], [self._cells[value] for value in values]
        assert isinstance(axis, Learns)
        unsettled = list(values)
        for value in values:
            if (evidence := self._seen[value]) and trial.records[value].verdict is Verdict.PASSED:
                learned = axis.learn(self._cells[value], evidence, suite)
                if learned.witnesses or learned.needs_none:
                    keys[f'when."{axis.name}={value}".witness'] = list(map(str, learned.witnesses))
                    for key, globs in learned.keys.items():
                        keys.setdefault(key, globs)
                    unsettled.remove(value)
        text = _toml(axis.name, values, keys)
        if unsettled:
            text += f"\n# No witness yet for {listed(unsettled)}: run, and then `proofmatrix learn`."
        return text


def _as_inputs(files: Sequence[str]) -> Inputs:
    """Return inputs with no digests, since no record of theirs is kept."""
    identities = dict.fromkeys(files, "")
    return Inputs(
        root=Path.cwd(),
        files=tuple(sorted(files)),
        digest="",
        ignored_digest=None,
        unmatched=(),
        identities=identities,
    )


def _files_below(folder: Path) -> Iterator[str]:
    for path in folder.iterdir():
        if path.is_symlink() or path.is_file():
            yield path.relative_to(Path.cwd()).as_posix()
        elif path.is_dir() and path.name != ".git" and path != cache_root():
            yield from _files_below(path)


def _toml(axis: str, values: Sequence[str], keys: Mapping[str, object]) -> str:
    # These JSON values are TOML too.
    lines = ["[axes]", f"{axis} = {json.dumps(values)}", "", f"[suite.{_SUITE}]", f'over = ["{axis}"]']
    for key, value in keys.items():
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(lines)
