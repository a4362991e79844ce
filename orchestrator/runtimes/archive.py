"""Tar streams, in which all files enter and leave a sandbox."""

# Paths are plain text where each file of a workspace has one: `pathlib` would take longer than the disk.
# ruff: noqa: PTH101, PTH103, PTH123, PTH211

from __future__ import annotations

import io
import os
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from orchestrator.runtimes.base import UNPRIVILEGED

#: A header, and the bytes of a regular file.
Member = tuple[tarfile.TarInfo, Iterable[bytes]]

_CHUNK = 1 << 20


def header(
    name: str, kind: bytes, mode: int, *, size: int = 0, mtime: float | None = None
) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size = kind, mode, size
    info.mtime = int(time.time()) if mtime is None else mtime
    info.uid = info.gid = UNPRIVILEGED
    return info


def folder(name: str) -> Member:
    return header(name, tarfile.DIRTYPE, 0o755), ()


def file(name: str, content: bytes) -> Member:
    return header(name, tarfile.REGTYPE, 0o755, size=len(content)), (content,)


def from_disk(path: Path, name: str) -> Member | None:
    """A file, folder or link as it lies. None for sockets, fifos and devices."""
    status = path.lstat()
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return header(name, tarfile.DIRTYPE, mode, mtime=status.st_mtime), ()
    if stat.S_ISLNK(status.st_mode):
        info = header(name, tarfile.SYMTYPE, mode, mtime=status.st_mtime)
        info.linkname = str(path.readlink())
        return info, ()
    if stat.S_ISREG(status.st_mode):
        info = header(name, tarfile.REGTYPE, mode, size=status.st_size, mtime=status.st_mtime)
        return info, read_range(path, 0, status.st_size)
    return None


def walk(path: Path, name: str) -> Iterator[Member]:
    """`path` and all below it, links not followed."""
    if not os.path.lexists(path) or not (member := from_disk(path, name)):
        return
    yield member
    if member[0].isdir():
        for child in sorted(path.iterdir()):
            yield from walk(child, f"{name}/{child.name}")


def write_out(members: Iterable[Member], root: str) -> None:
    """The reverse of `walk`, for our own snapshots, whose links may point anywhere, as in the checkout."""
    folders = []
    for info, content in members:
        path = f"{root}/{info.name}"
        if info.isdir():
            os.makedirs(path, exist_ok=True)
            folders.append((path, info))
        elif info.issym():
            os.symlink(info.linkname, path)
        else:
            with open(path, "xb") as stream:
                stream.writelines(content)
            _stamp(path, info)
    # Last, since filling a folder changes its time, and its mode may forbid that.
    for path, info in reversed(folders):
        _stamp(path, info)


def _stamp(path: str, info: tarfile.TarInfo) -> None:
    os.utime(path, (info.mtime, info.mtime))
    os.chmod(path, info.mode)


def read_range(path: Path, start: int, size: int) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(start)
        yield from _read_exactly(stream, size)


def _read_exactly(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, _CHUNK))
        if not chunk:
            raise OSError(f"{stream.name} shrank while it was read")
        size -= len(chunk)
        yield chunk


def pack(members: Iterable[Member]) -> Iterator[bytes]:
    """The tar stream, in chunks large enough to be worth a write each."""
    pending = bytearray()
    for info, content in members:
        pending += info.tobuf(tarfile.PAX_FORMAT)
        for chunk in content:
            pending += chunk
            if len(pending) >= _CHUNK:
                yield bytes(pending)
                pending.clear()
        pending += bytes(-info.size % tarfile.BLOCKSIZE if info.isreg() else 0)
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def unpack(chunks: Iterable[bytes]) -> Iterator[Member]:
    """The members of a tar stream. Each one's content can be read only until the next is asked for."""
    with tarfile.open(fileobj=io.BufferedReader(_Chunks(chunks), _CHUNK), mode="r|") as archive:
        for info in archive:
            content = archive.extractfile(info) if info.isreg() else None
            yield info, _read_exactly(content, info.size) if content else ()


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
