"""Select the files of a cell's workspace, and compute a digest of them that is the same in any clone."""

from __future__ import annotations

import hashlib
import json
import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from orchestrator.inputs.absent import Absent, absent_inputs
from orchestrator.inputs.dockerfile import read_dockerfile
from orchestrator.inputs.files import identify, walk
from orchestrator.inputs.git import Checkout
from orchestrator.inputs.submodules import Submodule, read_submodule
from orchestrator.model import Cell, Dockerfile, Fingerprint
from orchestrator.results.durations import DURATIONS_FILE
from orchestrator.results.store import MARKER
from orchestrator.support.cache import content_key
from orchestrator.support.files import change_time, lock_beside
from orchestrator.support.globs import excludes, literal_prefix, matcher, may_take_below, parts
from orchestrator.units import MIN_SHARE

DEFAULT_RESULTS = "matrix-results"
_CACHE_FOLDERS = (".nox", "__pycache__")
_EVERYTHING = "**"


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs:
    root: Path
    #: These are the sorted POSIX paths of files and links, relative to `root`.
    files: tuple[str, ...]
    #: This digest covers all files but those that git ignores.
    digest: str
    ignored_digest: str | None
    #: The globs that match nothing.
    unmatched: tuple[str, ...]
    #: The `MODE HASH` of each path, as git would stage it. The files of a cell's Dockerfile are here too.
    identities: Mapping[str, str] = field(repr=False)
    #: The submodules that the globs could take files from, and that are not checked out.
    absent_submodules: tuple[str, ...] = ()

    def find_absent(self) -> tuple[Absent, ...]:
        """Return what the digest covers although this clone has not fetched it."""
        return tuple(absent_inputs(self.root, sorted(self.identities), self.absent_submodules))

    @cached_property
    def digests(self) -> Mapping[str, str]:
        """Map each path to a text that changes with the file's content, executable bit or link target."""
        # Git gives the same hash to both line endings, and to an LFS pointer and its file. The size tells
        # them apart.
        return {path: f"{self.identities[path]} {_size(f'{self.root}/{path}')}" for path in self.files}

    def also_covering(self, other: Inputs, text: str) -> Inputs:
        """Return the same workspace, with digests that also change with `other` and with `text`."""
        ignored = (self.ignored_digest, other.ignored_digest)
        return replace(
            self,
            digest=content_key(self.digest, other.digest, text),
            ignored_digest=content_key(*ignored) if any(ignored) else None,
            identities={**self.identities, **other.identities},
            absent_submodules=tuple(sorted({*self.absent_submodules, *other.absent_submodules})),
        )

    def differences(self, other: Inputs) -> set[str]:
        """Return the paths that only one has, or that they have differently."""
        return {path for path, _ in self.identities.items() ^ other.identities.items()}


class Project:
    """The folder of a matrix file, as it was when it was first read. Threads may share one instance."""

    def __init__(self, root: Path, matrix_file: Path, results: Path) -> None:
        self.root = root
        self._matrix_file, self._results = matrix_file, results
        self._real_root = root.resolve()
        own = [path.parent.resolve() / path.name for path in (matrix_file, lock_beside(matrix_file), results)]
        inside = [path for path in (*own, results.resolve()) if self._real_root in path.parents]
        self._own_paths = [path.relative_to(self._real_root).as_posix() for path in inside]
        self._lock = threading.Lock()
        self._inputs: dict[tuple[str, ...] | None, Inputs] = {}
        self._bases: dict[str, tuple[Dockerfile, Inputs]] = {}
        self._with_bases: dict[tuple[Inputs, str], Inputs] = {}
        self._identities: dict[str, str | None] = {}
        self._submodules: dict[str, Submodule] = {}

    @property
    def commit(self) -> str:
        """Return the commit that is checked out, or "" outside git."""
        return self._checkout.head() if self._checkout else ""

    def inputs(self, globs: tuple[str, ...] | None) -> Inputs:
        """Return the inputs that `globs` select.

        With None, or with only `!` globs, the selection starts from all that git does not ignore.
        """
        with self._lock:
            if globs not in self._inputs:
                self._inputs[globs] = self._select(globs)
            return self._inputs[globs]

    def inputs_of(self, cell: Cell) -> Inputs:
        """Return the cell's workspace, with digests that also cover its Dockerfile and what that copies."""
        inputs = self.inputs(cell.settings.inputs)
        if (path := cell.settings.dockerfile) is None:
            return inputs
        dockerfile, copied = self._base(path)
        with self._lock:
            if (inputs, path) not in self._with_bases:
                self._with_bases[inputs, path] = inputs.also_covering(copied, dockerfile.text)
            return self._with_bases[inputs, path]

    def dockerfile(self, path: str) -> Dockerfile:
        return self._base(path)[0]

    def _base(self, path: str) -> tuple[Dockerfile, Inputs]:
        with self._lock:
            if path not in self._bases:
                read = read_dockerfile(self.root, path)
                copied = self._select(read.globs, read.leaves_out)
                dockerfile = Dockerfile(
                    root=self.root,
                    path=path,
                    digest=content_key(read.text, copied.digests),
                    text=read.text,
                    parents=read.parents,
                    files={name: change_time(self.root / name) for name in copied.files},
                )
                self._bases[path] = dockerfile, copied
            return self._bases[path]

    def anew(self) -> Project:
        """Return a new `Project` that reads the same folder as it is now."""
        return Project(self.root, self._matrix_file, self._results)

    def edited_by(self, later: Project) -> list[str]:
        """Return the paths in which the inputs that were asked for differ in `later`."""
        edits = [inputs.differences(later.inputs(globs)) for globs, inputs in self._inputs.items()]
        edits += [copied.differences(later._base(path)[1]) for path, (_, copied) in self._bases.items()]
        return sorted(set().union(*edits))

    @cached_property
    def _checkout(self) -> Checkout | None:
        checkout = Checkout.open(self._real_root)
        if checkout:
            self._identities |= {path: known for path, known in checkout.files.items() if known}
        return checkout

    def _select(
        self, stated: tuple[str, ...] | None, leaves_out: Callable[[str], bool] | None = None
    ) -> Inputs:
        by_default = stated is None or (bool(stated) and all(map(excludes, stated)))
        globs = (_EVERYTHING, *(stated or ())) if by_default else stated or ()
        reserved = _Reserved([".github", DURATIONS_FILE, DEFAULT_RESULTS, *self._own_paths], globs)

        def enter(folder: str) -> bool:
            return may_take_below(globs, folder) and reserved.may_enter(self.root, folder)

        submodules = self._read_submodules(enter)
        in_submodules = {path for submodule in submodules.values() for path in submodule.files}
        listed = {*self._checkout.files, *in_submodules} if self._checkout else set()
        on_disk = set() if by_default and self._checkout else set(walk(self.root, enter))
        reserved.add_marked(listed | on_disk)
        candidates = reserved.allowed(listed | on_disk)
        if leaves_out:
            candidates = [path for path in candidates if not leaves_out(path)]
        takes = matcher(globs)
        taken = self._identify(candidates if stated is None else filter(takes, candidates))

        ignored = {path: taken[path] for path in taken.keys() - listed} if self._checkout else {}
        counted = {path: taken[path] for path in taken.keys() - ignored.keys() - in_submodules}
        counted |= _submodule_entries(submodules, globs, reserved)
        return Inputs(
            root=self.root,
            files=tuple(sorted(taken)),
            identities=taken,
            absent_submodules=tuple(sorted(p for s in submodules.values() for p in s.absent if enter(p))),
            digest=_digest(counted),
            ignored_digest=_digest(ignored) if ignored else None,
            unmatched=tuple(glob for glob in stated or () if not self._matches_any(glob, candidates)),
        )

    def _read_submodules(self, wanted: Callable[[str], bool]) -> dict[str, Submodule]:
        recorded = self._checkout.submodules if self._checkout else {}
        paths = list(filter(wanted, recorded))
        for path in paths:
            if path not in self._submodules:
                self._submodules[path] = read_submodule(self._real_root, path, recorded[path])
                self._identities |= self._submodules[path].files
        return {path: self._submodules[path] for path in paths}

    def _identify(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the identity of each file. Only files that are inputs are hashed, and each only once."""
        paths = list(paths)
        known = self._identities
        if self._checkout:
            known |= self._checkout.identify(p for p in paths if p not in known and p in self._checkout.files)
        known |= {path: identify(self.root / path) for path in paths if path not in known}
        return {path: identity for path in paths if (identity := known[path])}

    def _matches_any(self, glob: str, candidates: Iterable[str]) -> bool:
        positive = [glob.removeprefix("!")]
        matches = matcher(positive)
        if any(map(matches, candidates)):
            return True
        if not excludes(glob):
            return False
        # It is no mistake to exclude a file that would not have been an input anyway, as long as it exists.
        prefix = literal_prefix(glob)
        if prefix == "/".join(parts(glob)):
            return bool(prefix) and os.path.lexists(self.root / prefix)
        return any(map(matches, walk(self.root, lambda folder: may_take_below(positive, folder))))


class _Reserved:
    """Our own files and caches, which count as inputs only when a glob spells out their name."""

    def __init__(self, paths: Iterable[str], globs: Sequence[str]) -> None:
        self._paths = set(paths)
        self._globs = [glob for glob in globs if not excludes(glob)]

    def may_enter(self, root: Path, folder: str) -> bool:
        if os.path.lexists(root / folder / MARKER):
            self._paths.add(folder)
        name = folder.rpartition("/")[2]
        return (folder not in self._paths and name not in _CACHE_FOLDERS) or bool(self._naming(folder))

    def add_marked(self, paths: Iterable[str]) -> None:
        ending = f"/{MARKER}"
        self._paths.update(path.removesuffix(ending) for path in paths if path.endswith(ending))

    def allowed(self, paths: Collection[str]) -> list[str]:
        own, caches = ("|".join(map(re.escape, sorted(names))) for names in (self._paths, _CACHE_FOLDERS))
        reserved = re.compile(rf"(?:{own}|(?:.*/)?(?:{caches}))(?=/|\Z)", re.DOTALL).match
        return [
            path for path in paths if not (found := reserved(path)) or matcher(self._naming(found[0]))(path)
        ]

    def _naming(self, reserved: str) -> list[str]:
        name = reserved.rpartition("/")[2]
        return [glob for glob in self._globs if name in parts(glob)]


def _submodule_entries(
    submodules: Mapping[str, Submodule], globs: Sequence[str], reserved: _Reserved
) -> dict[str, str]:
    takes = matcher(globs)
    entries = {}
    for path, submodule in submodules.items():
        entries[path] = submodule.identity
        for changed in reserved.allowed(submodule.changes):
            if may_take_below(globs, changed[:-1]) if changed.endswith("/") else takes(changed):
                entries[changed] = submodule.changes[changed]
    return entries


def _digest(identities: Mapping[str, str]) -> str:
    listing = "".join([f"{path}\0{identities[path]}\0" for path in sorted(identities)])
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def _size(path: str) -> int | None:
    try:
        return os.lstat(path).st_size
    except OSError:
        return None


def fingerprint(cell: Cell, inputs: Inputs) -> Fingerprint:
    # The gate reads `min_share` from the matrix, so no record depends on it.
    of_the_run = {key: value for key, value in cell.settings.stated.items() if key != MIN_SHARE}
    stated = {"suite": cell.suite, "axes": cell.axes, "keys": of_the_run}
    # `default` turns read-only mappings into ones that `json` knows.
    keys = hashlib.sha256(json.dumps(stated, sort_keys=True, default=dict).encode()).hexdigest()
    return Fingerprint(keys=keys, inputs=inputs.digest, ignored=inputs.ignored_digest)
