"""Bring back the files that `must_cover` names, or else the project's own, and scan them."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.axes.tier.constants import AXIS, PACKAGE_FOLDERS
from orchestrator.axes.tier.coverage import archives
from orchestrator.axes.tier.coverage.keys import MUST_COVER, takes_own_files
from orchestrator.axes.tier.emulators import code_rows, launches
from orchestrator.axes.tier.evidence import origins
from orchestrator.axes.tier.isa import Architecture, architecture_of, find_chip
from orchestrator.axes.tier.scan.files import is_binary
from orchestrator.errors import UsageError
from orchestrator.model import Ask, Cell, Outcome, Plan
from orchestrator.support import globs
from orchestrator.support.files import digest_of, remove_tree

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.kernels import Contents

#: The folder of the evidence that takes copies of the image's files. It is removed once they are scanned.
_COPIES = "must-cover"
#: This file in it says that the image has debug files, which are then worth another container to fetch.
_HAS_DEBUG_FILES = ".has-debug-files"
#: This one says that a file which ran was deleted.
_LACKS_A_FILE = ".lacks-a-file"
_COPY_FUNCTION = f"""IFS= copies=$evidence/{_COPIES}
copy() {{
  [ -f "$1" ] || return 0
  copy=$copies${{1#"$root"}}
  command -p mkdir -p "${{copy%/*}}" && command -p cp -fL "$1" "$copy"
  system=$root/usr/lib/debug
  for debug in "$system"/* "$system/.build-id" "${{1%/*}}"/*.debug "${{1%/*}}/.debug"; do
    [ ! -e "$debug" ] || : >"$copies/{_HAS_DEBUG_FILES}"
  done
}}"""
#: CMake's probes, and the tools that a cell keeps in its home, are not what `build` was asked to make.
_NOT_BUILT = ("CMakeFiles", ".home", *PACKAGE_FOLDERS)
#: Only the compiler loads a library with this symbol.
_RUST_MACROS = b"__rustc_proc_macro_decls_"


@dataclass(frozen=True)
class Scanned:
    files: Mapping[str, Contents]
    error: UsageError | None = None
    #: The files that were scanned, and their copies under other names.
    seen: frozenset[str] = frozenset()


def add_to(plan: Plan, cell: Cell) -> Plan:
    wanted = cell.settings.options.get(MUST_COVER, ())
    architecture = architecture_of(find_chip(cell.axes[AXIS]))
    if takes_own_files(cell):
        inspection = partial(_inspect, partial(_own_binaries, plan, wanted, architecture), is_default=True)
        step = _copying_own_files(has_build=plan.build is not None)
        return replace(
            plan, after=(*plan.after, step), inspections={**plan.inspections, MUST_COVER: inspection}
        )
    if not wanted:
        return plan
    in_image = [glob for glob in wanted if glob.startswith("/")]
    inspection = partial(_inspect, partial(_binaries, wanted, architecture))
    return replace(
        plan,
        collect=(*plan.collect, tuple(glob for glob in wanted if not _is_absolute(glob))),
        after=(*plan.after, _copying(in_image)) if in_image else plan.after,
        inspections={**plan.inspections, MUST_COVER: inspection},
    )


def in_place(plan: Plan, binaries: Callable[[Outcome], Mapping[str, Path]]) -> Plan:
    """Scan these files where they lie on this machine, and neither search the workspace nor copy from it."""

    def inspect(outcome: Outcome, ask: Ask) -> Scanned:
        (outcome.evidence / _COPIES / _HAS_DEBUG_FILES).mkdir(parents=True)
        return _inspect(binaries, outcome, ask)

    needless = (origins.STEP, _copying_own_files(has_build=False))
    after = tuple(step for step in plan.after if step not in needless)
    return replace(plan, after=after, inspections={**plan.inspections, MUST_COVER: inspect})


def scanned_files(outcome: Outcome) -> Mapping[str, Contents]:
    """Return each file by the path that the user knows. Raises `UsageError` where one was not scanned."""
    scanned = outcome.inspected.get(MUST_COVER)
    if not isinstance(scanned, Scanned):
        return {}
    if scanned.error:
        raise UsageError(f"{MUST_COVER}: {scanned.error.cause}", scanned.error.hint)
    return scanned.files


def was_scanned(outcome: Outcome, label: str) -> bool:
    scanned = outcome.inspected.get(MUST_COVER)
    return isinstance(scanned, Scanned) and label in scanned.seen


def _is_absolute(glob: str) -> bool:
    return glob.removeprefix("!").startswith("/")


def _copying(wanted: Sequence[str]) -> str:
    """Return a step that copies the matching files. Those of a foreign chip may lie in its sysroot."""
    steps = []
    for glob in wanted:
        if "**" in glob:
            folder, name = shlex.quote(f"{globs.literal_prefix(glob)}/"), shlex.quote(globs.parts(glob)[-1])
            steps.append(
                f'command -p find "$root"{folder} -name {name} | while read -r path; do copy "$path"; done'
            )
        else:
            steps.append(f'glob=$root{shlex.quote(glob)}; for path in $glob; do copy "$path"; done')
    roots = 'for root in "" ${MATRIX_SYSROOT:+"$MATRIX_SYSROOT"}; do'
    return "\n".join([_COPY_FUNCTION, roots, *steps, "done 2>/dev/null"])


def _copying_own_files(*, has_build: bool) -> str:
    """Return a step that copies the files that ran and the libraries, unless they are plainly foreign.

    It follows the step that lists the Python packages, and `_own_binaries` has the last word.
    """
    listings = ["command -p grep -h '^file' \"$evidence\"/tier/*/code.tsv | command -p cut -f3"]
    if has_build:
        pruned = " -o ".join(f"-path {shlex.quote(f'*/{name}')}" for name in _NOT_BUILT)
        libraries = f"\\( -name '*.so' -o -name '*.so.*[0-9]' -o {archives.FIND} \\) -type f -print"
        listings.append(f'command -p find "$here" -mindepth 1 \\( {pruned} \\) -prune -o {libraries}')
    scratch = "|".join(
        f"{shlex.quote(folder)}*" for folder in (*origins.SCRATCH_FOLDERS, origins.build_folders())
    )
    return f"""{_COPY_FUNCTION}
root= here=$(pwd -P)
{{ {"; ".join(listings)}; }} 2>/dev/null | command -p sort -u | while read -r path; do
  case $path in
  *-packages/*) if {origins.lists_as_own('"${path##*-packages/}"')}; then copy "$path"; fi;;
  "$here"/*|{scratch})
    [ -f "$path" ] || {{ command -p mkdir -p "$copies" && : >"$copies/{_LACKS_A_FILE}"; }}
    copy "$path"
    case $path in *.a) {archives.COPY_THIN_MEMBERS};; esac;;
  esac
done 2>/dev/null"""


def _own_binaries(
    plan: Plan, exclusions: Sequence[str], architecture: Architecture, outcome: Outcome
) -> dict[str, Path]:
    from orchestrator.axes.tier.scan.machines import architecture_in

    whose, found = origins.read(outcome.evidence), {}
    for label, path in (*_deleted(outcome), *_copied(outcome)):
        label = origins.as_shown(label, outcome.workspace)
        if not whose.is_own(label) or is_excluded(exclusions, label) or not is_binary(path):
            continue
        # These are the members of thin archives.
        if label.endswith(".o"):
            continue
        if architecture_in(path) is architecture and not (
            ".so" in label and _RUST_MACROS in path.read_bytes()
        ):
            found[label] = path
    # `build` did not make a library that is checked in, so that is asked for only if it ran.
    is_input = plan.is_unchanged_input
    if checked_in := [label for label, path in found.items() if is_input and is_input(label, path)]:
        code = code_rows.read_all(launches.folders(outcome.evidence))
        ran = {origins.as_shown(file.path, outcome.workspace) for file in code.files.values()}
        for label in set(checked_in) - ran:
            del found[label]
    return found


def _deleted(outcome: Outcome) -> Iterator[tuple[str, Path]]:
    """Yield the emulator's copy of each file that `run` deleted, as `go test` does, if it has the code."""
    from orchestrator.axes.tier.scan.elf import holds_code

    copies = outcome.evidence / _COPIES
    if not (copies / _LACKS_A_FILE).exists():
        return
    for file in code_rows.read_all(launches.folders(outcome.evidence)).files.values():
        if file.kept and not (copies / file.path.lstrip("/")).exists() and holds_code(file.kept):
            yield file.path, file.kept


def is_excluded(exclusions: Sequence[str], label: str) -> bool:
    return _matcher([glob.removeprefix("!") for glob in exclusions])(label)


def _inspect(
    binaries: Callable[[Outcome], Mapping[str, Path]], outcome: Outcome, ask: Ask, *, is_default: bool = False
) -> Scanned:
    # Imported here, since they load the ELF reader.
    from orchestrator.axes.tier.coverage.debug_files import fetch_debug_file
    from orchestrator.axes.tier.scan.cached import cached_contents

    copies = outcome.evidence / _COPIES
    files = {}
    try:
        found = binaries(outcome)
        distinct = _distinct(found)
        static = {label: path for label, path in distinct.items() if is_default and label.endswith(".a")}
        linked = {label: path for label, path in distinct.items() if label not in static}
        for label, path in linked.items():
            may_have_one = not label.startswith("/") or (copies / _HAS_DEBUG_FILES).exists()
            debug = fetch_debug_file(path, label, ask, copies / ".fetched") if may_have_one else None
            files[label] = cached_contents(path, label, debug, ask)
        files |= archives.left_out_of(files, list(linked.values()), static, ask)
    except UsageError as error:
        return Scanned({}, error)
    finally:
        remove_tree(copies)
    return Scanned(_one_of_each_build(files), seen=frozenset(found))


def _one_of_each_build(files: Mapping[str, Contents]) -> dict[str, Contents]:
    """Keep the copy with the most names, since each copy of a build is credited with the same runs."""

    def preference(label: str) -> tuple[int, int, str]:
        return -sum(bool(kernel.function.symbols) for kernel in files[label].kernels), len(label), label

    first: dict[str, str] = {}
    for label in sorted(files, key=preference):
        first.setdefault(files[label].identity or label, label)
    return {label: files[label] for label in sorted(first.values())}


def _binaries(wanted: Sequence[str], architecture: Architecture, outcome: Outcome) -> dict[str, Path]:
    """Return the binaries that the globs match.

    A glob that matches none raises `UsageError`, since it would ask for nothing and so always hold.
    """
    from orchestrator.axes.tier.scan.machines import architecture_in

    for link in filter(_matcher(wanted), outcome.links):
        hint = "name the file that it leads to, by its absolute path if that is in the image"
        raise UsageError(f"{link} is a link to no file of the workspace", hint)
    named = {
        label: path for label, path in _collected(outcome) if _matcher(wanted)(label) and is_binary(path)
    }
    # A cross build also makes tools for this machine, and an image may hold a library for each architecture.
    ours = {label: path for label, path in named.items() if architecture_in(path) in (architecture, None)}
    for glob in (glob for glob in wanted if not globs.excludes(glob)):
        if not any(map(_matcher([glob]), ours)):
            if any(map(_matcher([glob]), named)):
                cause = f"{glob!r} matches no binary that was built for {architecture.title}"
                raise UsageError(cause, "build it with $CC, which compiles for the cell's chip")
            hint = (
                "name a program or library; a relative path is in the workspace, an absolute one in the image"
            )
            raise UsageError(f"{glob!r} matches no binary after run", hint)
    return ours


def _collected(outcome: Outcome) -> Iterator[tuple[str, Path]]:
    yield from ((name, outcome.files / name) for name in outcome.paths())
    yield from _copied(outcome)


def _copied(outcome: Outcome) -> Iterator[tuple[str, Path]]:
    copies = outcome.evidence / _COPIES
    yield from ((f"/{path.relative_to(copies).as_posix()}", path) for path in copies.rglob("*"))


def _matcher(wanted: Sequence[str]) -> Callable[[str], bool]:
    """Return a matcher in which absolute globs take only absolute paths, and relative ones only relative."""
    relative = globs.matcher([glob for glob in wanted if not _is_absolute(glob)])
    absolute = globs.matcher([glob.replace("/", "", 1) for glob in wanted if _is_absolute(glob)])
    return lambda path: absolute(path[1:]) if path.startswith("/") else relative(path)


def _distinct(files: Mapping[str, Path]) -> dict[str, Path]:
    """Keep each file once, under its shortest name, since `libfoo.so*` matches a library and its links."""
    first: dict[str, str] = {}
    for label in sorted(files, key=lambda label: (len(label), label)):
        first.setdefault(digest_of(files[label]) if len(files) > 1 else "", label)
    return {label: files[label] for label in sorted(first.values())}
