"""Implement `proofmatrix try`."""

from __future__ import annotations

import json
import shlex
import shutil
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from orchestrator.commands.trying import Request, try_command
from orchestrator.errors import ExitCode, UsageError
from orchestrator.model import Verdict
from orchestrator.support.progress import Listener
from orchestrator.support.text import inert
from orchestrator.terminal.plain import PlainProgress, is_terminal
from orchestrator.terminal.trying import as_json, as_text

#: The first of these verdicts that any chip has decides. One that could not be tried is no pass.
_EXIT_CODES = {
    Verdict.FAILED: ExitCode.NOT_GREEN,
    Verdict.UNPROVEN: ExitCode.NOT_GREEN,
    Verdict.ERROR: ExitCode.BROKEN,
    Verdict.UNAVAILABLE: ExitCode.UNAVAILABLE,
}


class _Progress(PlainProgress):
    def doing(self, what: str, *, is_cell: bool = False) -> AbstractContextManager[Listener]:  # type: ignore[override]
        """Name each chip only to a person who is waiting."""
        if is_cell and not is_terminal(sys.stderr):
            return nullcontext(lambda output: None)
        return super().doing(what, is_cell=is_cell)


def main(arguments: Namespace) -> ExitCode:
    _require_command(arguments)
    given = {
        "checks": ["*", *(arguments.checks or ())],
        "code": arguments.code,
        "may_crash": arguments.may_crash,
    }
    request = Request(
        command=arguments.args,
        named=[value.strip() for text in arguments.tier or () for value in text.split(",")],
        takes_all=arguments.all,
        keys={key: value for key, value in given.items() if value},
        jobs=arguments.jobs,
        mutate=arguments.mutate,
    )
    trial = try_command(request, _Progress(sys.stderr, 0))
    verdicts = {record.verdict for record in trial.records.values()}
    if arguments.json:
        print(json.dumps(as_json(trial), indent=2))
    elif verdicts == {Verdict.UNAVAILABLE}:
        print(inert(f"error: {next(iter(trial.records.values())).reason}"), file=sys.stderr)
    else:
        print(inert(as_text(trial)))
    if trial.mutant_faults:
        verdicts.add(Verdict.ERROR)
    return next((code for verdict, code in _EXIT_CODES.items() if verdict in verdicts), ExitCode.OK)


def _require_command(arguments: Namespace) -> None:
    if arguments.misplaced or not arguments.args:
        command = shlex.join([*arguments.misplaced, *arguments.args]) or "./my_test"
        raise UsageError("try takes its command after --", f"write `proofmatrix try -- {command}`")
    program = arguments.args[0]
    if shutil.which(program):
        return
    hint = "name a program; for a line of the shell, write `proofmatrix try -- sh -c 'LINE'`"
    if shutil.which(f"./{program}"):
        hint = f"write ./{program}"
    elif Path(program).is_file():
        raise UsageError(f"{program} is not executable", f"run `chmod +x {shlex.quote(program)}`")
    elif "=" in program:
        hint = f"write `proofmatrix try -- env {shlex.join(arguments.args)}`"
    elif "/" in program and " " not in program:
        hint = "build it first, or correct its path"
    raise UsageError(f"the command {program!r} was not found", hint)
