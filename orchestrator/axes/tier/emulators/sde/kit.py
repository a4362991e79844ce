"""Find the user's Intel SDE kit through `SDE_PATH`. The kit is never downloaded."""

from __future__ import annotations

import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.support.cache import cache_folder, only_maker
from orchestrator.support.files import digest_of
from orchestrator.support.progress import Progress

VARIABLE = "SDE_PATH"
#: The `sde` program beside this one is only a 32-bit launcher.
PROGRAM = "sde64"
HOW_TO_GET = f"accept Intel's licence, download SDE for Linux, and set {VARIABLE} to its tarball or folder"


@dataclass(frozen=True)
class Kit:
    folder: Path
    #: The checksum of the tarball. It is None where the user gave a folder.
    sha256: str | None


@cache
def open_kit(given: str, pinned: str | None) -> Kit:
    """Find the kit. A tarball is checked against the pinned checksum before it is unpacked."""
    path = Path(given).expanduser().absolute()
    if not path.exists():
        raise UsageError(f"{VARIABLE}: {given} does not exist", f"unset it, or {HOW_TO_GET}")
    if path.is_dir() or path.name in (PROGRAM, "sde"):
        return Kit(_with_program(path if path.is_dir() else path.resolve().parent, given), None)
    sha256 = digest_of(path)
    if pinned not in (None, sha256):
        cause = f"{VARIABLE}: {given} has the sha256 {sha256}, but sde_sha256 is {pinned}"
        raise UsageError(cause, "download the kit again, or change sde_sha256 if you meant another version")
    return Kit(_with_program(_unpacked(path, sha256), given), sha256)


def _with_program(folder: Path, given: str) -> Path:
    """Return the folder that holds the program.

    It may lie one level down, as it does in the kit's tarball.
    """
    found = [folder / PROGRAM] if (folder / PROGRAM).is_file() else sorted(folder.glob(f"*/{PROGRAM}"))
    if len(found) != 1:
        cause = f"{VARIABLE}: {given} holds {'several kits' if found else f'no {PROGRAM}'}"
        raise UsageError(cause, "name one kit for Linux, left as Intel packed it")
    return found[0].parent


def _unpacked(tarball: Path, sha256: str) -> Path:
    folder = cache_folder("kits") / sha256
    with only_maker(sha256, "unpacking the kit", Progress()):
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f"{sha256}."))
            try:
                with tarfile.open(tarball) as archive:
                    archive.extraction_filter = getattr(tarfile, "data_filter", None)
                    archive.extractall(draft)
                draft.rename(folder)
            except (tarfile.TarError, EOFError) as error:
                cause = f"{VARIABLE}: cannot unpack {tarball}: {str(error).partition(':')[0]}"
                raise UsageError(cause, "download the kit again") from None
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
