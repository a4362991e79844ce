"""Submit, query and cancel one job array through Slurm's own commands."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import BrokenError, UsageError

RUNNING, PENDING, COMPLETED = "RUNNING", "PENDING", "COMPLETED"
#: This is our name for a task that Slurm no longer lists. Slurm drops a waiting task once it is cancelled.
GONE = "CANCELLED or forgotten"
_ENDED = {COMPLETED, GONE, "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL"}
_ENDED |= {"OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_RESERVED_OPTIONS = re.compile(r"(--(?:array|wait|wrap|requeue|test-only))(?:=|$)|(-a)|(-W)$")
# The user's defaults for these commands could hide our tasks, or make a command wait.
_HIDDEN_VARIABLES = ("SQUEUE_", "SCANCEL_", "SBATCH_WAIT")
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class State:
    name: str
    #: This says why a task is waiting.
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return self.name in _ENDED


def read_options(given: Sequence[str]) -> list[str]:
    """Return sbatch's options as words. Each text may hold several of them, quoted as in a shell."""
    try:
        words = [word for text in given for word in shlex.split(text)]
    except ValueError as error:
        raise UsageError(f"--sbatch: {error}", "quote the options as a shell would") from None
    for word in words:
        if found := _RESERVED_OPTIONS.match(word):
            hint = (
                "leave it out, because proofmatrix makes the job array and waits for it; "
                "--tasks N sets its size"
            )
            raise UsageError(f"--sbatch cannot take {found[found.lastindex or 0]}", hint)
    return words


@dataclass(frozen=True)
class Array:
    id: str
    size: int
    cluster: str = ""

    @classmethod
    def submit(cls, command: Sequence[str], size: int, logs: Path, options: Sequence[str]) -> Array:
        """Submit the array. Its tasks count from 1, and each prints into `logs/NUMBER.log`."""
        defaults = ["--job-name=proofmatrix", f"--output={str(logs).replace('%', '%%')}/%a.log"]
        # A task that ran twice could change records that were already counted.
        fixed = ["--parsable", "--no-requeue", f"--array=1-{size}"]
        done = _call(["sbatch", *defaults, *options, *fixed], f"#!/bin/sh\nexec {shlex.join(command)}\n")
        if not done.returncode and (found := re.search(r"^(\d+)(?:;(\S+))?$", done.stdout, re.MULTILINE)):
            return cls(found[1], size, found[2] or "")
        if re.search(
            "contact slurm controller|configuration source|timed out|authenticat", done.stderr, re.I
        ):
            raise _no_answer(done)
        hint = "check the options in --sbatch; if the array is too large, make it smaller with --tasks N"
        raise UsageError(f"Slurm refused the job: {_error_text(done)}", hint)

    def states(self) -> dict[int, State]:
        flags = ["--noheader", "--all", "--array", "--states=all", "--format=%K %T %r", f"--jobs={self.id}"]
        done = _call(["squeue", *self._cluster_flags, *flags])
        if done.returncode and "Invalid job id" not in done.stderr:
            raise _no_answer(done)
        lines = re.findall(r"^(\d+) (\S+) (.*)$", done.stdout, re.MULTILINE)
        listed = {int(number): State(name, reason) for number, name, reason in lines}
        return {number: listed.get(number, State(GONE)) for number in range(1, self.size + 1)}

    def cancel(self) -> None:
        if (done := _call(["scancel", *self._cluster_flags, "--quiet", self.id])).returncode:
            raise BrokenError(f"cannot cancel the array: {_error_text(done)}", f"run `scancel {self.id}`")

    @property
    def _cluster_flags(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []


def _call(command: Sequence[str], script: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            env={name: value for name, value in os.environ.items() if not name.startswith(_HIDDEN_VARIABLES)},
            timeout=_TIMEOUT_SECONDS,
            # Ctrl-C must not cut sbatch short, or it could leave an array whose id we never learn.
            start_new_session=True,
        )
    except FileNotFoundError:
        hint = "run this on a machine that can submit to Slurm, or leave out --on slurm"
        raise UsageError(f"{command[0]} is not on PATH", hint) from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BrokenError(f"{command[0]} failed: {error}", "check that `sinfo` answers") from None


def _no_answer(done: subprocess.CompletedProcess[str]) -> BrokenError:
    return BrokenError(f"Slurm does not answer: {_error_text(done)}", "check that `sinfo` answers")


def _error_text(done: subprocess.CompletedProcess[str]) -> str:
    return "; ".join(done.stderr.strip().splitlines()[-5:]) or f"it exited with status {done.returncode}"
