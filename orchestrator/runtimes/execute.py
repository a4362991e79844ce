"""Carry out one plan: its `run` in one sandbox, and then its inspections."""

from __future__ import annotations

import itertools
import os
import shlex
import tempfile
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Outcome, Plan, Step
from orchestrator.runtimes import archive, script, shell
from orchestrator.runtimes.base import CONTROL, WORKSPACE, Job, OutOfMemory, Runtime, Sandbox
from orchestrator.runtimes.build_path import BuildPathDisturbed
from orchestrator.runtimes.collect import Collected, collect, resolve, save
from orchestrator.runtimes.cued_lines import CuedLines
from orchestrator.runtimes.log import HEAD_BYTES, LOG, TAIL_BYTES, logging_to
from orchestrator.runtimes.workspace import HOME, Workspace
from orchestrator.support import globs
from orchestrator.support.progress import Listener

_GIVEN = f"{CONTROL}/given"
_MADE = f"{CONTROL}/made"


def execute(
    runtime: Runtime,
    plan: Plan,
    image: str,
    workspace: Workspace,
    folder: Path,
    log: Path,
    listener: Listener,
) -> Outcome:
    """Run the plan on a copy of the workspace, and bring its files and evidence back into `folder`."""
    ask = Asker(runtime, replace(_job(plan, image), network=False), plan.timeout, workspace)
    with workspace.in_place():
        given = _supplied(plan, workspace, ask)
        run = partial(_run, runtime, plan, image, workspace, listener)

        def run_again(files: Mapping[str, bytes], folder: Path) -> Outcome:
            return run({**given, **files}, folder, folder / LOG)

        outcome = _inspected(run(given, folder, log), plan, ask)
        for axis, follow_up in plan.follow_ups.items():
            found = follow_up(outcome, ask, run_again)
            outcome = replace(outcome, inspected={**outcome.inspected, axis: found})
        return outcome


def _supplied(plan: Plan, workspace: Workspace, ask: Asker) -> dict[str, bytes]:
    """Return the files that the axes add to the workspace before `run`."""
    given: dict[str, bytes] = {}
    for supply in plan.supplies:
        with tempfile.TemporaryDirectory() as name:
            files = Path(name, "files")
            links = tuple(collect(workspace, plan.collect, files).dangling)
            before = Outcome(status=0, log=Path(name, LOG), files=files, links=links, evidence=Path(name))
            given |= supply(before, ask)
    return given


def _run(
    runtime: Runtime,
    plan: Plan,
    image: str,
    workspace: Workspace,
    listener: Listener,
    given: Mapping[str, bytes],
    folder: Path,
    log: Path,
) -> Outcome:
    files, evidence = folder / "files", folder / "evidence"
    job = _job(plan, image)
    status: int | None = 0
    seen_as = f"/{WORKSPACE}"
    removed: set[str] = set()
    steps: tuple[Step, ...] = ()
    cued = CuedLines(plan.cues)

    def listen(output: bytes) -> None:
        cued.see(output)
        listener(output)

    if plan.run is None and not script.leaves_evidence(plan):
        # Nothing would run, so no sandbox is worth starting.
        links = collect(workspace, plan.collect, files).dangling
    else:
        with runtime.sandbox(job) as sandbox:
            if sandbox.root:
                seen_as = os.path.realpath(f"{sandbox.root}/{WORKSPACE}")
            removed = _fill(sandbox, plan, workspace, given)
            with logging_to(log, listen, plan.passed_env) as output:
                status = sandbox.run(output, plan.timeout)
            collected = collect(sandbox, plan.collect, files)
            if status:
                steps = _steps(sandbox, plan, files)
            if script.leaves_evidence(plan):
                save(sandbox.get(script.EVIDENCE), script.EVIDENCE, evidence)
        links = collected.dangling + _drop_old_files(collected, plan, workspace, removed, files)
    is_log_cut = cued.bytes_seen > HEAD_BYTES + TAIL_BYTES
    outcome = Outcome(
        status=status,
        steps=steps,
        log=log,
        is_log_cut=is_log_cut,
        cued_lines=cued.text() if is_log_cut else None,
        files=files,
        links=tuple(links),
        evidence=evidence,
        workspace=seen_as,
    )
    return replace(outcome, already_there=_already_there(outcome.paths(), workspace, removed))


def _steps(sandbox: Sandbox, plan: Plan, files: Path) -> tuple[Step, ...]:
    """Read the notes that the script left about each step."""
    notes = {}
    for header, content in sandbox.get(script.STEPS):
        if header.isreg():
            notes[Path(header.name).name] = (b"".join(content).strip(), int(header.mtime))
    if script.NO_PIPEFAIL in notes:
        raise UnavailableError(shell.NO_PIPEFAIL, shell.NO_PIPEFAIL_HINT)
    count = len(script.steps_of(plan))
    unclaimed = {} if plan.stop_at_failure else _times_of_reports(sandbox, plan, files)
    steps = []
    for number in range(1, count + 1):
        status, ended = notes.get(str(number), (b"", 0))
        if not status.isdigit():
            break
        reports = frozenset(path for path in unclaimed if unclaimed[path] <= ended or number == count)
        for path in reports:
            del unclaimed[path]
        reached_end = f"{number}{script.REACHED_END}" in notes
        parts = notes.get(f"{number}{script.PIPE}", (b"", 0))[0].split()
        failed = len(parts) - parts.count(b"0")
        steps.append(Step(status=int(status), reached_end=reached_end, failed_parts=failed, reports=reports))
    return tuple(steps)


def _times_of_reports(sandbox: Sandbox, plan: Plan, files: Path) -> dict[str, int]:
    """Return the second in which each report was last written. With one step, that does not matter."""
    is_report, times = globs.matcher(plan.remove), {}
    for file in filter(Path.is_file, files.rglob("*")):
        path = file.relative_to(files).as_posix()
        if not is_report(path):
            continue
        if not plan.steps[1:]:
            times[path] = 0
        elif real := resolve(sandbox, f"{WORKSPACE}/{path}"):
            for header, _ in sandbox.get(real):
                times[path] = int(header.mtime)
    return times


def _already_there(paths: Collection[str], workspace: Workspace, removed: Collection[str]) -> frozenset[str]:
    """Return those of the paths that led to a file of the workspace when `run` started."""
    given = workspace.headers.keys() - removed if paths else set()
    names = {path: f"{WORKSPACE}/{path}" for path in paths}
    return frozenset(
        path for path, name in names.items() if name not in removed and resolve(workspace, name) in given
    )


def _drop_old_files(
    collected: Collected, plan: Plan, workspace: Workspace, removed: Collection[str], files: Path
) -> list[str]:
    """Delete and return the files that `run` had to write, but only linked to something older."""
    must_be_new = globs.matcher(plan.remove)
    old = [
        path
        for path, real in collected.linked.items()
        if must_be_new(path) and real.name not in removed and workspace.holds_unchanged(real)
    ]
    for path in old:
        (files / path).unlink()
    return old


def _inspected(outcome: Outcome, plan: Plan, ask: Asker) -> Outcome:
    """Add what the inspections find. Their tools are ours, so a limit that stops one is no test failure."""
    try:
        found = {axis: inspect(outcome, ask) for axis, inspect in plan.inspections.items()}
    except OutOfMemory:
        if not plan.memory or not ask.runtime.in_container:
            raise
        cause = (
            f"the tools that check this cell's results ran out of memory: `memory` allows {plan.memory} MiB"
        )
        raise BrokenError(cause, "raise `memory`") from None
    return replace(outcome, inspected=found)


def open_shell(runtime: Runtime, plan: Plan, image: str, workspace: Workspace) -> int:
    """Open a shell where `run` would be. It is native, and has the launcher as `$MATRIX_LAUNCHER`."""
    run = "command -v bash >/dev/null && exec bash\nexec sh"
    env = {"TERM": runtime.environ.get("TERM", "dumb"), **plan.env}
    plan = replace(plan, run=run, steps=(), stop_at_failure=True, wrap=False, after=(), env=env)
    # The build's folder is not held, since a shell that is left open would then block every rebuild.
    with suppress(BuildPathDisturbed), workspace.in_place():
        pass
    ask = Asker(runtime, replace(_job(plan, image), network=False), plan.timeout, workspace)
    given = _supplied(plan, workspace, ask)
    with runtime.sandbox(replace(_job(plan, image), interactive=True)) as sandbox:
        _fill(sandbox, plan, workspace, given)
        return sandbox.interact()


def _job(plan: Plan, image: str) -> Job:
    env = {**plan.passed_env, **plan.env}
    return Job(image=image, env=env, network=plan.network, gpu=plan.gpu, cpus=plan.cpus, memory=plan.memory)


def _fill(sandbox: Sandbox, plan: Plan, workspace: Workspace, given: Mapping[str, bytes]) -> set[str]:
    """Give the sandbox its script and its workspace. Return the names of the files that were left out."""
    removed = workspace.files_matching(plan.remove)
    added = _members_for(given, workspace)
    kept = workspace.members(without=removed | added.keys())
    sandbox.put(itertools.chain(script.cell_files(plan, sandbox.root), kept, added.values()))
    return removed


def _members_for(files: Mapping[str, bytes], workspace: Workspace) -> dict[str, archive.Member]:
    """Return the files by their real names, after the folders that the workspace lacks for them."""
    members = {}
    for path, content in files.items():
        folder, _, name = f"{WORKSPACE}/{path}".rpartition("/")
        # Nothing is written through a link that leads out of the workspace.
        if real := resolve(workspace, folder):
            file = PurePosixPath(real, name)
            for parent in map(str, reversed(file.parents[:-1])):
                if parent not in workspace.headers:
                    members[parent] = archive.folder(parent)
            members[str(file)] = archive.file(str(file), content)
    return members


@dataclass
class Asker:
    """An `Ask` that gives each question a new sandbox. All its questions share one allowance of time."""

    runtime: Runtime
    job: Job
    seconds: float = 300
    workspace: Workspace | None = None
    _spent: float = field(default=0.0, init=False)

    def __call__(
        self,
        question: str,
        files: Mapping[str, bytes],
        *,
        in_workspace: bool = False,
        fetch: Path | None = None,
    ) -> str:
        empty = map(archive.folder, (WORKSPACE, HOME))
        workspace = self.workspace.members() if self.workspace and in_workspace else empty
        given = (archive.file(f"{_GIVEN}/{name}", files[name]) for name in files)
        with self.runtime.sandbox(self.job) as sandbox:
            root = shlex.quote(sandbox.root)
            lines = [f"given={root}/{_GIVEN} made={root}/{_MADE}", question]
            control = script.control_files(lines, sandbox.root, network=False)
            sandbox.put(itertools.chain(control, map(archive.folder, (_GIVEN, _MADE)), given, workspace))
            answer = self._run(sandbox)
            if fetch:
                save(sandbox.get(_MADE), _MADE, fetch)
        return answer

    def _run(self, sandbox: Sandbox) -> str:
        answer, started = bytearray(), time.monotonic()
        timed_out = (
            self._spent >= self.seconds or sandbox.run(answer.extend, self.seconds - self._spent) is None
        )
        self._spent += time.monotonic() - started
        if timed_out:
            cause = f"a tool gave no answer in {self.seconds:g} s"
            raise BrokenError(cause, "raise `timeout`, or rerun when the machine is less busy")
        return answer.decode(errors="replace")
