"""Run many commands in one sandbox, and tell their outputs apart. The image needs only a shell."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrator.errors import BrokenError


@dataclass(frozen=True)
class Reply:
    stdout: str
    stderr: str
    status: int

    @property
    def first_line(self) -> str:
        return (self.stderr + self.stdout).strip().partition("\n")[0][:200]


def run_each(commands: Sequence[str], run_script: Callable[[str], str]) -> list[Reply]:
    """Run the commands in order, each in a subshell of its own."""
    # The mark is random, so no text in a model can be mistaken for the end of a reply.
    mark = f"\nproofmatrix_{os.urandom(8).hex()}\n"
    script = "\n".join(
        f"""{{ said=$({{ {command}; }} 2>&1 >&3); }} 3>&1; printf '{mark}%s{mark}%s{mark}' "$said" $?"""
        for command in commands
    )
    *parts, rest = run_script(f"ulimit -c 0\n{script}").split(mark)
    if len(parts) != 3 * len(commands):
        cause = f"the output of the TOSA tools was cut short: {rest.strip()[-200:] or 'they were killed'}"
        raise BrokenError(cause, "check that the container engine has memory and disk space to spare")
    return list(map(Reply, parts[::3], parts[1::3], map(int, parts[2::3])))
