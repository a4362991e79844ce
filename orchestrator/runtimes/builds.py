"""Run `build` once for all cells that share it, and keep the built workspace for the next run."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from orchestrator.model import Build
from orchestrator.runtimes import script
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE, Job, Runtime
from orchestrator.runtimes.build_path import BuildPath
from orchestrator.runtimes.log import BUILD_LOG, logging_to
from orchestrator.runtimes.workspace import BuiltWorkspace, Workspace
from orchestrator.support.cache import Section, cache_folder, content_key, only_maker
from orchestrator.support.files import copy_file, replace_file
from orchestrator.support.progress import Listener, Progress
from orchestrator.support.seals import seal_of

#: A rebuild that takes longer than this gets advice on how to shorten it.
_SLOW_SECONDS = 10


class BuildFailed(Exception):
    """The user's `build` command failed. `status` is None if it timed out."""

    def __init__(self, status: int | None, log: Path) -> None:
        super().__init__(status, log)
        self.status = status
        self.log = log


@dataclass(frozen=True, kw_only=True)
class Sources:
    workspace: Workspace
    #: This stays the same when files are edited, since it depends on the project and its `inputs` globs.
    identity: str
    #: This changes whenever a file is edited.
    digest: str


@dataclass(frozen=True, kw_only=True)
class _Manifest:
    """What the kept workspace was built from, and how."""

    id: str
    digest: str
    inputs: list[str]
    is_incremental: bool
    programs: dict[str, str]


class Builder:
    def __init__(
        self,
        runtime: Runtime,
        build: Build,
        image: str,
        passed_env: Mapping[str, str],
        sources: Sources,
        suite: str,
    ) -> None:
        self._runtime, self._build, self._passed_env, self._sources = runtime, build, passed_env, sources
        env = {**passed_env, **build.env}
        toolchain = image or runtime.environ.get("PATH")
        # On the host the key is part of the build's path, which compilers print into logs and records.
        variables = [build.env, seal_of(passed_env)] if passed_env else build.env
        self._key = content_key("build", sources.identity, toolchain, build.command, variables, *build.keep)
        folder = cache_folder("builds") / self._key
        self._path = BuildPath(self._key)
        self._job = Job(image=image, env=env, network=True, lasting_root=self._path.root)
        self._kept = folder / "workspace.tar"
        self._manifest = folder / "build.json"
        self._log = folder / BUILD_LOG
        # A compiler cache is worth most after the command or the image has changed, so neither is in its key.
        self._keep_key = content_key("keep", sources.identity, runtime.name, suite, build.env, build.keep)

    def workspace(
        self, scratch: Path, title: str, progress: Progress, *, clean: bool, incremental: bool
    ) -> BuiltWorkspace:
        """Return the built workspace. It lies in `scratch`, where another run's rebuild cannot change it.

        `clean` builds even if no input has changed. `incremental` lets a build start from the last output.
        """
        with only_maker(self._key, f"building {title}", progress):
            # The modification time tells `pruning` that the build is still in use.
            cache_folder("builds", self._key).touch()
            log = scratch / self._log.name
            last = None if clean else self._last_build()
            if last and last.digest == self._sources.digest and (incremental or not last.is_incremental):
                shutil.copyfile(self._log, log)
            else:
                could_be_quicker = self._kept.exists() and not (clean or incremental or self._build.keep)
                with self._path.building(title, progress), progress.doing(f"building {title}") as listener:
                    began = time.monotonic()
                    last = self._rebuild(last if incremental else None, log, listener)
                if could_be_quicker and time.monotonic() - began > _SLOW_SECONDS:
                    progress.note(
                        f"{title} was built again from nothing. To shorten that, name a compiler cache in "
                        '`keep`. `run --incremental` or [gate] builds = "any" starts from the last output.'
                    )
            ours = scratch / self._kept.name
            try:
                ours.hardlink_to(self._kept)
            except OSError:
                shutil.copyfile(self._kept, ours)
        return BuiltWorkspace(
            ours,
            log=log,
            key=self._key,
            id=last.id,
            is_incremental=last.is_incremental,
            fixed_path=None if self._runtime.in_container else self._path,
        )

    def _last_build(self) -> _Manifest | None:
        try:
            last = _Manifest(**json.loads(self._manifest.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        # A new program counts too: without an assembler, the last build may have left kernels out.
        return last if last.programs == self._runtime.programs() and self._kept.exists() else None

    def _rebuild(self, last: _Manifest | None, log: Path, listener: Listener) -> _Manifest:
        inputs, kept = self._sources.workspace, Workspace(self._kept)
        programs = dict(self._runtime.programs())
        # After a source is gone, make leaves the old output in place, and it still runs.
        is_incremental = (
            last is not None and inputs.headers.keys() >= set(last.inputs) and kept.has_room_for(inputs)
        )
        with logging_to(log, listener, self._passed_env) as output:
            status = self._attempt(kept.synced(inputs) if is_incremental else self._clean_start(), output)
            if status and is_incremental:
                # `mkdir build`, say, fails only because we kept the last build: that is not the user's fault.
                output(b"\n[proofmatrix: the incremental build failed, so a clean build follows]\n")
                status, is_incremental = self._attempt(self._clean_start(), output), False
        if status != 0:
            raise BuildFailed(status, log)
        manifest = _Manifest(
            id=os.urandom(8).hex(),
            digest=self._sources.digest,
            inputs=list(inputs.headers),
            is_incremental=is_incremental,
            programs=programs,
        )
        self._store_manifest(manifest, log)
        return manifest

    def _clean_start(self) -> Iterable[Member]:
        """Return the inputs, and what the last build left in the folders that `keep` names."""
        inputs, store = self._sources.workspace, self._keep_store()
        return (
            inputs.with_folders_of(Workspace(store))
            if self._build.keep and store.exists()
            else inputs.members()
        )

    def _attempt(self, workspace: Iterable[Member], output: Listener) -> int | None:
        with self._runtime.sandbox(self._job) as sandbox:
            command = script.shell_command(self._build.command)
            sandbox.put(
                itertools.chain(script.control_files([command], sandbox.root, network=True), workspace)
            )
            status = sandbox.run(output, self._build.timeout)
            if status == 0:
                # With this order, a run that dies in between leaves no manifest beside another build's files.
                self._manifest.unlink(missing_ok=True)
                Workspace.save(sandbox.get(WORKSPACE), self._kept)
        return status

    def _store_manifest(self, manifest: _Manifest, log: Path) -> None:
        if self._build.keep:
            left = Workspace(self._kept).in_folders(self._build.keep)
            inputs = self._sources.workspace.headers
            # An input that is deleted later must not come back from here.
            Workspace.save((m for m in left if m[0].isdir() or m[0].name not in inputs), self._keep_store())
        if not self._runtime.in_container:
            self._path.mark(manifest.id)
        copy_file(log, self._log)
        replace_file(self._manifest, json.dumps(asdict(manifest)))

    def _keep_store(self) -> Path:
        # A build that saw a secret may have left it here, and a CI's cache takes only `keep`.
        section: Section = "keep-private" if self._passed_env else "keep"
        return cache_folder(section) / f"{self._keep_key}.tar"
