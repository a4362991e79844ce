"""Tell a crash that a test expected from a crash that nobody saw, in a run that did not fail.

The emulator reports every process that dies of a fault. That includes the child that a death test forks on
purpose, and also a test program whose exit status was lost, as in `./test | tee log`.
"""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import PurePosixPath

from orchestrator.axes.tier.emulators.launches import read_note
from orchestrator.axes.tier.evidence.counts import CodeCounts
from orchestrator.axes.tier.evidence.shell_commands import Command, commands_in
from orchestrator.model import Cell, Outcome
from orchestrator.support import globs

#: dash and BusyBox print such a line when a command that they started dies, even inside a pipeline.
_SHELL_SAW_A_CRASH = re.compile(
    r"^(Segmentation fault|Bus error|Illegal instruction|Floating point exception|Trace/breakpoint trap)"
    r"( \(core dumped\))?$",
    re.MULTILINE,
)
_OPERATORS = re.compile(r"[|;]|(?<![&>])&(?![&>])")
#: Every googletest program defines symbols in the namespace `testing`.
_GOOGLETEST_SYMBOL = "_ZN7testing"


class Expectations:
    """What a run's command, reports and log say about the programs that died in it."""

    def __init__(self, cell: Cell, outcome: Outcome, counts: CodeCounts | None) -> None:
        self._run, self._junit = cell.settings.run or "", cell.settings.junit
        self._outcome, self._counts = outcome, counts
        self._commands = commands_in(self._run)

    def hiding_command(self, program: str) -> Command | None:
        """Return the command of `run` in which this program may have died without anything noticing."""
        own = [command for command in self._commands if command.may_start(program)]
        # A program that `run` does not name was started by a driver such as ctest, which may be piped too.
        suspects = [c for c in own if c.loses_status] if own else [c for c in self._commands if c.is_piped]
        if own and suspects and self.shell_saw_a_crash:
            return suspects[0]
        if self._googletest_passed(program):
            return None
        return next((command for command in suspects if not self._writes_the_report(command)), None)

    def expects_a_trap_in(self, program: str) -> bool:
        """Say whether something would have shown it if the program itself had died, and not a child of it."""
        status_is_kept = program in re.split(r"[\s/]", self._run) and not _OPERATORS.search(self._run)
        return bool(self._junit) or status_is_kept or self._googletest_passed(program)

    @cached_property
    def shell_saw_a_crash(self) -> bool:
        return bool(_SHELL_SAW_A_CRASH.search(self._log))

    @cached_property
    def _log(self) -> str:
        return read_note(self._outcome.log) or ""

    def _writes_the_report(self, command: Command) -> bool:
        """Say whether `junit` reads this command's report, which a crash would have spoilt."""
        if not self._junit:
            return False
        reports = filter(globs.matcher(self._junit), self._outcome.paths())
        names = {PurePosixPath(path).name for path in (*self._junit, *reports)}
        # With a glob such as `out/*.xml`, the command may name the file through a variable.
        names |= {name.rpartition("*")[2] for name in names} - {""}
        writers = [each for each in self._commands if any(name in str(each) for name in names)]
        return command in writers if writers else len(self._commands) == 1

    def _googletest_passed(self, program: str) -> bool:
        """Say whether each googletest program ended with a pass, and this program may be one of them."""
        if not 0 < self._log.count("[==========] Running") == self._log.count("[  PASSED  ]"):
            return False
        files = self._counts.files if self._counts else ()
        symbols = [symbol for file in files if file.label == program for symbol in file.names.symbols()]
        is_stripped = "main" not in symbols and "_start" not in symbols
        return is_stripped or any(symbol.startswith(_GOOGLETEST_SYMBOL) for symbol in symbols)
