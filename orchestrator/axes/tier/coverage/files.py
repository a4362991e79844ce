"""Bring back the files that `must_cover` names, with their debug files, and scan them."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage.keys import MUST_COVER
from orchestrator.axes.tier.isa import Architecture, architecture_of, find_chip
from orchestrator.axes.tier.scan.files import is_binary
from orchestrator.errors import UsageError
from orchestrator.model import Ask, Cell, Outcome, Plan
from orchestrator.support import globs
from orchestrator.support.files import remove_tree

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.kernels import Contents

#: The folder of the evidence that takes copies of the image's files. It is removed once they are scanned.
_COPIES = "must-cover"
#: This file in it says that the image has debug files, which are then worth another container to fetch.
_HAS_DEBUG_FILES = ".has-debug-files"
_COPY_FUNCTION = f"""IFS=
copy() {{
  [ -f "$1" ] || return 0
  copy=$evidence/{_COPIES}${{1#"$root"}}
  command -p mkdir -p "${{copy%/*}}" && command -p cp -fL "$1" "$copy"
  system=$root/usr/lib/debug
  for debug in "$system"/* "$system/.build-id" "${{1%/*}}"/*.debug "${{1%/*}}/.debug"; do
    [ ! -e "$debug" ] || : >"$evidence/{_COPIES}/{_HAS_DEBUG_FILES}"
  done
}}"""


@dataclass(frozen=True)
class _Scanned:
    files: Mapping[str, Contents]
    error: UsageError | None = None


def add_to(plan: Plan, cell: Cell) -> Plan:
    if not (wanted := cell.settings.options.get(MUST_COVER)):
        return plan
    in_image = [glob for glob in wanted if glob.startswith("/")]
    architecture = architecture_of(find_chip(cell.axes[AXIS]))
    return replace(
        plan,
        collect=(*plan.collect, tuple(glob for glob in wanted if not _is_absolute(glob))),
        after=(*plan.after, _copying(in_image)) if in_image else plan.after,
        inspections={**plan.inspections, MUST_COVER: partial(_inspect, wanted, architecture)},
    )


def scanned_files(outcome: Outcome) -> Mapping[str, Contents]:
    """Return each file by the path that the user knows. Raises `UsageError` where one was not scanned."""
    scanned = outcome.inspected.get(MUST_COVER)
    if not isinstance(scanned, _Scanned):
        return {}
    if scanned.error:
        raise UsageError(f"{MUST_COVER}: {scanned.error.cause}", scanned.error.hint)
    return scanned.files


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


def _inspect(wanted: Sequence[str], architecture: Architecture, outcome: Outcome, ask: Ask) -> _Scanned:
    # Imported here, since they load the ELF reader.
    from orchestrator.axes.tier.coverage.debug_files import fetch_debug_file
    from orchestrator.axes.tier.scan.cached import cached_contents

    copies = outcome.evidence / _COPIES
    files = {}
    try:
        for label, path in _distinct(_binaries(wanted, architecture, outcome)).items():
            may_have_one = not label.startswith("/") or (copies / _HAS_DEBUG_FILES).exists()
            debug = fetch_debug_file(path, label, ask, copies / ".fetched") if may_have_one else None
            files[label] = cached_contents(path, label, debug, ask)
    except UsageError as error:
        return _Scanned({}, error)
    finally:
        remove_tree(copies)
    return _Scanned(files)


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
    copies = outcome.evidence / _COPIES
    yield from ((f"/{path.relative_to(copies).as_posix()}", path) for path in copies.rglob("*"))


def _matcher(wanted: Sequence[str]) -> Callable[[str], bool]:
    """Return a matcher in which absolute globs take only absolute paths, and relative ones only relative."""
    relative = globs.matcher([glob for glob in wanted if not _is_absolute(glob)])
    absolute = globs.matcher([glob.replace("/", "", 1) for glob in wanted if _is_absolute(glob)])
    return lambda path: absolute(path[1:]) if path.startswith("/") else relative(path)


def _distinct(files: Mapping[str, Path]) -> dict[str, Path]:
    """Keep each file once, under its shortest name, since `libfoo.so*` matches a library and its links."""
    from orchestrator.axes.tier.scan.cached import digest_of

    first: dict[str, str] = {}
    for label in sorted(files, key=lambda label: (len(label), label)):
        first.setdefault(digest_of(files[label]) if len(files) > 1 else "", label)
    return {label: files[label] for label in sorted(first.values())}
