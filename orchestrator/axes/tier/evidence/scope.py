"""Implement the `code` key, which says which files' instructions count as evidence."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from glob import escape
from pathlib import PurePosixPath

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.cross import Sysroot
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.evidence import origins
from orchestrator.model import Cell, Outcome, Plan
from orchestrator.support import globs, values
from orchestrator.support.stable_paths import stable_path
from orchestrator.support.values import ItemError

KEY = "code"
#: This file of the evidence folder lists each path that a glob matches, and where its links lead.
_MATCHES = "code-paths"
_PRINT = 'printf "%s\\0%s\\0" "$path" "$(command -p readlink -f -- "$path")"'
#: A library that imports one of these can make memory executable.
_CODE_WRITING_IMPORTS = (b"mprotect\0", b"mmap\0", b"mmap64\0")


@values.takes(values.texts.schema)
def file_globs(value: object) -> tuple[str, ...]:
    """Parse globs of files. Relative ones are in the workspace, and absolute ones are in the image."""
    found = values.texts(value)
    for glob in found:
        if ".." in PurePosixPath(glob.removeprefix("!")).parts:
            hint = "give a path below the folder of matrix.toml, or an absolute path in the image"
            raise ItemError(glob, f"{glob!r} uses .., which a glob of files may not", hint)
    return found


def file_glob(path: str) -> str:
    """Return a glob for `code` that still matches this file after the next build."""
    if path == GENERATED:
        return path
    glob = stable_path(escape(path))
    if glob.endswith(".so") and not path.endswith(".so"):
        glob += "*"
    return f"./{glob}" if globs.excludes(glob) else glob


def named_globs(cell: Cell) -> list[str]:
    """Return the globs of `code` that add files. Without any, the project's own files count."""
    return [glob for glob in cell.settings.options.get(KEY, ()) if not globs.excludes(glob)]


def add_to(plan: Plan, cell: Cell) -> Plan:
    """Add steps that record whose the files are, and where the links among the `code` files lead.

    An emulator sees `libfoo.so.1.2` where the user writes `libfoo.so`.
    """
    plan = replace(plan, after=(*plan.after, origins.STEP))
    wanted = [glob.removeprefix("!") for glob in cell.settings.options.get(KEY, ())]
    if sysroot := plan.chosen(Sysroot).folder:
        wanted += [sysroot + glob for glob in wanted if glob.startswith("/")]
    if not (lists := [_listing(glob) for glob in wanted if not glob.startswith("<")]):
        return plan
    step = "\n".join(["IFS=", "{", *lists, f'}} >"$evidence/{_MATCHES}" 2>/dev/null'])
    return replace(plan, after=(*plan.after, step))


def _listing(glob: str) -> str:
    if "**" not in glob:
        return f'glob={shlex.quote(glob)}; for path in $glob; do [ ! -e "$path" ] || {_PRINT}; done'
    prefix = globs.literal_prefix(glob)
    folder = prefix or "/" if glob.startswith("/") else f"./{prefix}"
    find = shlex.join(["find", "-H", folder, "-name", globs.parts(glob)[-1]])
    # There may be thousands of files, and only the links among them are worth a process each.
    each = f'if [ -L "$path" ]; then {_PRINT}; else printf "%s\\0\\0" "$path"; fi'
    return f"path={shlex.quote(folder)}; {_PRINT}; command -p {find} | while read -r path; do {each}; done"


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The files whose instructions are evidence in one cell."""

    globs: tuple[str, ...]
    workspace: str
    sysroot: str
    #: Each path that exists and that a glob matches, with the path that its links lead to, if that is known.
    links: Sequence[tuple[str, str]]
    runtimes_under_test: frozenset[str]
    whose: origins.Origins = field(default_factory=origins.Origins)
    #: Whether someone else's library may have written the generated code.
    has_foreign_generator: bool = False

    def shown(self, path: str) -> str:
        return origins.as_shown(path, self.workspace)

    def takes(self, path: str, runtime: str) -> bool:
        """Say whether a file is evidence. Later globs win, and a glob may name a runtime."""
        for glob in reversed(self.globs):
            if self._matches(glob.removeprefix("!"), path):
                return not globs.excludes(glob)
        if not all(map(globs.excludes, self.globs)):
            return False
        return runtime in self.runtimes_under_test if runtime else self.is_own(path)

    def is_own(self, path: str) -> bool:
        if path == GENERATED:
            return not self.has_foreign_generator
        return self.whose.is_own(path)

    def answers(self, earlier: Sequence[str], ran: Sequence[str]) -> bool:
        """Say whether a run with the `earlier` globs will do for these. It followed only their links."""
        for glob in self.globs:
            bare = glob.removeprefix("!")
            if glob not in earlier and bare != GENERATED and not any(self._matches(bare, p) for p in ran):
                return False
        return True

    def unmatched(self, ran: Iterable[str]) -> list[str]:
        """Return the globs that match neither a file that ran nor one that exists."""
        paths = [*ran, *(link for link, _ in self.links)]
        wanted = [glob for glob in self.globs if not globs.excludes(glob) and not glob.startswith("<")]
        return [glob for glob in wanted if not any(self._matches(glob, path) for path in paths)]

    def _matches(self, glob: str, path: str) -> bool:
        if path.startswith("<") or glob.startswith("<"):
            return glob == path
        names = [path]
        names += [
            link + path[len(real) :]
            for link, real in self.links
            if real and f"{path}/".startswith(f"{real}/")
        ]
        if glob.startswith("/"):
            names = [name if name.startswith("/") else f"{self.workspace}/{name}" for name in names]
            names += [name.removeprefix(self.sysroot) for name in names]
        else:
            # Otherwise `**/*.so` would take the image's C library too.
            names = [name for name in names if not name.startswith("/")]
        return any(map(globs.matcher([glob]), names))


def of(cell: Cell, plan: Plan, outcome: Outcome, code: RanCode) -> Scope:
    scope = Scope(
        globs=cell.settings.options.get(KEY, ()),
        workspace=outcome.workspace,
        sysroot=plan.chosen(Sysroot).folder,
        links=(),
        runtimes_under_test=runtimes.under_test(plan),
        whose=origins.read(outcome.evidence),
    )
    scope = replace(scope, has_foreign_generator=_has_foreign_generator(scope, code))
    try:
        fields = (outcome.evidence / _MATCHES).read_bytes().decode(errors="replace").split("\0")
    except OSError:
        return scope
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return replace(scope, links=[(str(PurePosixPath(link)), scope.shown(real)) for link, real in pairs])


def _has_foreign_generator(scope: Scope, code: RanCode) -> bool:
    """Say whether a process that ran generated code also ran a foreign library that could have written it."""
    programs = set()
    for file in code.files.values():
        if file.path == GENERATED:
            programs.update(file.programs)
    for file in code.files.values():
        path = scope.shown(file.path)
        if file.kept and file.programs & programs and not (scope.is_own(path) or runtimes.by_file(path)):
            names = file.kept.read_bytes() if file.kept.is_file() else b""
            if any(name in names for name in _CODE_WRITING_IMPORTS):
                return True
    return False
