"""Write the `sh` text that runs a user's command as `sh -e -o pipefail` would, on any base image."""

from __future__ import annotations

import re
import shlex
import subprocess
from collections.abc import Sequence
from functools import cache

from orchestrator.support.verbose import log

# Before Debian 13, dash has no pipefail. There bash stands in for it, with POSIX rules, no brace expansion,
# and the `echo` of dash, which reads backslashes.
_ECHO = (
    "echo() { local IFS=' '; "
    """if [ "${1-}" = -n ]; then shift; printf %b "$*"; else printf '%b\\n' "$*"; fi; }; """
)
CHOOSE_SHELL = f"""\
proofmatrix_shell='/bin/sh -o pipefail' proofmatrix_prelude=
if ! (set -o pipefail) 2>/dev/null; then
    proofmatrix_shell=/bin/sh
    for proofmatrix_bash in /bin/bash /usr/bin/bash /usr/local/bin/bash; do
        if [ -x "$proofmatrix_bash" ]; then
            proofmatrix_shell="$proofmatrix_bash --posix +B -o pipefail"
            proofmatrix_prelude={shlex.quote(_ECHO)}
            break
        fi
    done
fi"""
LACKS_PIPEFAIL = '[ "$proofmatrix_shell" = /bin/sh ]'
NO_PIPEFAIL = "a failure in a pipe would go unseen, because /bin/sh has no pipefail and there is no bash"
NO_PIPEFAIL_HINT = "install bash, or write to a file instead of a pipe"
REFUSED = 125
_ADVICE = (
    "proofmatrix: a command ends at its first failure, also before `;` and inside a pipe. "
    "If a part of it may fail, write `PART || true`, or `{ PART || true; } | ...`."
)
_SEPARATOR = re.compile(r"&&\s*(?:#.*\s*)*|[;\n]")


def may_have_pipe(command: str) -> bool:
    return "|" in command.replace("||", "")


def refusal() -> str:
    """Return a line that ends the script if no shell has pipefail."""
    message = shlex.quote(f"proofmatrix: {NO_PIPEFAIL}: {NO_PIPEFAIL_HINT}")
    return f"if {LACKS_PIPEFAIL}; then echo {message} >&2; exit {REFUSED}; fi"


def invocation(command: str, args: Sequence[str] = ()) -> str:
    """Return the words that hand a command to the shell that `CHOOSE_SHELL` chose."""
    log.debug("command: %s", command)
    return f'$proofmatrix_shell -ec "$proofmatrix_prelude"{shlex.join([command, "sh", *args])}'


def advice(command: str) -> str:
    """Return text to put after an invocation, which explains a failure that plain `sh` may have passed."""
    is_one_line = "\n" not in command.strip()
    if not may_have_pipe(command) and not (is_one_line and ";" in command):
        return ""
    return f' || (status=$?; echo {shlex.quote(_ADVICE)} >&2; exit "$status")'


@cache
def last_command(text: str) -> int | None:
    """Return where the last command starts, or None if that is a loop or a group, which may end halfway.

    We only propose places, and the shell says whether a command can start there. Nothing is executed.
    """
    text = text.rstrip()
    separators = list(_SEPARATOR.finditer(text))
    if not separators:
        return 0
    for start, operator in [*((found.end(), found[0]) for found in reversed(separators)), (0, ";")]:
        head, tail = text[:start], text[start:]
        # The brace closes only if `head` ends outside quotes, comments, here-documents and other commands.
        operand = "(:);" if operator.startswith("&&") else ""
        if _is_valid(f"{{ {tail}\n}}") and _is_valid(f"{{ :\n{head}{operand} }}"):
            # A keyword or a bracket is no longer valid with a word before it.
            return start if _is_valid(f": {tail.lstrip()}") else None
    return None


def with_mark(text: str, start: int, path: str) -> str:
    """Make the text create a file when it reaches the command at `start`. `$?` and line numbers are kept."""
    head = text[:start]
    mark = f'(status=$?; : >{shlex.quote(path)}; exit "$status") &&'
    ends_a_list = _is_valid(f"{{ :\n{head} }}")
    return f"{head} {mark}{' :;' if ends_a_list else ''} {text[start:]}"


def with_pipe_noted(text: str, path: str) -> str:
    """Make the text write the status of each part of the pipe that ends it into a file. Only bash can."""
    action = f'echo "${{PIPESTATUS[*]}}" >|{shlex.quote(path)}'
    return f'[ -z "${{BASH_VERSINFO-}}" ] || trap {shlex.quote(action)} ERR; {text}'


def _is_valid(text: str) -> bool:
    done = subprocess.run(["/bin/sh", "-n"], input=text.encode(), capture_output=True, check=False)
    return done.returncode == 0
