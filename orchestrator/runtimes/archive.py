"""Read and write the tar streams in which all files enter and leave a sandbox."""

# We use plain strings for the paths of a workspace's files, since `pathlib` would be slower than the disk.
# ruff: noqa: PTH101, PTH103, PTH115, PTH123, PTH208, PTH211

from __future__ import annotations

import io
import os
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import IO

from orchestrator.runtimes.base import UNPRIVILEGED

#: A header, and the bytes of a regular file.
Member = tuple[tarfile.TarInfo, Iterable[bytes]]

_CHUNK = 1 << 20
#: Deeper files are left out, since with a sandbox's root in front no system call would accept their paths.
_LONGEST_NAME = 3400


@dataclass(slots=True)
class Stored:
    """The content of a member that lies in a tar file, from which `pack` can copy it with its header."""

    path: Path
    info: tarfile.TarInfo

    def __iter__(self) -> Iterator[bytes]:
        return read_range(self.path, self.info.offset_data, self.info.size) if self.info.isreg() else iter(())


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


def from_disk(path: Path | str, name: str, status: os.stat_result | None = None) -> Member | None:
    """Return the member for a file, folder or link on disk, or None for a socket, a fifo or a device."""
    status = status or os.lstat(path)
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return header(name, tarfile.DIRTYPE, mode, mtime=status.st_mtime), ()
    if stat.S_ISLNK(status.st_mode):
        info = header(name, tarfile.SYMTYPE, mode, mtime=status.st_mtime)
        info.linkname = os.readlink(path)
        return info, ()
    if stat.S_ISREG(status.st_mode):
        info = header(name, tarfile.REGTYPE, mode, size=status.st_size, mtime=status.st_mtime)
        return info, read_range(path, 0, status.st_size)
    return None


def walk(path: Path, name: str) -> Iterator[Member]:
    """Yield `path` and all that lies below it, without following links."""
    for found, found_name, status in statuses(str(path), name):
        if member := from_disk(found, found_name, status):
            yield member


def statuses(path: str, name: str) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield the path, the name and the status of `path` and of all below it, each folder before its files."""
    waiting = [(path, name)] if os.path.lexists(path) else []
    while waiting:
        path, name = waiting.pop()
        yield path, name, (status := os.lstat(path))
        if stat.S_ISDIR(status.st_mode) and len(name) < _LONGEST_NAME:
            waiting += [
                (f"{path}/{each}", f"{name}/{each}") for each in sorted(os.listdir(path), reverse=True)
            ]


def write_out(members: Iterable[Member], root: str) -> None:
    """Write our own snapshots to disk. Their links may point anywhere, as they do in the checkout."""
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
    # This comes last, since filling a folder changes its time, and its mode may forbid filling it.
    for path, info in reversed(folders):
        _stamp(path, info)


def _stamp(path: str, info: tarfile.TarInfo) -> None:
    os.utime(path, (info.mtime, info.mtime))
    os.chmod(path, info.mode)


def read_range(path: Path | str, start: int, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as stream:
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
    """Yield the tar stream, in chunks large enough to be worth a write each."""
    groups = groupby(members, key=_stored_in)
    parts = (_copied(path, group) if path else _encoded(group, None) for path, group in groups)
    return _in_chunks(chain.from_iterable(parts))


def pack_new(members: Iterable[Member], headers: dict[str, tarfile.TarInfo]) -> Iterator[bytes]:
    """Yield the tar stream, and fill `headers` as reading it back would, which takes far longer."""
    return _in_chunks(_encoded(members, headers))


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for piece in pieces:
        pending += piece
        if len(pending) >= _CHUNK:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def _padded_size(info: tarfile.TarInfo) -> int:
    return info.size + -info.size % tarfile.BLOCKSIZE if info.isreg() else 0


def _stored_in(member: Member) -> Path | None:
    info, content = member
    return content.path if isinstance(content, Stored) and content.info is info else None


def _encoded(members: Iterable[Member], headers: dict[str, tarfile.TarInfo] | None) -> Iterator[bytes]:
    offset = 0
    for info, content in members:
        encoded = info.tobuf(tarfile.PAX_FORMAT)
        if headers is not None:
            info.offset, info.offset_data = offset, offset + len(encoded)
            offset = info.offset_data + _padded_size(info)
            headers[info.name] = info
        yield encoded
        yield from content
        if info.isreg():
            yield bytes(-info.size % tarfile.BLOCKSIZE)


def _copied(path: Path, members: Iterable[Member]) -> Iterator[bytes]:
    """Copy stored members as they are, and neighbours in one go. Encoding a header costs far more."""
    start = end = 0
    for info, _ in members:
        if info.offset != end:
            yield from read_range(path, start, end - start)
            start = info.offset
        end = info.offset_data + _padded_size(info)
    yield from read_range(path, start, end - start)


def unpack(chunks: Iterable[bytes]) -> Iterator[Member]:
    """Yield the members of a tar stream. A member's content can be read only until the next is asked for."""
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
