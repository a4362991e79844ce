"""Find and hash files without git. The hashes have git's format, so that both methods agree."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator.errors import UsageError

LINK_MODE = "120000"


def walk(root: Path, enter: Callable[[str], bool]) -> Iterator[str]:
    """Yield the files and links below `root`, in the folders that `enter` allows, except `.git`."""
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except FileNotFoundError:
            continue
        except OSError as error:
            raise unreadable(root / prefix, error) from error
        for entry in entries:
            path = prefix + entry.name
            if entry.name == ".git":
                continue
            if entry.is_file(follow_symlinks=False) or entry.is_symlink():
                yield path
            elif entry.is_dir() and enter(path):
                prefixes.append(path + "/")


def mode_of(path: Path) -> str | None:
    """Return git's mode for a file or a link, and None if the path is anything else or is absent."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unreadable(path, error) from error
    if stat.S_ISLNK(mode):
        return LINK_MODE
    if stat.S_ISREG(mode):
        return "100755" if mode & stat.S_IXUSR else "100644"
    return None


def identify(path: Path, algorithm: str = "sha1") -> str | None:
    """Return `MODE HASH` as git would stage the file, or None if it has gone."""
    mode = mode_of(path)
    if mode is None:
        return None
    try:
        if mode == LINK_MODE:
            target = os.readlink(os.fsencode(path))  # noqa: PTH115 (Path would tidy the target)
            digest = hashlib.new(algorithm, b"blob %d\0%s" % (len(target), target))
        else:
            with path.open("rb") as file:
                header = b"blob %d\0" % os.fstat(file.fileno()).st_size
                digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, header))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(path, error) from error
    return f"{mode} {digest.hexdigest()}"


def unreadable(path: Path, error: OSError) -> UsageError:
    return UsageError(
        f"cannot read the input {path}: {error.strerror}",
        'make it readable, or leave it out with "!PATH" in `inputs`',
    )
