"""Write the single `sh` script that a sandbox runs, and the files that go with it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from orchestrator.model import Plan
from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import CONTROL, SCRIPT
from orchestrator.runtimes.crash_checks import with_crash_checks
from orchestrator.runtimes.network import network_access
from orchestrator.support.verbose import log

EVIDENCE = f"{CONTROL}/evidence"
_LAUNCHER = f"{CONTROL}/launch"


def shell_command(command: str, args: Sequence[str] = (), *, stop_at_failure: bool = True) -> str:
    """Return a command line that hands a user's command to `sh -c` as one word."""
    log.debug("command: %s", command)
    has_lines = "\n" in command.strip()
    if not stop_at_failure:
        command = with_crash_checks(command)
    return shlex.join(["/bin/sh", "-ec" if has_lines and stop_at_failure else "-c", command, "sh", *args])


def control_files(lines: Sequence[str], root: str, *, network: bool) -> list[Member]:
    access, files = network_access(root) if network else ([], [])
    return [archive.folder(CONTROL), archive.file(SCRIPT, _encoded([*access, *lines])), *files]


def leaves_evidence(plan: Plan) -> bool:
    return bool(plan.after or plan.launcher)


def cell_files(plan: Plan, root: str) -> list[Member]:
    set_evidence = f"evidence={shlex.quote(f'{root}/{EVIDENCE}')}"
    files = control_files([set_evidence, *_cell_lines(plan, root)], root, network=plan.network)
    if leaves_evidence(plan):
        files.append(archive.folder(EVIDENCE))
    if plan.launcher:
        # It carries its own settings, since test drivers may clear the environment before they call it.
        files.append(archive.file(_LAUNCHER, _encoded(["#!/bin/sh", set_evidence, plan.launcher])))
    return files


def _cell_lines(plan: Plan, root: str) -> list[str]:
    lines = []
    run = shell_command(plan.run, plan.args, stop_at_failure=plan.stop_at_failure) if plan.run else ":"
    launcher = shlex.quote(f"{root}/{_LAUNCHER}")
    if plan.launcher and not plan.wrap:
        lines.append(f"export MATRIX_LAUNCHER={launcher}")
    elif plan.launcher and plan.run:
        run = f"{launcher} {run}"
    return [*lines, run, "status=$?", *(f"(\n{step}\n)" for step in plan.after), 'exit "$status"']


def _encoded(lines: Sequence[str]) -> bytes:
    return os.fsencode("\n".join(lines) + "\n")
