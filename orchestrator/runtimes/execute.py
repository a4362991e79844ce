"""One plan, in one sandbox."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from orchestrator import globs
from orchestrator.model import Outcome, Plan
from orchestrator.progress import Listener
from orchestrator.runtimes import archive, script
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE, Job, Runtime
from orchestrator.runtimes.log import logging_to
from orchestrator.runtimes.workspace import Workspace

LOG = "log.txt"


def execute(
    runtime: Runtime, plan: Plan, image: str, workspace: Workspace, folder: Path, listener: Listener
) -> Outcome:
    """Run the plan on a copy of the workspace, and bring its log, files and evidence back into `folder`."""
    log, files, evidence = folder / LOG, folder / "files", folder / "evidence"
    job = Job(image=image, env={**plan.passed_env, **plan.env}, network=plan.network)
    with runtime.sandbox(job) as sandbox:
        members = workspace.members(without=globs.matcher(plan.remove))
        sandbox.put(archive.pack(itertools.chain(script.cell_files(plan, sandbox.root), members)))
        with logging_to(log, listener) as output:
            status = sandbox.run(output, plan.timeout)
        wanted = _any_of(plan.collect)
        links = []
        for path in _places_to_look(plan.collect):
            links += _save(sandbox.get(str(PurePosixPath(WORKSPACE, path))), WORKSPACE, wanted, files)
        if script.leaves_evidence(plan):
            _save(sandbox.get(script.EVIDENCE), script.EVIDENCE, lambda path: True, evidence)
    return Outcome(
        status=None if (evidence / script.NOT_RUN).exists() else status,
        timed_out=status is None,
        log=log,
        files=files,
        links=tuple(links),
        evidence=evidence,
    )


def _any_of(groups: Sequence[Sequence[str]]) -> Callable[[str], bool]:
    matchers = [globs.matcher(group) for group in groups]
    return lambda path: any(matches(path) for matches in matchers)


def _places_to_look(groups: Sequence[Sequence[str]]) -> list[PurePosixPath]:
    """The fewest paths that hold all that the globs can match: a built workspace may be gigabytes."""
    paths = {
        PurePosixPath(globs.literal_prefix(g)) for group in groups for g in group if not g.startswith("!")
    }
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _save(members: Iterable[Member], below: str, wanted: Callable[[str], bool], folder: Path) -> list[str]:
    """Write regular files only, so that nothing can lead outside `folder`. Returns the links."""
    saved: dict[str, Path] = {}
    links = []
    for info, content in members:
        path = PurePosixPath(info.name)
        if ".." in path.parts or PurePosixPath(below) not in path.parents:
            continue
        relative = path.relative_to(below)
        if not (info.isreg() or info.islnk() or info.issym()) or not wanted(str(relative)):
            continue
        if info.issym() or (info.islnk() and info.linkname not in saved):
            links.append(str(relative))
            continue
        target = saved[info.name] = folder / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        if info.islnk():
            shutil.copyfile(saved[info.linkname], target)
        else:
            with target.open("wb") as stream:
                stream.writelines(content)
        target.chmod(0o755 if info.mode & 0o100 else 0o644)
    return links
