"""Manage the fixed folder in which the host runtime builds.

CMake and others store absolute paths, so a cell may run the programs in this folder and not those in its own
copy. While a cell runs, the folder must therefore hold that cell's build, and nothing that another cell left.

Most cells only read the folder, so the cells of one build share it. Once one of them is seen to write there,
the rest take turns, and those that may have seen each other's files run again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE
from orchestrator.support.cache import cache_folder, content_key, lock_file, only_maker
from orchestrator.support.files import remove_tree, replace_file
from orchestrator.support.locks import locked, locked_if_free
from orchestrator.support.progress import Progress


class BuildPathDisturbed(Exception):
    """The folder was written to while several cells used it, so this cell's outcome cannot be trusted."""


class BuildPath:
    def __init__(self, build_key: str) -> None:
        self._lock_key = content_key("build path", build_key)
        self.root = cache_folder("builds") / build_key / "root"
        #: This file names the build that the folder holds, and the signature that the folder then had.
        self._stamp = self.root.with_name("root.txt")
        #: This file has one byte for each cell that has shared the folder since it was last checked.
        self._visits = self.root.with_name("visits.txt")
        #: This file exists once a cell of the current build has written to the folder.
        self._take_turns = self.root.with_name("take-turns.txt")

    @contextmanager
    def building(self, title: str, progress: Progress) -> Iterator[None]:
        """Wait for the cells that use the folder, and then mark it as holding no build at all."""
        with only_maker(self._lock_key, f"testing its build of {title}", progress):
            self._stamp.unlink(missing_ok=True)
            self._take_turns.unlink(missing_ok=True)
            yield

    def unused(self) -> AbstractContextManager[bool]:
        """Keep cells out of the folder, and say whether that was possible without waiting."""
        return locked_if_free(lock_file(self._lock_key))

    def mark(self, build_id: str) -> None:
        """Note that the folder, as it is now, holds this build."""
        replace_file(self._stamp, f"{build_id} {self._signature()}")

    @contextmanager
    def holding(self, build_id: str, members: Callable[[], Iterable[Member]]) -> Iterator[None]:
        """Make the folder hold this build for as long as the block lasts.

        At its end, raise `BuildPathDisturbed` if the block may have seen what another cell wrote there.
        """
        if not self._take_turns.exists():
            with self.unused() as is_unused:
                if is_unused:
                    self._restore(build_id, members)
            with locked(lock_file(self._lock_key), shared=True):
                if self._is_intact(build_id):
                    with self._watching_for_writes(build_id):
                        yield
                    return
        with locked(lock_file(self._lock_key)):
            self._restore(build_id, members)
            yield

    @contextmanager
    def _watching_for_writes(self, build_id: str) -> Iterator[None]:
        with self._visits.open("ab") as visits:
            visits.write(b".")
        yield
        if not self._is_intact(build_id):
            self._take_turns.touch()
            if self._visits.stat().st_size > 1:
                raise BuildPathDisturbed

    def _restore(self, build_id: str, members: Callable[[], Iterable[Member]]) -> None:
        self._visits.unlink(missing_ok=True)
        if not self._is_intact(build_id):
            self._stamp.unlink(missing_ok=True)
            remove_tree(self.root)
            archive.write_out(members(), str(self.root))
            self.mark(build_id)

    def _is_intact(self, build_id: str) -> bool:
        try:
            return self._stamp.read_text(encoding="utf-8") == f"{build_id} {self._signature()}"
        except OSError:
            # There is no stamp, or a cell has just removed a file or made a folder unreadable.
            return False

    def _signature(self) -> str:
        """Return a digest that changes when a file in the folder is written, added or removed."""
        found = archive.statuses(str(self.root / WORKSPACE), WORKSPACE)
        return content_key([(name, status.st_size, status.st_ctime_ns) for _, name, status in found])
