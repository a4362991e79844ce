"""Ask git about the files of a folder. Nothing here writes to the repository."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.inputs.files import LINK_MODE, identify, mode_of

SUBMODULE_MODE = "160000"

# These override the user's settings under which git would overlook a change.
_STRICT = ("core.fileMode=true", "core.fsmonitor=false", "core.trustctime=true", "core.checkStat=default")
# Hooks export these, and they would point every submodule's commands at the outer repository.
_HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
_UNCHANGED_TAG = "H"
#: This matches an entry of `ls-files -z --debug`. It captures the ctime only if the mtime lies in another
#: second.
_ENTRY = re.compile(r"([^\0]+)\0(?:  ctime: (\d+):(\d+)\n(?!  mtime: \2:))?(?:  .*\n)*")


class Checkout:
    """The files below `folder` that git tracks or does not ignore. Paths are relative to that folder."""

    def __init__(self, folder: Path, top: Path, algorithm: str) -> None:
        self.folder = folder
        self._top = top
        self._algorithm = algorithm
        #: This maps each path to its `MODE HASH`, or to None if git's index cannot be trusted for the file.
        self.files: dict[str, str | None] = {}
        #: This maps each path to the commit in git's index, or to "" for a repository that is not yet added.
        self.submodules: dict[str, str] = {}
        self._list()

    @classmethod
    def open(cls, folder: Path) -> Checkout | None:
        """Return the folder's checkout.

        It is None outside git, without git, and in a folder that the repository around it ignores.
        """
        try:
            found = _run(folder, "rev-parse", "--show-object-format", "--show-toplevel")
        except FileNotFoundError:
            return None
        if found.returncode and b"not a git repository" in found.stderr:
            return None
        algorithm, _, top = _output(folder, found).removesuffix("\n").partition("\n")
        checkout = cls(folder, Path(top), "sha256" if algorithm == "sha256" else "sha1")
        is_empty = not checkout.files and not checkout.submodules
        if is_empty and folder != Path(top) and _run(folder, "check-ignore", "-q", ".").returncode == 0:
            return None
        return checkout

    def head(self) -> str:
        """Return the commit that is checked out, or "" before the first commit."""
        return _run(self.folder, "rev-parse", "--quiet", "--verify", "HEAD").stdout.decode().strip()

    def untracked(self) -> list[str]:
        """Return the new files and folders that git does not ignore, by their paths from the top."""
        return self._lines("ls-files", "-z", "--others", "--directory", "--exclude-standard", "--full-name")

    def changed(self) -> list[str]:
        """Return the paths from the top at which this folder differs from its commit."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
        return [line[3:] for line in self._lines("--no-optional-locks", "status", *options, ".")]

    def exclude_file(self) -> Path:
        """Return the file that lists what git ignores in this clone alone."""
        found = _output(self.folder, _run(self.folder, "rev-parse", "--git-path", "info/exclude"))
        return self.folder / found.removesuffix("\n")

    def tree(self, commit: str) -> dict[str, str]:
        """Return the `MODE HASH` of everything that a commit holds, by path."""
        tree = {}
        for line in self._lines("ls-tree", "-r", "-z", commit):
            entry, _, path = line.partition("\t")
            mode, _, digest = entry.split()
            tree[path] = f"{mode} {digest}"
        return tree

    def identify(self, paths: Iterable[str]) -> dict[str, str | None]:
        """Return `MODE HASH` of each file as it is now. Git hashes them, so its filters apply as on `add`."""
        modes = {path: mode_of(self.folder / path) for path in paths}
        readable = [
            path
            for path, mode in modes.items()
            if mode not in (None, LINK_MODE) and os.access(self.folder / path, os.R_OK)
        ]
        digests = dict(zip(readable, self._hash(readable), strict=True))
        return {
            path: f"{mode} {digests[path]}"
            if path in digests
            else identify(self.folder / path, self._algorithm)
            for path, mode in modes.items()
        }

    def _hash(self, paths: list[str]) -> list[str]:
        if not paths:
            return []
        prefix = self.folder.relative_to(self._top)
        names = b"".join(_quoted(prefix / path) + b"\n" for path in paths)
        return _output(self.folder, _run(self._top, "hash-object", "--stdin-paths", feed=names)).split()

    def _list(self) -> None:
        doubted = set()
        listing = (
            "ls-files",
            "-z",
            "-v",
            "--debug",
            "--stage",
            "--modified",
            "--others",
            "--exclude-standard",
        )
        for line, seconds, nanoseconds in _ENTRY.findall(_output(self.folder, _run(self.folder, *listing))):
            if line[0] == "?":
                doubted.add(line[2:])
                continue
            entry, _, path = line.partition("\t")
            if entry.startswith(SUBMODULE_MODE, 2):
                self.submodules[path] = entry.split()[2]
                doubted.add(path)
            elif line[0] == _UNCHANGED_TAG and (
                not seconds or self._last_changed_at(path, seconds, nanoseconds)
            ):
                self.files[path] = entry[2:-2]
            else:
                # These files are changed, in conflict, or marked assume-unchanged or skip-worktree.
                doubted.add(path)
        for path in doubted:
            self._look_at(path.removesuffix("/"))
        self._drop_files_behind_links(doubted)

    def _last_changed_at(self, path: str, seconds: str, nanoseconds: str) -> bool:
        """Return whether a file's ctime is exactly the one in git's index.

        Git stores nanoseconds but compares whole seconds, so it can miss an edit just after `git add`. It
        guards against that itself only for a file whose mtime lies in that second too.
        """
        try:
            changed = os.lstat(f"{self.folder}/{path}").st_ctime_ns
        except OSError:
            return False
        return changed == int(seconds) * 10**9 + int(nanoseconds)

    def _look_at(self, path: str) -> None:
        self.files.pop(path, None)
        if mode_of(self.folder / path):
            self.files[path] = None
            self.submodules.pop(path, None)
        elif os.path.lexists(self.folder / path / ".git"):
            self.submodules.setdefault(path, "")

    def _drop_files_behind_links(self, doubted: Iterable[str]) -> None:
        """Drop the files of a tracked folder that a link has replaced.

        Git still finds them through the link.
        """
        if links := tuple(f"{path}/" for path in doubted if os.path.islink(f"{self.folder}/{path}")):  # noqa: PTH114
            self.files = {path: known for path, known in self.files.items() if not path.startswith(links)}

    def _lines(self, *arguments: str) -> list[str]:
        return _output(self.folder, _run(self.folder, *arguments)).split("\0")[:-1]


def may_be_in_lfs(path: Path) -> bool:
    """Return whether LFS may manage a file.

    It is False only if git says so, as for a test's sample pointer.
    """
    try:
        found = _run(path.parent, "check-attr", "-z", "filter", "--", path.name)
    except FileNotFoundError:
        return True
    return found.returncode != 0 or found.stdout.endswith(b"\0lfs\0")


def _run(folder: Path, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environ = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    settings = [word for setting in (*_STRICT, "core.safecrlf=false") for word in ("-c", setting)]
    command = ["git", "-C", str(folder), *settings, *arguments]
    return subprocess.run(
        command, input=feed, capture_output=True, env=environ | {"LC_ALL": "C"}, check=False
    )


def _output(folder: Path, finished: subprocess.CompletedProcess[bytes]) -> str:
    if finished.returncode:
        # Falling back to the whole folder would take ignored files, and change every fingerprint.
        said = finished.stderr.decode(errors="replace").strip()
        raise UsageError(
            f"git cannot list the inputs in {folder}: {said}",
            "run `git status` in that folder, and fix what it reports",
        )
    return os.fsdecode(finished.stdout)


def _quoted(path: Path) -> bytes:
    """Return a name in C's quotes, which is how git reads one that may hold a newline."""
    name = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"' + name + b'"'
