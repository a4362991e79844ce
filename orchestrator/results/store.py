"""Manage the results folder, which holds the reports, and a record and a folder for each cell."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from orchestrator.errors import BrokenError, FullDiskError, UsageError
from orchestrator.model import Record
from orchestrator.results.records import DamagedRecord, dump_record, load_record
from orchestrator.support.files import remove_tree, replace_file, replacing
from orchestrator.support.locks import locked

#: This file marks a results folder of any name, so that the folder never counts as an input.
#: It is not a dotfile, since CI artifacts leave those out.
MARKER = "proofmatrix-results.tag"
RECORD = "result.json"
_EXPECTED = {"cells", "junit.xml", "report.html", "summary.md", "lost+found"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_LITTLE_ROOM_BYTES = 8 << 20


class Store:
    """A results folder. Reading it changes nothing, and the first write creates it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._claimed = False
        # Each cell asks for its folder a dozen times, and joining paths is slow.
        self.cell_folder = lru_cache(maxsize=256)(self._cell_folder)

    def _cell_folder(self, slug: str) -> Path:
        if slug in ("", ".", "..") or "/" in slug:
            raise ValueError(f"not a slug: {slug!r}")
        return self.folder / "cells" / slug

    def read(self, slug: str) -> Record | None:
        """Return the cell's record, or None where it is absent or damaged."""
        found = self.load(slug)
        return found if isinstance(found, Record) else None

    def slugs(self) -> list[str]:
        cells = self.folder / "cells"
        try:
            return sorted(entry.name for entry in os.scandir(cells) if entry.is_dir())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UsageError(f"cannot read {cells}: {error.strerror}", "name a results folder") from error

    def records(self) -> Iterator[Record | DamagedRecord]:
        """Yield every record in slug order. Each is read only when it is asked for."""
        return filter(None, map(self.load, self.slugs()))

    def write(self, record: Record) -> None:
        with self._replacing(self.cell_folder(record.slug) / RECORD) as out:
            out.write(dump_record(record))

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a report for writing. Readers see the old file until the new one is complete."""
        return self._replacing(self.folder / name)

    def reset(self, slug: str) -> None:
        """Empty the cell's folder of everything but its record."""
        with self._writing():
            for path in self._files_of(slug):
                _remove(path)

    def back_up(self, record: Record, backup: Path) -> None:
        """Replace a cell's results by this record alone, and keep what they were in the folder `backup`."""
        with self._writing():
            remove_tree(backup)
            files, earlier = self._files_of(record.slug), self.cell_folder(record.slug) / RECORD
            if files or earlier.is_file():
                backup.mkdir(parents=True)
            if earlier.is_file():
                shutil.copyfile(earlier, backup / RECORD)
            self.write(record)
            for path in files:
                path.rename(backup / path.name)

    def restore(self, slug: str, backup: Path) -> None:
        """Undo `back_up`. The record is restored last, so that it never lacks its files."""
        self.reset(slug)
        folder = self.cell_folder(slug)
        with self._writing():
            if not (backup / RECORD).exists():
                (folder / RECORD).unlink(missing_ok=True)
            for path in sorted(backup.glob("*"), key=lambda path: path.name == RECORD):
                path.replace(folder / path.name)
            remove_tree(backup)

    def _files_of(self, slug: str) -> list[Path]:
        """Return all that the cell's folder holds besides its record. The folder is made if it is absent."""
        folder = self.cell_folder(slug)
        if folder.is_symlink():
            raise UsageError(f"{folder} is a link, where a cell's own folder should be", "remove the link")
        _make_folder(folder)
        return [path for path in folder.iterdir() if path.name != RECORD]

    def lock(self, slug: str) -> AbstractContextManager[None]:
        """Wait until no other thread or process is writing this cell."""
        return self._locked(f"cells/{self.cell_folder(slug).name}")

    def lock_reports(self) -> AbstractContextManager[None]:
        return self._locked("reports")

    def load(self, slug: str) -> Record | DamagedRecord | None:
        path = self.cell_folder(slug) / RECORD
        try:
            record = load_record(path)
        except FileNotFoundError:
            return None
        except DamagedRecord as damage:
            return damage
        if record.slug != slug:
            return DamagedRecord(path, f"it is the record of {record.id}, whose folder is {record.slug}")
        return record

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        path = self.folder / f".locks/{name}"
        with ExitStack() as held:
            with self._writing():
                _make_folder(path.parent)
                held.enter_context(locked(path))
            yield

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[BinaryIO]:
        with self._writing():
            _make_folder(path.parent)
            with replacing(path) as out:
                yield out

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            if not self._claimed:
                self._claim()
            yield
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise _full_disk(error, self.folder) from error
            raise BrokenError(
                f"cannot write {error.filename or self.folder}: {error.strerror or error}",
                "fix the permissions, or name another folder with --results",
            ) from error

    def _claim(self) -> None:
        """Mark the folder as a results folder.

        A folder that holds sources is refused, because the mark would hide changes to them.
        """
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is not a folder", "name a folder with --results")
        self.folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in self.folder.iterdir()}
        if MARKER not in names:
            foreign = sorted(name for name in names - _EXPECTED if not name.startswith("."))
            # A run that starts beside us may have marked and filled it while we looked.
            if foreign and not (self.folder / MARKER).exists():
                raise UsageError(
                    f"{self.folder} is not a results folder: it holds {foreign[0]}",
                    f"give the results a folder of their own, such as --results {self.folder / 'results'}",
                )
            replace_file(self.folder / MARKER, "This folder holds proofmatrix results, never inputs.\n")
        if not (self.folder / ".gitignore").exists():
            replace_file(self.folder / ".gitignore", "*\n")
        self._claimed = True


def refuse_full_results(error: OSError, folder: Path) -> None:
    """Raise `FullDiskError` if a write failed because the disk of this results folder has no room.

    A failed write does not name its file, so we look at the disk. A quota cannot be seen there.
    """
    if error.errno == errno.EDQUOT or (
        error.errno == errno.ENOSPC and shutil.disk_usage(folder).free < _LITTLE_ROOM_BYTES
    ):
        raise _full_disk(error, folder) from error


def _full_disk(error: OSError, folder: Path) -> FullDiskError:
    return FullDiskError(
        f"the disk of the results is full: cannot write in {folder}: {error.strerror}",
        "free some space, or name a folder on another disk with --results",
    )


def _make_folder(folder: Path) -> None:
    if not os.access(folder, os.F_OK):
        folder.mkdir(parents=True, exist_ok=True)


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    remove_tree(path)
    if path.exists():
        # This raises the error that says why the folder is still there.
        path.rmdir()
