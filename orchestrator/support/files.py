"""Replace files atomically, and remove folder trees of any depth."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Well below the longest path that a system call accepts, which is 1,024 bytes on macOS.
_LONG_PATH = 700


def change_time(path: Path) -> int | None:
    """Return when a file or a link was last changed in any way, or None if it has gone."""
    try:
        return path.lstat().st_ctime_ns
    except OSError:
        return None


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once the block has ended without an error.

    Until then, readers see the old file. The new one keeps the old one's mode, and a link stays a link.
    """
    if path.is_symlink():
        path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name[:40]}.{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield stream
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def replace_file(path: Path, content: bytes | str) -> None:
    """Write a whole file atomically. Text is written as UTF-8."""
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def copy_file(source: Path, destination: Path) -> None:
    """Replace `destination` atomically with the content of `source`."""
    with source.open("rb") as original, replacing(destination) as stream:
        shutil.copyfileobj(original, stream)


def remove_tree(root: Path) -> None:
    """Remove as much of a folder as can be removed, without following links.

    `shutil.rmtree` recurses, so a test that leaves a thousand nested folders would stop it.
    """
    waiting, emptied = [] if root.is_symlink() else [str(root)], []
    while waiting:
        emptied.append(folder := waiting.pop())
        with suppress(OSError):
            waiting += _remove_files_in(folder, root)
    for folder in reversed(emptied):
        with suppress(OSError):
            os.rmdir(folder)  # noqa: PTH106


def _remove_files_in(folder: str, root: Path) -> list[str]:
    """Remove the files in a folder, and return its subfolders. Paths are strings, since `pathlib` is slow."""
    # Some tools, such as Go, leave folders that cannot be written.
    with suppress(PermissionError):
        os.chmod(folder, stat.S_IRWXU)  # noqa: PTH101
    # A folder whose path is nearly too long moves to the top, where it can be emptied.
    if len(folder) - len(str(root)) > _LONG_PATH:
        return [str(Path(folder).rename(root / os.urandom(8).hex()))]
    folders = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            folders.append(entry.path)
        else:
            with suppress(OSError):
                os.unlink(entry.path)  # noqa: PTH108
    return folders


def lock_beside(matrix_file: Path) -> Path:
    """Return the path of a matrix's lock, which is `matrix.lock` for `matrix.toml`."""
    return matrix_file.with_name(f"{matrix_file.name.removesuffix('.toml')}.lock")
