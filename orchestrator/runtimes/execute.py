"""One plan, in one sandbox."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.errors import BrokenError
from orchestrator.model import Outcome, Plan
from orchestrator.runtimes import archive, script
from orchestrator.runtimes.base import CONTROL, WORKSPACE, Job, Runtime, Sandbox
from orchestrator.runtimes.collect import collect, save
from orchestrator.runtimes.log import LOG, logging_to
from orchestrator.runtimes.workspace import HOME, Workspace
from orchestrator.support import globs
from orchestrator.support.progress import Listener

_GIVEN = f"{CONTROL}/given"


def execute(
    runtime: Runtime, plan: Plan, image: str, workspace: Workspace, folder: Path, listener: Listener
) -> Outcome:
    """Run the plan on a copy of the workspace, and bring its log, files and evidence back into `folder`."""
    log, files, evidence = folder / LOG, folder / "files", folder / "evidence"
    job = _job(plan, image)
    status: int | None = 0
    if plan.run is None and not script.leaves_evidence(plan):
        # Nothing would run, so no sandbox is worth starting.
        links = collect(workspace, plan.collect, files)
    else:
        with runtime.sandbox(job) as sandbox:
            _fill(sandbox, plan, workspace)
            with logging_to(log, listener, plan.passed_env) as output:
                status = sandbox.run(output, plan.timeout)
            links = collect(sandbox, plan.collect, files)
            if script.leaves_evidence(plan):
                save(sandbox.get(script.EVIDENCE), script.EVIDENCE, lambda path: True, evidence)
    return Outcome(
        status=None if (evidence / script.NOT_RUN).exists() else status,
        timed_out=status is None,
        log=log,
        files=files,
        links=links,
        evidence=evidence,
        ask=Asker(runtime, replace(job, network=False, cpus=None, memory=None), plan.timeout, workspace),
    )


def open_shell(runtime: Runtime, plan: Plan, image: str, workspace: Workspace) -> int:
    """A shell where `run` would be. It is native, and has the launcher as `$MATRIX_LAUNCHER`."""
    shell = "if command -v bash >/dev/null; then exec bash; else exec sh; fi"
    plan = replace(
        plan, run=shell, wrap=False, after=(), env={"TERM": runtime.environ.get("TERM", "dumb"), **plan.env}
    )
    with runtime.sandbox(replace(_job(plan, image), interactive=True)) as sandbox:
        _fill(sandbox, plan, workspace)
        return sandbox.interact()


def _job(plan: Plan, image: str) -> Job:
    env = {**plan.passed_env, **plan.env}
    return Job(image=image, env=env, network=plan.network, gpu=plan.gpu, cpus=plan.cpus, memory=plan.memory)


def _fill(sandbox: Sandbox, plan: Plan, workspace: Workspace) -> None:
    members = workspace.members(without=globs.matcher(plan.remove))
    sandbox.put(itertools.chain(script.cell_files(plan, sandbox.root), members))


@dataclass(frozen=True)
class Asker:
    """An `Ask`."""

    runtime: Runtime
    job: Job
    seconds: float = 300
    workspace: Workspace | None = None

    def __call__(self, question: str, files: Mapping[str, bytes], *, in_workspace: bool = False) -> str:
        answer = bytearray()
        empty = map(archive.folder, (WORKSPACE, HOME))
        workspace = self.workspace.members() if self.workspace and in_workspace else empty
        given = [archive.folder(_GIVEN), *(archive.file(f"{_GIVEN}/{name}", files[name]) for name in files)]
        with self.runtime.sandbox(self.job) as sandbox:
            lines = [f"given={shlex.quote(f'{sandbox.root}/{_GIVEN}')}", question]
            control = script.control_files(lines, sandbox.root, network=False)
            sandbox.put(itertools.chain(control, given, workspace))
            if sandbox.run(answer.extend, self.seconds) is None:
                cause = f"a tool gave no answer in {self.seconds:g} s"
                raise BrokenError(cause, "raise `timeout`, or rerun when the machine is less busy")
        return answer.decode(errors="replace")
