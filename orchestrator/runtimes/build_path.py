"""The fixed folder in which the host runtime builds.

CMake and others store absolute paths, so a cell may run the programs in this folder and not those in its own
copy. While a cell runs, the folder must therefore hold that cell's build, and nothing that was left there.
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


class BuildPath:
    def __init__(self, build_key: str) -> None:
        self._lock_key = content_key("build path", build_key)
        self.root = cache_folder("builds") / build_key / "root"
        self._stamp = self.root.with_name("root.txt")

    @contextmanager
    def building(self, title: str, progress: Progress) -> Iterator[None]:
        """Wait for the cells that use the folder, and then mark it as holding no build at all."""
        with only_maker(self._lock_key, f"testing its build of {title}", progress):
            self._stamp.unlink(missing_ok=True)
            yield

    def unused(self) -> AbstractContextManager[bool]:
        """Keep cells out of the folder, and say whether that was possible without waiting."""
        return locked_if_free(lock_file(self._lock_key))

    def mark(self, build_id: str) -> None:
        replace_file(self._stamp, f"{build_id} {self._signature()}")

    @contextmanager
    def holding(self, build_id: str, members: Callable[[], Iterable[Member]]) -> Iterator[None]:
        """Make the folder hold this build for as long as the block lasts. Cells of one build share it."""
        with self.unused() as is_unused:
            if is_unused:
                self._restore(build_id, members)
        while True:
            with locked(lock_file(self._lock_key), shared=True):
                if self._marked().startswith(f"{build_id} "):
                    yield
                    return
            with locked(lock_file(self._lock_key)):
                self._restore(build_id, members)

    def _restore(self, build_id: str, members: Callable[[], Iterable[Member]]) -> None:
        if self._marked() != f"{build_id} {self._signature()}":
            self._stamp.unlink(missing_ok=True)
            remove_tree(self.root)
            archive.write_out(members(), str(self.root))
            self.mark(build_id)

    def _marked(self) -> str:
        try:
            return self._stamp.read_text()
        except FileNotFoundError:
            return ""

    def _signature(self) -> str:
        """Return a digest that changes when a file in the folder is written, added or removed."""
        found = archive.statuses(str(self.root / WORKSPACE), WORKSPACE)
        return content_key([(name, status.st_size, status.st_ctime_ns) for _, name, status in found])
