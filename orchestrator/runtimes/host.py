"""Run cells as plain processes, each in its own folder, for people who are already inside a container."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from orchestrator.model import Image, Tool
from orchestrator.runtimes import archive, host_tools, processes
from orchestrator.runtimes.base import SCRIPT, WORKSPACE, Job, OutOfMemory, Running, refuse_full_disk
from orchestrator.runtimes.workspace import HOME
from orchestrator.support.files import remove_tree
from orchestrator.support.progress import Listener, Progress

# This is how soon we notice that the script has ended, if a process that it left still holds its pipe.
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.01
_LAST_OUTPUT_SECONDS = 1.0
#: The shell waits for its input to close, so that `processes.put_mark` has marked it before it starts
#: anything.
_START = 'read -r _; exec </dev/null; . "$0"'


class HostRuntime:
    name = "host"
    in_container = False

    def __init__(self, *, in_place: Path | None = None) -> None:
        """With `in_place`, that folder is every sandbox's workspace, and we write nothing into it."""
        self._in_place = in_place
        self.environ: Mapping[str, str] = os.environ
        self.owner = os.urandom(8).hex()
        self._running = Running()
        self._marks = iter(processes.marks_of(self.owner))
        self._programs: dict[str, str] | None = None

    def build_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        host_tools.provide(tool, platform, progress)
        return ""

    def build_image(self, image: Image, progress: Progress) -> str:
        for tool in image.tools:
            self.build_tool(tool, image.platform, progress)
        return ""

    def find_image(self, image: Image) -> str | None:
        return None if any(map(host_tools.is_missing, image.tools)) else ""

    @contextmanager
    def sandbox(self, job: Job) -> Iterator[_Folder]:
        self._running.check()
        mark = next(self._marks)
        if job.lasting_root:
            # The folder stays afterwards, since built programs may use its path to find their libraries.
            remove_tree(job.lasting_root)
            yield _Folder(job.lasting_root, mark, job, self._running)
            return
        root = Path(tempfile.mkdtemp(prefix=f"proofmatrix-{self.owner}-"))
        try:
            yield _Folder(root, mark, job, self._running, self._in_place)
        finally:
            remove_tree(root)

    def facts(self) -> Mapping[str, str]:
        return {}

    def programs(self) -> Mapping[str, str]:
        if self._programs is None:
            self._programs = _stamps_on_path()
        return self._programs

    def check(self) -> Mapping[str, str]:
        return {"runtime": "host, so cells run without containers"}

    def abort(self) -> None:
        self._running.abort()

    def remove_leftovers(self, owner: str) -> int:
        ended = processes.kill_marked(processes.marks_of(owner))
        for root in Path(tempfile.gettempdir()).glob(f"proofmatrix-{owner}-*"):
            remove_tree(root)
        return ended

    def clean(self, *, images: bool, dry_run: bool) -> Iterator[str]:
        return iter(())


class _Folder:
    def __init__(
        self, path: Path, mark: int, job: Job, running: Running, in_place: Path | None = None
    ) -> None:
        self.root, self._in_place = str(path), in_place
        self._path, self._mark, self._running = path, mark, running
        (path / "tmp").mkdir(parents=True)
        if in_place:
            (path / WORKSPACE).symlink_to(in_place)
        defaults = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": f"{path}/{HOME}",
            "TMPDIR": f"{path}/tmp",
        }
        self._env = {**defaults, **job.env}

    def put(self, members: Iterable[archive.Member]) -> None:
        if self._in_place:
            members = (member for member in members if member[0].name.partition("/")[0] != WORKSPACE)
        archive.write_out(members, self.root)

    def run(self, output: Listener, timeout: float) -> int | None:
        oom_kills = processes.oom_kills()
        with subprocess.Popen(
            ["/bin/sh", "-c", _START, self._path / SCRIPT],
            cwd=self._path / WORKSPACE,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            assert process.stdin
            processes.put_mark(process.pid, self._mark)
            process.stdin.close()
            status = self._follow(process, output, timeout)
        if status == 128 + signal.SIGKILL and processes.oom_kills() > oom_kills:
            raise OutOfMemory
        if status != 0:
            refuse_full_disk(self._path)
        return status

    def interact(self) -> int:
        command = ["/bin/sh", str(self._path / SCRIPT)]
        return subprocess.run(command, cwd=self._path / WORKSPACE, env=self._env, check=False).returncode

    def get(self, path: str) -> Iterator[archive.Member]:
        place = self._path / path
        if Path(os.path.realpath(place.parent)).is_relative_to(self._path.resolve()):
            yield from archive.walk(place, path)

    def read_link(self, path: str) -> str | None:
        place = self._path / path
        return str(place.readlink()) if place.is_symlink() else None

    def _follow(self, process: subprocess.Popen[bytes], output: Listener, timeout: float) -> int | None:
        def kill_tree() -> None:
            # The marked processes come first, because we find the unmarked ones through their parents.
            processes.kill_marked([self._mark])
            processes.kill_group(process.pid)

        assert process.stdout
        until = time.monotonic() + timeout
        try:
            with self._running.stoppable(kill_tree):
                drained = False
                while not drained and process.poll() is None and time.monotonic() < until:
                    drained = _forward_output(process.stdout, output, min(_POLL_SECONDS, timeout))
                drained = drained or _forward_output(process.stdout, output, _GRACE_SECONDS)
                status = process.wait() if drained else process.poll()
                # This is done after a normal exit too, since a daemon may have closed its output and still be
                # running.
                kill_tree()
                if not drained:
                    _forward_output(process.stdout, output, _LAST_OUTPUT_SECONDS)
        finally:
            processes.kill_group(process.pid)
        return status if status is None or status >= 0 else 128 - status


def _stamps_on_path() -> dict[str, str]:
    """Stamp programs by size and time, which are the same on every node that has the same packages."""
    stamps = {}
    for folder in reversed(os.get_exec_path()):
        if not Path(folder).is_absolute():
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.is_file():
                        stamps[entry.name] = f"{entry.stat().st_size} {entry.stat().st_mtime_ns}"
    return stamps


def _forward_output(pipe: IO[bytes], output: Listener, seconds: float) -> bool:
    """Pass output on for at most `seconds`, and return whether it has ended."""
    until = time.monotonic() + seconds
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    while (left := until - time.monotonic()) > 0 and poller.poll(left * 1000):
        if not (chunk := os.read(pipe.fileno(), 1 << 16)):
            return True
        output(chunk)
    return False
