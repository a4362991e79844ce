"""A workspace at rest: one tar file, of which each sandbox gets a copy."""

from __future__ import annotations

import copy
import tarfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from orchestrator.errors import UsageError
from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE

HOME = f"{WORKSPACE}/.home"


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def save(cls, members: Iterable[Member], path: Path) -> Workspace:
        with path.open("wb") as stream:
            stream.writelines(archive.pack(members))
        return cls(path)

    @classmethod
    def of_inputs(cls, root: Path, files: Sequence[str], path: Path) -> Workspace:
        """A snapshot, so that what runs is what was fingerprinted, whatever is edited meanwhile."""
        return cls.save(_input_members(root, files), path)

    @cached_property
    def headers(self) -> dict[str, tarfile.TarInfo]:
        with tarfile.open(self.path, "r:") as stored:
            return {info.name: info for info in stored}

    def members(self, without: Callable[[str], bool] = lambda path: False) -> Iterator[Member]:
        """All but the files whose path in the workspace `without` accepts."""
        for name, info in self.headers.items():
            if info.isdir() or not without(name.removeprefix(f"{WORKSPACE}/")):
                yield info, self._content(info)

    def synced(self, inputs: Workspace, earlier_inputs: Collection[str]) -> Iterator[Member]:
        """This workspace, with what was built in it, brought up to date with `inputs` by content."""
        changed = {name for name in inputs.headers if not self._holds_the_same(inputs, name)}
        gone = {name for name in earlier_inputs if name not in inputs.headers}
        now = self._time_after_all_files()
        kept = self._kept(changed | {name for name in gone if not self._is_folder(name)})
        occupied = {
            str(parent) for name in kept if name not in gone for parent in PurePosixPath(name).parents
        }
        for name in kept:
            if name not in gone or name in occupied:
                yield self.headers[name], self._content(self.headers[name])
        for name, info in inputs.headers.items():
            if name in changed:
                stamped = copy.copy(info)
                stamped.mtime = now
                yield stamped, inputs._content(info)

    def _kept(self, dropped: Collection[str]) -> list[str]:
        """What is left without these names, all that is below them, and hard links to them."""
        return [
            name
            for name, info in self.headers.items()
            if not any(str(path) in dropped for path in (name, *PurePosixPath(name).parents))
            and not (info.islnk() and info.linkname in dropped)
        ]

    def _is_folder(self, name: str) -> bool:
        return name in self.headers and self.headers[name].isdir()

    def _holds_the_same(self, other: Workspace, name: str) -> bool:
        ours, theirs = self.headers.get(name), other.headers[name]
        if ours is None or (ours.type, ours.size, ours.linkname) != (
            theirs.type,
            theirs.size,
            theirs.linkname,
        ):
            return False
        if not ours.isreg():
            return True
        same_content = all(a == b for a, b in zip(self._content(ours), other._content(theirs), strict=True))
        return same_content and ours.mode & 0o100 == theirs.mode & 0o100

    def _time_after_all_files(self) -> int:
        """The engine keeps whole seconds, and make ignores a source that is only as new as its object."""
        newest = max((int(info.mtime) for info in self.headers.values()), default=0)
        time.sleep(min(1.0, max(0.0, newest + 1 - time.time())))
        return max(int(time.time()), newest + 1)

    def _content(self, info: tarfile.TarInfo) -> Iterable[bytes]:
        return archive.read_range(self.path, info.offset_data, info.size) if info.isreg() else ()


def _input_members(root: Path, files: Sequence[str]) -> Iterator[Member]:
    """With no more of the checkout than a fingerprint covers: content and run bit, but no times or owners."""
    folders = {str(parent) for name in files for parent in PurePosixPath(WORKSPACE, name).parents[:-1]}
    yield from map(archive.folder, sorted({WORKSPACE, HOME, *folders}))
    now = int(time.time())
    for name in files:
        try:
            member = archive.from_disk(root / name, f"{WORKSPACE}/{name}")
            if member:
                info, content = member
                info.mode, info.mtime = 0o755 if info.mode & 0o100 else 0o644, now
                yield info, _or_refuse(content, name)
        except OSError as error:
            raise _unreadable(name, error) from None


def _or_refuse(content: Iterable[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from content
    except OSError as error:
        raise _unreadable(name, error) from None


def _unreadable(name: str, error: OSError) -> UsageError:
    cause = f"cannot read the input {name}: {error.strerror or error}"
    return UsageError(cause, f'make it readable, or leave it out with inputs = ["!{name}"]')
