"""Define what a runtime provides: images, and sandboxes that take files, run a script and return files."""

from __future__ import annotations

import shutil
import tarfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from orchestrator.errors import BrokenError
from orchestrator.model import Image, Site, Tool
from orchestrator.support.progress import Listener, Progress

#: These paths lie below a sandbox's root: the workspace, our own files, and the script that runs.
WORKSPACE = "project"
CONTROL = "proofmatrix"
SCRIPT = f"{CONTROL}/main.sh"
#: This is the user `nobody`, whom nearly every base image knows by name.
UNPRIVILEGED = 65534
_FULL_DISK_BYTES = 1 << 20


class Aborted(Exception):
    """The run is being stopped, so this work has no result."""


class OutOfMemory(Exception):
    """The kernel killed a process in a sandbox because memory ran out."""


@dataclass(frozen=True, kw_only=True)
class Job:
    image: str
    env: Mapping[str, str]
    network: bool
    gpu: bool = False
    cpus: float | None = None
    #: The unit is MiB.
    memory: int | None = None
    #: Whether the job will be run with `Sandbox.interact`.
    interactive: bool = False
    #: The host runtime runs the job in this folder, so that each run of it sees the same paths.
    lasting_root: Path | None = None


class Files(Protocol):
    @property
    def root(self) -> str:
        """Return the prefix that commands must put before `/project`."""

    def get(self, path: str) -> Iterator[tuple[tarfile.TarInfo, Iterable[bytes]]]:
        """Yield what is at and below `path`, if anything, named from the root. Links are not followed."""

    def read_link(self, path: str) -> str | None:
        """Return the target of a symbolic link, or None if `path` is anything else."""


class Sandbox(Files, Protocol):
    def put(self, members: Iterable[tuple[tarfile.TarInfo, Iterable[bytes]]]) -> None:
        """Create these files below the sandbox's root."""

    def run(self, output: Listener, timeout: float) -> int | None:
        """Run the script, and end all that it started. Return its status, or None if time ran out.

        Raises `OutOfMemory`, or `BrokenError` where the script failed on a full disk.
        """

    def interact(self) -> int:
        """Run the script with our own standard input, output and error."""


class Runtime(Site, Protocol):
    name: str
    #: This marks all that the instance starts, so that a later run can find what it left behind.
    owner: str

    def build_tool(self, tool: Tool, platform: str | None, progress: Progress) -> str: ...

    def build_image(self, image: Image, progress: Progress) -> str:
        """Return the id of the image, which is made only if it is not there."""

    def sandbox(self, job: Job) -> AbstractContextManager[Sandbox]: ...

    def facts(self) -> Mapping[str, str]:
        """Return the facts that records hold about this runtime."""

    def programs(self) -> Mapping[str, str]:
        """Return a stamp for each program that a build may use and that no image holds, by its name."""

    def abort(self) -> None:
        """End everything that is running, and start nothing more. Any thread may call this."""

    def find_image(self, image: Image) -> str | None:
        """Return the id of the image, or None if `build_image` would have to make or pull something."""

    def remove_leftovers(self, owner: str) -> int:
        """End and remove what the instance with this `owner` started. Return how many there were."""

    def clean(self, *, images: bool, dry_run: bool) -> Iterator[str]:
        """Remove what we made and no run is using, and yield the name of each thing."""

    def check(self) -> Mapping[str, str]:
        """Return the lines that `doctor` prints about the runtime.

        Raise `BrokenError` if it does not work.
        """


def refuse_full_disk(folder: Path) -> None:
    """Raise `BrokenError` if the disk is full.

    Call this after a command has failed, since such a failure says nothing about the tests.
    """
    try:
        free = shutil.disk_usage(folder).free
    except OSError:
        return
    if free < _FULL_DISK_BYTES:
        raise BrokenError(f"the disk of {folder} is full", "free some space: `proofmatrix clean` may help")


class Running:
    """The things that a runtime must stop when it is aborted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stops: set[Callable[[], None]] = set()
        self._aborted = False

    def check(self) -> None:
        if self._aborted:
            raise Aborted

    @contextmanager
    def stoppable(self, stop: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._stops.add(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.discard(stop)
            # The outcome of work that we killed must not count as the user's result.
            self.check()

    def abort(self) -> None:
        with self._lock:
            self._aborted = True
            threads = [threading.Thread(target=stop) for stop in self._stops]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


@contextmanager
def deadline(seconds: float, stop: Callable[[], None]) -> Iterator[threading.Event]:
    """Call `stop` if the block lasts longer than `seconds`. The yielded event is set if that happened."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        stop()

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()
