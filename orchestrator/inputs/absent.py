"""Find inputs that a clone has not fetched: submodules that are not checked out, and Git LFS pointers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.inputs.git import may_be_in_lfs

_POINTER_START = b"version https://git-lfs.github.com/spec/v1"
#: The specification of LFS allows no larger pointer, and its three lines need more than 120 bytes.
_POINTER_SIZES = range(120, 1024)


@dataclass(frozen=True)
class Absent:
    path: str
    cause: str
    #: The command that fetches it.
    command: str


def absent_inputs(root: Path, files: Iterable[str], submodules: Iterable[str]) -> Iterator[Absent]:
    for path in submodules:
        yield Absent(
            path, f"the submodule {path} is not checked out", "git submodule update --init --recursive"
        )
    is_confirmed = False
    for path in files:
        # Asking git takes a process, and one real pointer is enough to say that LFS files were not fetched.
        if _looks_like_pointer(f"{root}/{path}") and (is_confirmed or may_be_in_lfs(root / path)):
            is_confirmed = True
            yield Absent(path, f"{path} is only a Git LFS pointer, not the file itself", "git lfs pull")


def _looks_like_pointer(path: str) -> bool:
    try:
        if os.lstat(path).st_size not in _POINTER_SIZES:
            return False
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (`Path` would triple the cost)
            return file.read(len(_POINTER_START)) == _POINTER_START
    except OSError:
        return False
