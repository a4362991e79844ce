"""Make a suite stop at its first failure, or run only the test that reached a kernel.

What the suite printed says which driver ran. Its options go through a variable or the launcher where that
is possible, and otherwise through "$@". Nothing here knows whether they arrive, so each needs a control run.
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from orchestrator.model import Plan
from orchestrator.testreports.drivers.base import lines
from orchestrator.units import Lead

#: The launcher leaves this file among the evidence once it has seen a failure, and then skips the rest.
STOPPED = "stopped"

#: Each of these matches a passing run's log or report.
_CTEST = lines(r'^\d+% tests passed|<testcase [^<>]* status="run">')
_GO = lines(r'^ok  \t\S+\t|^\x16?--- PASS: |"Action":"pass"|<property name="go\.version"')
_CARGO = lines(r"^test result: ok\. ")
_PYTEST_OPTIONS = "PYTEST_ADDOPTS"
_PLAIN_PYTEST_NAME = re.compile(r"[\w.\[\]-]+")
# A Rust test program has no option that stops it, but it ends once nobody reads its output.
_STOP_AT_LINE = """\
[ ! -e "$evidence/{stopped}" ] || exit 0
{{ (
{launcher}
); echo $? >"$evidence/status-$$"; }} | while IFS= read -r line || [ -n "$line" ]; do
    printf '%s\\n' "$line"
    case $line in {pattern}) : >"$evidence/{stopped}"; break;; esac
done
read -r proofmatrix_status <"$evidence/status-$$"
exit "$proofmatrix_status"
"""


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    #: Whether it leaves tests out even when all pass, and the test that it is meant to run, if that is known.
    is_partial: bool = False
    test: str = ""
    args: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    #: These are for each test program. With a launcher that wraps all of `run`, they go through "$@".
    program_args: tuple[str, ...] = ()
    #: Any other launcher skips the programs of another name, and all after a line that matches the pattern.
    program: str = ""
    last_line: str = ""

    def applied_to(self, plan: Plan) -> Plan:
        env = dict(self.env)
        if own_options := {**plan.passed_env, **plan.env}.get(_PYTEST_OPTIONS):
            env[_PYTEST_OPTIONS] = f"{own_options} {env.get(_PYTEST_OPTIONS, '')}"
        plan = replace(plan, args=self.args, env={**plan.env, **env})
        if plan.wrap:
            return replace(plan, args=(*self.args, *self.program_args))
        launcher = f'set -- "$@" {shlex.join(self.program_args)}\n{plan.launcher}'
        if self.program:
            launcher = f'[ "${{1##*/}}" = {shlex.quote(self.program)} ] || exit 0\n{launcher}'
        if self.last_line:
            launcher = _STOP_AT_LINE.format(launcher=launcher, pattern=self.last_line, stopped=STOPPED)
        return replace(plan, launcher=launcher)


class Shortcuts:
    """The shortcuts of one suite."""

    def __init__(self, printed: str, output_of: Callable[[Shortcut], str]) -> None:
        """`printed` is the log and the reports of the ordinary run. `output_of` runs the suite again."""
        self._driver = next((sign for sign in (_CTEST, _GO, _CARGO) if sign.search(printed)), None)
        self._output_of = output_of

    def stopping_early(self) -> Shortcut:
        # Any driver may start programs of these two, and no other program reads their variables.
        stop = Shortcut(env=(("GTEST_FAIL_FAST", "1"), (_PYTEST_OPTIONS, "--exitfirst")))
        if self._driver is _CTEST:
            return replace(stop, args=("--stop-on-failure",))
        if self._driver is _GO:
            return replace(stop, program_args=("-test.failfast",), last_line="FAIL|?FAIL")
        if self._driver is _CARGO:
            return replace(stop, last_line="'test '*' ... FAILED'")
        return stop

    def naming_tests(self) -> Shortcut | None:
        """Return a way to run the tests one at a time and by name, where the ordinary run does not."""
        if self._driver is _GO:
            return Shortcut(program_args=("-test.v=true", "-test.parallel=1"))
        if self._driver is _CARGO:
            return Shortcut(env=(("RUST_TEST_THREADS", "1"),))
        return None

    def only(self, lead: Lead) -> Shortcut | None:
        """Return a way to run little more than one test, if there is one. It may need others to pass."""
        words, only = _words(lead.command), Shortcut(is_partial=True, test=lead.test)
        if self._driver in (_GO, _CARGO):
            only = replace(only, program=words[0].rpartition("/")[2] if words else "")
            return replace(only, program_args=self._filter(lead.test)) if lead.test else None
        if "::" in lead.test:
            only = replace(only, env=((_PYTEST_OPTIONS, shlex.join(["-k", _pytest_name(lead.test)])),))
        elif lead.test:
            only = replace(only, env=(("GTEST_FILTER", lead.test),))
        if words and self._driver is _CTEST:
            name = _ctest_name(words, self._output_of(Shortcut(args=("--show-only=json-v1",))))
            only = replace(only, args=("-R", f"^{re.escape(name)}$") if name else ())
        return only if only.args or only.env else None

    def _filter(self, test: str) -> tuple[str, ...]:
        if self._driver is _CARGO:
            # `--exact` would be refused where "$@" belongs to Cargo itself.
            return (test,)
        return ("-test.run=" + "/".join(f"^{re.escape(part)}$" for part in test.split("/")),)


def _pytest_name(test: str) -> str:
    name = test.partition("[")[0].rpartition("::")[2]
    with_parameters = test[test.rfind(f"::{name}") + 2 :]
    return with_parameters if _PLAIN_PYTEST_NAME.fullmatch(with_parameters) else name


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
