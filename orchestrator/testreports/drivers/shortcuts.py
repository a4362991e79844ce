"""Make a suite's `run` stop at its first failure, or run only the test that reached a kernel."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrator.units import Lead

#: This runs the suite with some arguments, and returns what it printed.
Printed = Callable[[tuple[str, ...]], str]

#: The driver's command, up to the arguments of `run`, and its option that stops at the first failure.
_CTEST = re.compile(r"\bctest\b")
_PYTEST = re.compile(r"\bpytest\b")
_STOP_OPTIONS = {
    _CTEST: "--stop-on-failure",
    _PYTEST: "--exitfirst",
    re.compile(r"\bgo test\b"): "-failfast",
    re.compile(r" -test\.\w"): "-test.failfast",
}
_COMMAND_WITH_ARGUMENTS = re.compile(r'[^\n;&|]*"\$@"')
_PLAIN_PYTEST_NAME = re.compile(r"[\w.\[\]-]+")


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    args: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    #: This option is taken out of `run`.
    without: str = ""
    #: If this is set, the launcher skips every program with another name.
    program: str = ""


def stopping_early(run: str) -> Shortcut:
    args = [option for driver, option in _STOP_OPTIONS.items() if _gets_the_arguments(driver, run)]
    without = " --no-fail-fast" if "cargo" in run else ""
    return Shortcut(args=tuple(args[:1]), env=(("GTEST_FAIL_FAST", "1"),), without=without)


def only(lead: Lead, run: str, printed: Printed, *, can_skip_programs: bool) -> Shortcut | None:
    """Return a way to run little more than one test, if there is one. The test may need others to pass."""
    words = _words(lead.command)
    if "::" in lead.test:
        name = lead.test.partition("[")[0].rpartition("::")[2]
        with_parameters = lead.test[lead.test.rfind(f"::{name}") + 2 :]
        chosen = with_parameters if _PLAIN_PYTEST_NAME.fullmatch(with_parameters) else name
        return Shortcut(args=("-k", chosen)) if _gets_the_arguments(_PYTEST, run) else None
    args: tuple[str, ...] = ()
    if words and _gets_the_arguments(_CTEST, run):
        name = _ctest_name(words, printed(("--show-only=json-v1",)))
        args = ("-R", f"^{re.escape(name)}$") if name else ()
    shortcut = Shortcut(
        args=args,
        env=(("GTEST_FILTER", lead.test),) if lead.test else (),
        program=words[0].rpartition("/")[2] if words and can_skip_programs and "cargo" in run else "",
    )
    return None if shortcut == Shortcut() else shortcut


def _gets_the_arguments(driver: re.Pattern[str], run: str) -> bool:
    """Say whether only this driver gets them. Any other program might fail on its options."""
    commands = _COMMAND_WITH_ARGUMENTS.findall(run.replace("\\\n", " "))
    return bool(commands) and all(map(driver.search, commands))


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        # A long command line was cut short.
        return command.split()[:1]


def _ctest_name(words: Sequence[str], listing: str) -> str:
    """Return the test whose command is most like a process's. A script may have started the process."""
    try:
        tests = json.JSONDecoder().raw_decode(listing, listing.index("{\n"))[0]["tests"]
        commands = {str(test["name"]): " ".join(test.get("command", ())) for test in tests}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return ""
    program = words[0].rpartition("/")[2]
    likeness = {}
    for name, command in commands.items():
        parts = set(re.split(r"[\s;=]", command))
        if any(part.rpartition("/")[2] == program for part in parts):
            shared = [word for word in words if word in parts or word in command.split()]
            likeness[name] = len(shared), -len(command)
    return max(likeness, key=likeness.__getitem__, default="")
