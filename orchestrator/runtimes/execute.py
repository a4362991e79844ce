"""One plan, in one sandbox."""

from __future__ import annotations

import itertools
from pathlib import Path

from orchestrator import globs
from orchestrator.errors import BrokenError
from orchestrator.model import Outcome, Plan
from orchestrator.progress import Listener
from orchestrator.runtimes import archive, script
from orchestrator.runtimes.base import WORKSPACE, Job, Runtime
from orchestrator.runtimes.collect import collect, save
from orchestrator.runtimes.log import logging_to
from orchestrator.runtimes.workspace import HOME, Workspace

LOG = "log.txt"
_PROBE_SECONDS = 300


def execute(
    runtime: Runtime, plan: Plan, image: str, workspace: Workspace, folder: Path, listener: Listener
) -> Outcome:
    """Run the plan on a copy of the workspace, and bring its log, files and evidence back into `folder`."""
    log, files, evidence = folder / LOG, folder / "files", folder / "evidence"
    job = Job(image=image, env={**plan.passed_env, **plan.env}, network=plan.network, gpu=plan.gpu)
    with runtime.sandbox(job) as sandbox:
        members = workspace.members(without=globs.matcher(plan.remove))
        sandbox.put(archive.pack(itertools.chain(script.cell_files(plan, sandbox.root), members)))
        with logging_to(log, listener) as output:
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
    )


def ask(runtime: Runtime, image: str, question: str, *, gpu: bool = False) -> str:
    """What a short script prints in this image, with an empty workspace."""
    answer = bytearray()
    with runtime.sandbox(Job(image=image, env={}, network=False, gpu=gpu)) as sandbox:
        control = script.control_files([question], sandbox.root, network=False)
        sandbox.put(archive.pack([*control, archive.folder(WORKSPACE), archive.folder(HOME)]))
        if sandbox.run(answer.extend, _PROBE_SECONDS) is None:
            raise BrokenError(
                f"a tool gave no answer in {_PROBE_SECONDS} s", "rerun when the machine is less busy"
            )
    return answer.decode(errors="replace")
