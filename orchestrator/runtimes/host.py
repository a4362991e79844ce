"""Cells as plain processes, each in a folder of its own, for people already inside a container."""

from __future__ import annotations

import os
import shutil
import signal
import stat
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.model import Image, Tool
from orchestrator.progress import Listener, Progress
from orchestrator.runtimes import archive
from orchestrator.runtimes.base import SCRIPT, WORKSPACE, Job, Running, deadline
from orchestrator.runtimes.workspace import HOME

# A process that left the group, and still holds the pipe, must not hold up the cell.
_LAST_OUTPUT_SECONDS = 1.0


class HostRuntime:
    name = "host"
    in_container = False

    def __init__(self) -> None:
        self.environ: Mapping[str, str] = os.environ
        self._running = Running()

    def build_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str:
        return ""

    def build_image(self, image: Image, progress: Progress) -> str:
        return ""

    @contextmanager
    def sandbox(self, job: Job) -> Iterator[_Folder]:
        self._running.check()
        if job.lasting_root:
            # It stays afterwards, since built programs may hold its path, to find their libraries.
            _remove(job.lasting_root)
            yield _Folder(job.lasting_root, job, self._running)
            return
        root = Path(tempfile.mkdtemp(prefix="proofmatrix-"))
        try:
            yield _Folder(root, job, self._running)
        finally:
            _remove(root)

    def facts(self) -> Mapping[str, str]:
        return {}

    def abort(self) -> None:
        self._running.abort()


class _Folder:
    def __init__(self, path: Path, job: Job, running: Running) -> None:
        self.root = str(path)
        self._path, self._running = path, running
        (path / "tmp").mkdir(parents=True)
        defaults = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": f"{path}/{HOME}",
            "TMPDIR": f"{path}/tmp",
        }
        self._env = {**defaults, **job.env}

    def put(self, chunks: Iterable[bytes]) -> None:
        with archive.open_stream(chunks) as stream:
            # Our own snapshot of the user's files, whose links may point anywhere, as in the checkout.
            stream.extraction_filter = _owned_by_us
            stream.extractall(self._path, numeric_owner=True)

    def run(self, output: Listener, timeout: float) -> int | None:
        reader, writer = os.pipe()
        try:
            process = subprocess.Popen(
                ["/bin/sh", self._path / SCRIPT],
                cwd=self._path / WORKSPACE,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=writer,
                start_new_session=True,
            )
        finally:
            os.close(writer)
        pump = threading.Thread(target=_pump, args=(reader, output), daemon=True)
        pump.start()

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

        try:
            with self._running.stoppable(kill), deadline(timeout, kill) as expired:
                status = process.wait()
        finally:
            kill()
            pump.join(_LAST_OUTPUT_SECONDS)
        if expired.is_set():
            return None
        return status if status >= 0 else 128 - status

    def get(self, path: str) -> Iterator[archive.Member]:
        place = self._path / path
        if place.parent.resolve().is_relative_to(self._path.resolve()):
            yield from archive.walk(place, path)


def _owned_by_us(info: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    info.uid, info.gid = os.getuid(), os.getgid()
    return info


def _pump(descriptor: int, output: Listener) -> None:
    # ValueError: the log was closed while a stray process still wrote.
    with open(descriptor, "rb", buffering=0) as pipe, suppress(ValueError):
        while chunk := pipe.read(1 << 16):
            output(chunk)


def _remove(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if not root.exists():
        return
    # Some tools, such as Go, leave folders that cannot be written.
    for parent, folders, _ in os.walk(root):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(root, ignore_errors=True)
