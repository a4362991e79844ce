"""Execute a cell's accepted models, and give each its test case.

The only part of a target that the reference model uses is its level. The cells of one process therefore share
its results, and a model that fits many targets runs only once for each level.
"""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.axes.tosa import hints, seeds
from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.matching import Result, match
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.programs import NotExecutable, Program
from orchestrator.axes.tosa.reference import Attempt, Ending, ReferenceModel, Run
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.tensors import Array
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.vectors import Vectors, WrongVectors
from orchestrator.errors import split_hint
from orchestrator.model import Ask, Case, CaseStatus, Cell, Outcome

# Seeded inputs are made in our own process, where the cell's `memory` limit does not apply.
_MOST_SEEDED_BYTES = 64 << 20


@dataclass
class _Shared:
    """The runs of one model on one set of inputs. Only the cell that holds the lock runs it."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    runs: list[Run] = field(default_factory=list)


_SHARED: dict[tuple[Toolchain, str, bool], dict[bytes, _Shared]] = {}


@dataclass(frozen=True)
class _Job:
    program: Program
    #: The user's inputs, or None for seeded ones.
    inputs: Sequence[Array] | None

    @property
    def attempts(self) -> list[Attempt]:
        if self.inputs is not None:
            return [Attempt("your inputs", self.inputs.__getitem__)]
        return [
            Attempt(kind.name, partial(self._seeded, kind)) for kind in seeds.kinds_for(self.program.inputs)
        ]

    @property
    def digest(self) -> bytes:
        digest = hashlib.sha256(self.program.model.digest)
        for array in self.inputs or ():
            digest.update(array.tobytes())
        return digest.digest()

    def _seeded(self, kind: seeds.Kind, number: int) -> Array:
        return kind.make(self.program.inputs[number], number)


def reference_for(cell: Cell, target: Target, toolchain: Toolchain, ask: Ask) -> ReferenceModel:
    return ReferenceModel(
        toolchain=toolchain,
        ask=ask,
        level="NONE" if target.no_level else "EIGHTK",
        wants_outputs="vectors" in cell.settings.options,
    )


def execute(
    cell: Cell, reference: ReferenceModel, accepted: Mapping[Model, Answer], outcome: Outcome
) -> dict[Model, Case]:
    vectors = Vectors(cell, outcome, accepted) if "vectors" in cell.settings.options else None
    cases, jobs = {}, []
    for model, answer in accepted.items():
        try:
            jobs.append(_job(Program.of(model, answer), vectors))
        except NotExecutable as error:
            cases[model] = _not_executed(model, str(error))
        except WrongVectors as error:
            cases[model] = Case(name=model.name, status=CaseStatus.FAILED, message=str(error))
    results = []
    for job, runs in zip(jobs, _run_once(reference, jobs), strict=True):
        case = cases[job.program.model] = _case(job, runs)
        if case.status is CaseStatus.PASSED:
            attempt, is_seeded = job.attempts[len(runs) - 1], job.inputs is None
            results.append(Result(job.program, attempt, runs[-1].outputs, case, is_seeded=is_seeded))
    if vectors:
        cases |= match(results, vectors, cell.settings.options.get("tolerance"), reference)
    return cases


def seeded_files(
    reference: ReferenceModel, accepted: Mapping[Model, Answer], vectors: Vectors
) -> dict[str, bytes]:
    """Return input files for the models. One that cannot have any gets its verdict after `run`."""
    jobs = []
    for model, answer in accepted.items():
        with suppress(NotExecutable):
            jobs.append(_job(Program.of(model, answer), None))
    files: dict[str, bytes] = {}
    for result in defined_results(reference, {job.program: job.attempts for job in jobs}):
        files |= vectors.input_files(result.program, result.inputs)
    return files


def defined_results(reference: ReferenceModel, work: Mapping[Program, Sequence[Attempt]]) -> list[Result]:
    """Return the result of each program on the first of its sets of inputs that gives one."""
    results = []
    for program, runs in _run(reference, work).items():
        if runs[-1].ending is Ending.RAN:
            case = Case(name=program.model.name, status=CaseStatus.PASSED)
            attempt = work[program][len(runs) - 1]
            results.append(Result(program, attempt, runs[-1].outputs, case, is_seeded=False))
    return results


def _not_executed(model: Model, why: str) -> Case:
    cause, hint = split_hint(why)
    message = f"the model was not executed: {cause}\nhint: {hint or hints.NOT_EXECUTABLE}"
    return Case(name=model.name, status=CaseStatus.NOT_RUN, message=message)


def _job(program: Program, vectors: Vectors | None) -> _Job:
    inputs = vectors.inputs(program) if vectors else None
    if inputs is None and sum(tensor.size_in_bytes for tensor in program.inputs) > _MOST_SEEDED_BYTES:
        cause = f"its inputs take more than {_MOST_SEEDED_BYTES >> 20} MiB, which is too much to generate"
        raise NotExecutable(f"{cause}\nhint: give the model your own inputs with `vectors`")
    return _Job(program, inputs)


def _run_once(reference: ReferenceModel, jobs: Sequence[_Job]) -> list[list[Run]]:
    """Return each job's runs, making only those that no other cell has made or is making."""
    setting = (reference.toolchain, reference.level, reference.wants_outputs)
    # The same path may name a different tool of the user's in each cell.
    known = {} if reference.toolchain.is_the_users else _SHARED.setdefault(setting, {})
    digests = [job.digest for job in jobs]
    distinct = dict(zip(digests, jobs, strict=True))
    with ExitStack() as locks:
        # Every cell takes the locks in the same order, so none can wait for another that waits for it.
        for digest in sorted(distinct):
            locks.enter_context(known.setdefault(digest, _Shared()).lock)
        new = {digest: job for digest, job in distinct.items() if not known[digest].runs}
        made = _run(reference, {job.program: job.attempts for job in new.values()})
        found = {
            digest: made[new[digest].program] if digest in new else known[digest].runs for digest in distinct
        }
        for digest, runs in found.items():
            # A crash may come from this cell's limits, and a retry must try again.
            known[digest].runs = [] if runs[-1].ending is Ending.CRASHED else runs
    return [found[digest] for digest in digests]


def _run(reference: ReferenceModel, work: Mapping[Program, Sequence[Attempt]]) -> dict[Program, list[Run]]:
    """Run each program on its first inputs, and on the other kinds only if that has no defined result."""
    first = reference.run({program: attempts[:1] for program, attempts in work.items() if attempts})
    undefined = [program for program, runs in first.items() if runs[0].ending is Ending.UNDEFINED]
    later = reference.run({program: work[program][1:] for program in undefined if work[program][1:]})
    return {program: runs + later.get(program, []) for program, runs in first.items()}


def _case(job: _Job, runs: Sequence[Run]) -> Case:
    tried = list(zip(job.attempts, runs, strict=False))
    undefined = [
        f"on {each.name}, {_undefined(job, run)}" for each, run in tried if run.ending is Ending.UNDEFINED
    ]
    case = Case(name=job.program.model.name, status=CaseStatus.FAILED, detail="\n".join(undefined))
    attempt, last = tried[-1]
    match last.ending:
        case Ending.UNDEFINED:
            inputs = f"any of {len(runs)} kinds of seeded input" if len(runs) > 1 else attempt.name
            hint = "\nhint: if the model needs special inputs, give them with `vectors`" * (len(runs) > 1)
            return replace(
                case, message=f"the model has no defined result on {inputs}: {_undefined(job, last)}{hint}"
            )
        case Ending.UNSUPPORTED:
            return replace(_not_executed(job.program.model, last.said), detail=case.detail)
        case Ending.CRASHED:
            message = f"a tool crashed on {case.name}: {last.said}\nhint: {hints.CRASH}"
            return replace(case, status=CaseStatus.ERROR, message=message, crashed=True)
    remark = f"the model ran on {attempt.name}; {undefined[0]}" if undefined else ""
    return replace(case, status=CaseStatus.PASSED, message=remark)


def _undefined(job: _Job, run: Run) -> str:
    op = job.program.describe_op(*run.op) if run.op else "an op"
    return f"{op} fails: {run.said}"
