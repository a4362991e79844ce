"""`build`, run once for equal builds, in a workspace that is kept for the next time."""

from __future__ import annotations

import itertools
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model import Build
from orchestrator.runtimes import script
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE, Job, Runtime
from orchestrator.runtimes.log import logging_to
from orchestrator.runtimes.workspace import Workspace
from orchestrator.support.cache import cache_folder, content_key, only_maker
from orchestrator.support.progress import Listener, Progress


class BuildFailed(Exception):
    """The user's `build` failed. `status` is None where it timed out."""

    def __init__(self, status: int | None, log: Path) -> None:
        super().__init__(status, log)
        self.status = status
        self.log = log


@dataclass(frozen=True, kw_only=True)
class Sources:
    workspace: Workspace
    #: Stays the same while the files are edited: the project and its `inputs` globs.
    identity: str
    #: Changes with any edit.
    digest: str


class Builder:
    def __init__(
        self, runtime: Runtime, build: Build, image: str, passed_env: Mapping[str, str], sources: Sources
    ) -> None:
        self._runtime, self._build, self._passed_env, self._sources = runtime, build, passed_env, sources
        env = {**passed_env, **build.env}
        # With no image, PATH is all that we know of the compilers.
        toolchain = image or runtime.environ.get("PATH")
        self.key = content_key("build", sources.identity, toolchain, build.command, env)
        folder = cache_folder("builds") / self.key
        self._job = Job(image=image, env=env, network=True, lasting_root=folder / "root")
        self._kept = Workspace(folder / "workspace.tar")
        self._manifest = folder / "inputs.json"
        self._log = folder / "build.txt"

    def workspace(self, scratch: Path, title: str, progress: Progress) -> Workspace:
        """The built workspace, in `scratch`, where another run's rebuild cannot change it."""
        with only_maker(self.key, f"building {title}", progress):
            # Its time tells `pruning` that it is still in use.
            cache_folder("builds", self.key).touch()
            log = scratch / self._log.name
            digest, earlier_inputs = self._last_build()
            if digest == self._sources.digest:
                shutil.copyfile(self._log, log)
            else:
                with progress.doing(f"building {title}") as listener:
                    self._rebuild(earlier_inputs, log, listener)
                self._vouch_for_kept(log)
            ours = scratch / self._kept.path.name
            try:
                ours.hardlink_to(self._kept.path)
            except OSError:
                shutil.copyfile(self._kept.path, ours)
        return Workspace(ours, log, self.key)

    def _last_build(self) -> tuple[str | None, list[str]]:
        try:
            manifest = json.loads(self._manifest.read_bytes())
        except (FileNotFoundError, ValueError):
            return None, []
        return (manifest["digest"], manifest["inputs"]) if self._kept.path.exists() else (None, [])

    def _rebuild(self, earlier_inputs: list[str], log: Path, listener: Listener) -> None:
        inputs = self._sources.workspace
        # Once a source is gone, make takes what was built from it for up to date. A clean build tells.
        none_gone = bool(earlier_inputs) and inputs.headers.keys() >= set(earlier_inputs)
        incremental = none_gone and self._kept.has_room_for(inputs)
        with logging_to(log, listener, self._passed_env) as output:
            status = self._attempt(self._kept.synced(inputs) if incremental else inputs.members(), output)
            if status and incremental:
                # `mkdir build`, say, fails only because we kept the last build: that is not the user's fault.
                output(b"\n[proofmatrix: the build failed over its earlier output; trying it clean]\n")
                status = self._attempt(inputs.members(), output)
        if status != 0:
            raise BuildFailed(status, log)

    def _attempt(self, workspace: Iterable[Member], output: Listener) -> int | None:
        with self._runtime.sandbox(self._job) as sandbox:
            control = script.control_files(
                [script.shell_command(self._build.command)], sandbox.root, network=True
            )
            sandbox.put(itertools.chain(control, workspace))
            status = sandbox.run(output, self._build.timeout)
            if status == 0:
                self._keep(sandbox.get(WORKSPACE))
        return status

    def _keep(self, members: Iterable[Member]) -> None:
        new = Workspace.save(members, self._kept.path.with_suffix(".new"))
        # In this order, a run that dies in between leaves no manifest beside another build's files.
        self._manifest.unlink(missing_ok=True)
        new.path.replace(self._kept.path)

    def _vouch_for_kept(self, log: Path) -> None:
        shutil.copyfile(log, self._log)
        inputs = list(self._sources.workspace.headers)
        self._manifest.write_text(json.dumps({"digest": self._sources.digest, "inputs": inputs}))
