"""Store a workspace as one tar file, of which each sandbox gets a copy."""

from __future__ import annotations

import copy
import posixpath
import tarfile
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE
from orchestrator.runtimes.build_path import BuildPath
from orchestrator.runtimes.collect import places_to_look
from orchestrator.support import globs
from orchestrator.support.files import replacing

HOME = f"{WORKSPACE}/.home"


class Workspace:
    root = ""

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def save(members: Iterable[Member], path: Path) -> Workspace:
        with replacing(path) as stream:
            stream.writelines(archive.pack(members))
        return Workspace(path)

    @classmethod
    def of_inputs(cls, root: Path, files: Sequence[str], path: Path) -> Workspace:
        """Take a snapshot, so that what runs is what was fingerprinted, whatever is edited meanwhile."""
        snapshot = cls(path)
        snapshot.headers = {}
        with replacing(path) as stream:
            stream.writelines(archive.pack_new(_input_members(root, files), snapshot.headers))
        return snapshot

    @cached_property
    def headers(self) -> dict[str, tarfile.TarInfo]:
        with tarfile.open(self.path, "r:") as stored:
            return {info.name: info for info in stored}

    def members(self, without: Collection[str] = ()) -> Iterator[Member]:
        """Yield all but the named members. A hard link to one of those becomes a file of its own."""
        for name, info in self.headers.items():
            if name not in without:
                yield self._as_file(info) if info.islnk() and info.linkname in without else self._member(info)

    def files_matching(self, patterns: Sequence[str]) -> set[str]:
        """Return the names of the files that the globs reach, through linked folders too."""
        matches, found = globs.matcher(patterns), set()
        for place, real in places_to_look(self, patterns).items():
            # A link to a file is removed as a link, and its target may well be a source.
            is_folder = real in self.headers and self.headers[real].isdir()
            if real and (is_folder or not self.read_link(f"{WORKSPACE}/{place}")):
                below = (info.name for info, _ in self.get(real) if not info.isdir())
                found |= {name for name in below if matches(f"{place}{name[len(real) :]}".lstrip("/"))}
            elif matches(place):
                found.add(f"{WORKSPACE}/{place}")
        return found

    def read_link(self, path: str) -> str | None:
        info = self.headers.get(path)
        return info.linkname if info and info.issym() else None

    def holds_unchanged(self, info: tarfile.TarInfo) -> bool:
        """Return whether a sandbox's file is still the one that it was given, as far as its header tells."""
        given = self._as_file(self.headers[info.name])[0] if info.name in self.headers else None
        return given is not None and given.size == info.size and abs(given.mtime - info.mtime) < 1e-3

    def in_folders(self, folders: Sequence[str]) -> Iterator[Member]:
        """Yield these folders of the workspace with all that they hold, and the folders that lead to them."""
        kept = tuple(f"{WORKSPACE}/{folder}/" for folder in folders)
        for name, info in self.headers.items():
            if f"{name}/".startswith(kept) or any(folder.startswith(f"{name}/") for folder in kept):
                yield self._as_file(info)

    def with_folders_of(self, other: Workspace) -> Iterator[Member]:
        """Yield this workspace, and then those members of `other` that do not conflict with it."""
        yield from self.members()
        folders = {name for name, info in self.headers.items() if info.isdir()}
        for info, content in other.members(without=self.headers):
            if posixpath.dirname(info.name) in folders:
                folders.update([info.name] if info.isdir() else [])
                yield info, content

    def in_place(self) -> AbstractContextManager[None]:
        """Make the paths that a build stored in this workspace lead to this workspace's own files."""
        return nullcontext()

    def get(self, path: str) -> Iterator[Member]:
        for name, info in self.headers.items():
            if f"{name}/".startswith(f"{path}/"):
                yield info, self._content(info)

    def synced(self, inputs: Workspace) -> Iterator[Member]:
        """Yield this workspace, with what was built in it, brought up to date with `inputs` by content."""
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
        """Return whether `inputs` can be synced in.

        They cannot if a file has become a folder, or the reverse.
        """
        return all(
            self.headers.get(name, info).isdir() == info.isdir() for name, info in inputs.headers.items()
        )

    def links_that_leave(self) -> list[str]:
        """Return the relative links to places outside, which work in a checkout but not in a copy."""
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
        """Return a time that is later than that of every file.

        The container engine keeps whole seconds, and make ignores a source that is only as new as its object.
        """
        newest = max((int(info.mtime) for info in self.headers.values()), default=0)
        time.sleep(min(1.0, max(0.0, newest + 1 - time.time())))
        return max(int(time.time()), newest + 1)

    def _member(self, info: tarfile.TarInfo) -> Member:
        return info, self._content(info)

    def _as_file(self, info: tarfile.TarInfo) -> Member:
        if not info.islnk():
            return self._member(info)
        renamed = copy.copy(self.headers[info.linkname])
        renamed.name, renamed.pax_headers = info.name, {}
        return renamed, self._content(self.headers[info.linkname])

    def _content(self, info: tarfile.TarInfo) -> Iterable[bytes]:
        return archive.Stored(self.path, info)


class BuiltWorkspace(Workspace):
    """A workspace that holds the inputs and all that `build` made from them."""

    def __init__(
        self, path: Path, *, log: Path, key: str, id: str, is_incremental: bool, fixed_path: BuildPath | None
    ) -> None:
        super().__init__(path)
        self.log = log
        #: `key` names the kept build, which later runs bring up to date. `id` names this one state of it.
        self.key, self._id = key, id
        self.is_incremental = is_incremental
        self._fixed_path = fixed_path

    def in_place(self) -> AbstractContextManager[None]:
        return self._fixed_path.holding(self._id, self.members) if self._fixed_path else nullcontext()


def _input_members(root: Path, files: Sequence[str]) -> Iterator[Member]:
    """Yield only what a fingerprint covers of each file: its content and run bit, but no time or owner."""
    folders = {WORKSPACE, HOME}
    for name in files:
        folder = f"{WORKSPACE}/{name}"
        while (folder := folder.rpartition("/")[0]) not in folders:
            folders.add(folder)
    yield from map(archive.folder, sorted(folders))
    now = int(time.time())
    for name in files:
        try:
            member = archive.from_disk(f"{root}/{name}", f"{WORKSPACE}/{name}")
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
