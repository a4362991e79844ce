"""Write the single `sh` script that a sandbox runs, and the files that go with it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from orchestrator.model import Plan
from orchestrator.runtimes import archive, shell
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import CONTROL, SCRIPT
from orchestrator.runtimes.network import network_access

EVIDENCE = f"{CONTROL}/evidence"
#: Each step of `run` that ended leaves its status here, in a file that is named by its number.
STEPS = f"{CONTROL}/steps"
#: A file with this suffix says that the step got as far as its last command.
REACHED_END = ".last"
#: A file with this suffix has the statuses of the parts of the pipe that failed.
PIPE = ".pipe"
NO_PIPEFAIL = "no-pipefail"
_LAUNCHER = f"{CONTROL}/launch"
#: The status of `timeout`, of a program that cannot be started, or of a signal.
_CRASHES = "12[4679]|1[3-8][0-9]|19[0-2]"
#: A report's time tells which step wrote it, and a container engine gives only whole seconds.
_PAUSE = "command -p sleep 1.1 2>/dev/null || command -p sleep 2 || { proofmatrix_status=127; break; }"


def shell_command(command: str) -> str:
    """Return the lines that run `setup` or `build`, and end with its status."""
    refusal = [shell.refusal()] if shell.may_have_pipe(command) else []
    return "\n".join([shell.CHOOSE_SHELL, *refusal, shell.invocation(command) + shell.advice(command)])


def control_files(lines: Sequence[str], root: str, *, network: bool) -> list[Member]:
    access, files = network_access(root) if network else ([], [])
    return [archive.folder(CONTROL), archive.file(SCRIPT, _encoded([*access, *lines])), *files]


def leaves_evidence(plan: Plan) -> bool:
    return bool(plan.after or plan.launcher)


def steps_of(plan: Plan) -> tuple[str, ...]:
    return plan.steps or ((plan.run,) if plan.run else ())


def cell_files(plan: Plan, root: str) -> list[Member]:
    set_evidence = f"evidence={shlex.quote(f'{root}/{EVIDENCE}')}"
    files = control_files([set_evidence, *_cell_lines(plan, root)], root, network=plan.network)
    files.append(archive.folder(STEPS))
    if leaves_evidence(plan):
        files.append(archive.folder(EVIDENCE))
    if plan.launcher:
        # It carries its own settings, since test drivers may clear the environment before they call it.
        files.append(archive.file(_LAUNCHER, _encoded(["#!/bin/sh", set_evidence, plan.launcher])))
    return files


def _cell_lines(plan: Plan, root: str) -> list[str]:
    lines = [shell.CHOOSE_SHELL, "proofmatrix_status=0"]
    if plan.launcher and not plan.wrap:
        lines.append(f"export MATRIX_LAUNCHER={shlex.quote(f'{root}/{_LAUNCHER}')}")
    if shell.may_have_pipe(plan.run or ""):
        refused = shlex.quote(f"{root}/{STEPS}/{NO_PIPEFAIL}")
        lines += [f"if {shell.LACKS_PIPEFAIL}; then : >{refused}; fi", shell.refusal()]
    lines.append("while :; do")
    for number, step in enumerate(steps_of(plan), 1):
        lines += _step_lines(plan, number, step, root)
    return [*lines, "break; done", *(f"(\n{step}\n)" for step in plan.after), 'exit "$proofmatrix_status"']


def _step_lines(plan: Plan, number: int, step: str, root: str) -> list[str]:
    """Return the lines that run one step and note how it ended. They leave the loop if no other may run."""
    note = f"{root}/{STEPS}/{number}"
    lines, advice = [], shell.advice(step)
    if not plan.stop_at_failure:
        advice = ""
        if number > 1:
            lines.append(_PAUSE)
        start = shell.last_command(step)
        if start == 0:
            lines.append(f": >{shlex.quote(note + REACHED_END)}")
        elif start:
            step = shell.with_mark(step, start, note + REACHED_END)
        step = shell.with_pipe_noted(step, note + PIPE)
    launcher = f"{shlex.quote(f'{root}/{_LAUNCHER}')} " if plan.launcher and plan.wrap else ""
    return [
        *lines,
        launcher + shell.invocation(step, plan.args) + advice,
        "proofmatrix_step=$?",
        f'echo "$proofmatrix_step" >{shlex.quote(note)}',
        "case $proofmatrix_step in",
        "0) ;;",
        f"{'*' if plan.stop_at_failure else _CRASHES}) proofmatrix_status=$proofmatrix_step; break;;",
        "*) proofmatrix_status=$proofmatrix_step;;",
        "esac",
    ]


def _encoded(lines: Sequence[str]) -> bytes:
    return os.fsencode("\n".join(lines) + "\n")
