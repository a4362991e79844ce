"""Implement `proofmatrix init`."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from orchestrator.axes import BUILT_IN
from orchestrator.commands.init import propose
from orchestrator.commands.init.draft import matrix_text
from orchestrator.commands.init.noxfile import Noxfile
from orchestrator.commands.init.origin import own_origin
from orchestrator.commands.init.sources import Sources
from orchestrator.errors import ExitCode, UsageError
from orchestrator.inputs.project import DEFAULT_RESULTS, Project
from orchestrator.matrix import find_matrix
from orchestrator.support.text import visible
from orchestrator.terminal.plain import shown

_LOCAL_INSTALL = (
    "Before you use GitHub Actions, change `install` under [github] to an address that its runners can reach."
)


def main(arguments: Namespace) -> ExitCode:
    path = find_matrix(arguments.file or "matrix.toml")
    if path.is_dir() or not path.parent.is_dir():
        fault = "is a folder" if path.is_dir() else "is in a folder that does not exist"
        raise UsageError(f"{shown(path)} {fault}", "name the file to write: -f PROJECT/matrix.toml")
    noxfile = Noxfile(path)
    if os.path.lexists(path):
        print(f"kept {shown(path)}, which already exists")
        advice: Sequence[str] = ()
    else:
        advice = _start_matrix(path, Path(arguments.results or path.with_name(DEFAULT_RESULTS)), noxfile)
    _start_noxfile(noxfile)
    command = "proofmatrix run" + (f" -f {shlex.quote(arguments.file)}" if arguments.file else "")
    print("", *map(visible, advice), f"next: {command}", sep="\n")
    return ExitCode.OK


def _start_matrix(path: Path, results: Path, noxfile: Noxfile) -> list[str]:
    """Write a first matrix file, and return what the user should attend to before the first run."""
    sources = Sources(path.parent, Project(path.parent, path, results).inputs(None).files)
    starts = propose(sources, taken=noxfile.session_names)
    suites = [suite for start in starts for suite in start.suites]
    origin = own_origin()
    _write(path, "xb", matrix_text(starts, origin).encode())
    print(f"found {'; '.join(suite.found for suite in suites)}")
    print(f"wrote {shown(path)}")
    return [
        *(note for suite in suites for note in suite.notes),
        *(
            f"Have git ignore {folder}/. Otherwise it is copied into every cell, "
            "and each change in it makes the results stale."
            for folder in sources.generated
        ),
        *[_LOCAL_INSTALL] * bool(origin and origin.is_local),
        *(start.advice for start in starts),
        *(f"No test command was found. Set `run` in [suite.{s.name}]." for s in suites if not s.is_complete),
    ]


def _start_noxfile(noxfile: Noxfile) -> None:
    name = shown(noxfile.path)
    if noxfile.registers:
        print(f"kept {name}, which already registers the sessions")
    elif clashes := sorted(noxfile.session_names & {"gate", *BUILT_IN}):
        print(
            f"kept {name} unchanged, because proofmatrix would replace one of its sessions; "
            f"rename its session {clashes[0]}, and run init again"
        )
    else:
        _write(noxfile.path, "ab", noxfile.addition())
        added = f"added the matrix's sessions to {name}; `nox` with no arguments now runs the cells too"
        print(added if noxfile.content else f"wrote {name}")


def _write(path: Path, mode: str, content: bytes) -> None:
    try:
        with path.open(mode) as file:
            file.write(content)
    except OSError as error:
        raise UsageError(
            f"cannot write {shown(path)}: {error.strerror}", "make it and its folder writable"
        ) from None
