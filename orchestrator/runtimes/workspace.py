"""A workspace at rest: one tar file, of which each sandbox gets a copy."""

from __future__ import annotations

import copy
import posixpath
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from orchestrator.errors import UsageError
from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE

HOME = f"{WORKSPACE}/.home"


class Workspace:
    root = ""

    def __init__(self, path: Path, build_log: Path | None = None, build_key: str | None = None) -> None:
        self.path = path
        self.build_log = build_log
        self.build_key = build_key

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

    def get(self, path: str) -> Iterator[Member]:
        for name, info in self.headers.items():
            if f"{name}/".startswith(f"{path}/"):
                yield info, self._content(info)

    def synced(self, inputs: Workspace) -> Iterator[Member]:
        """This workspace, with what was built in it, brought up to date with `inputs` by content."""
        changed = {name for name in inputs.headers if not self._holds_the_same(inputs, name)}
        now = self._time_after_all_files()
        for name, info in self.headers.items():
            if name not in changed and not (info.islnk() and info.linkname in changed):
                yield info, self._content(info)
        for name, info in inputs.headers.items():
            if name in changed:
                stamped = copy.copy(info)
                stamped.mtime = now
                yield stamped, inputs._content(info)

    def has_room_for(self, inputs: Workspace) -> bool:
        """False where a file has become a folder, or the reverse."""
        return all(
            self.headers.get(name, info).isdir() == info.isdir() for name, info in inputs.headers.items()
        )

    def links_that_leave(self) -> list[str]:
        """Relative links to places outside, which work in a checkout and dangle in a copy of it."""
        links = (info for info in self.headers.values() if info.issym() and not info.linkname.startswith("/"))
        return [
            info.name.removeprefix(f"{WORKSPACE}/")
            for info in links
            if posixpath.normpath(f"{info.name}/../{info.linkname}").partition("/")[0] != WORKSPACE
        ]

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
