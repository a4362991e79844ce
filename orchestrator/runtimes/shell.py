"""Write the `sh` text that runs a user's command as `sh -e -o pipefail` would, on any base image."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from orchestrator.runtimes.syntax import syntax_of
from orchestrator.support.verbose import log

# Before Debian 13, dash has no pipefail. There bash stands in for it, with POSIX rules, no brace expansion,
# and the `echo` of dash, which reads backslashes.
_ECHO = (
    "echo() { local IFS=' '; "
    """if [ "${1-}" = -n ]; then shift; printf %b "$*"; else printf '%b\\n' "$*"; fi; }; """
)
_FIND_BASH = f"""\
    for proofmatrix_bash in /bin/bash /usr/bin/bash /usr/local/bin/bash; do
        if [ -x "$proofmatrix_bash" ]; then
            proofmatrix_shell="$proofmatrix_bash --posix +B -o pipefail"
            proofmatrix_prelude={shlex.quote(_ECHO)}
            break
        fi
    done"""
CHOOSE_SHELL = f"""\
proofmatrix_shell='/bin/sh -o pipefail' proofmatrix_prelude=
if ! (set -o pipefail) 2>/dev/null; then
    proofmatrix_shell=/bin/sh
{_FIND_BASH}
fi"""
#: Only bash tells the status of each member of a pipe.
PREFER_BASH = f'if [ -z "${{BASH_VERSINFO-}}" ]; then\n{_FIND_BASH}\nfi'
LACKS_PIPEFAIL = '[ "$proofmatrix_shell" = /bin/sh ]'
NO_PIPEFAIL = "a failure in a pipe would go unseen, because /bin/sh has no pipefail and there is no bash"
NO_PIPEFAIL_HINT = "install bash, or write to a file instead of a pipe"
REFUSED = 125
_ADVICE = (
    "proofmatrix: a command ends at its first failure, also before `;` or `&&` and inside a pipe. "
    "If a part of it may fail, write `PART || true`, `{ PART || true; } | ...` or `if PART; then ...; fi`."
)
#: A list that ends in a jump, as in `fetch && break`, is an `if` in other words, and skips no work.
_JUMP = re.compile(r"&&\s*(break|continue|exit|return)( +\d+)?\s*$")
_WATCH = Path(__file__).with_name("watch.sh").read_text()


def has_pipe(command: str) -> bool:
    return bool(syntax_of(command).pipes)


def refusal() -> str:
    """Return a line that ends the script if no shell has pipefail."""
    message = shlex.quote(f"proofmatrix: {NO_PIPEFAIL}: {NO_PIPEFAIL_HINT}")
    return f"if {LACKS_PIPEFAIL}; then echo {message} >&2; exit {REFUSED}; fi"


def invocation(command: str, args: Sequence[str] = (), *, launcher: str = "", note: str = "") -> str:
    """Return the line that hands a command to the shell that `CHOOSE_SHELL` chose.

    The file `note` gets the statuses of the parts of the last command, if it was that one which failed.
    """
    log.debug("command: %s", command)
    variables, text = "", _watched(command, notes_last=bool(note))
    if text != command:
        variables = f"proofmatrix_watch={shlex.quote(_WATCH)} proofmatrix_note={shlex.quote(note)} "
        # An alias holds only for text that is read after it, and a new line would change the lines' numbers.
        text = f'eval "$proofmatrix_watch"; eval {shlex.quote(text)}'
    words = shlex.join([text, "sh", *args])
    line = f'{variables}{launcher}$proofmatrix_shell -ec "$proofmatrix_prelude"{words}'
    has_parts = has_pipe(command) or any(end.is_followed for end in syntax_of(command).ends)
    if note or not (has_parts or text != command):
        return line
    return f'{line} || (status=$?; echo {shlex.quote(_ADVICE)} >&2; exit "$status")'


def _watched(text: str, *, notes_last: bool) -> str:
    """Return the text with calls of the functions in watch.sh after its commands."""
    syntax, calls = syntax_of(text), defaultdict[int, str](str)
    # Without these, the shell's own `-e` misses nothing.
    if "&&" in text or "!" in text:
        for end in syntax.ends:
            if (end.is_followed or end.is_nested) and not _JUMP.search(text, 0, end.at):
                argument = " forget" if end.is_followed else ""
                calls[end.at] = f"; proofmatrix_is_no_answer{argument} && proofmatrix_again"
    if notes_last:
        outer = [end for end in syntax.ends if not end.is_nested]
        start = max((end.at for end in outer if end.is_followed), default=0)
        if outer and not syntax.has_nested_list(start):
            parts = "? ?" if any(at > start for at in syntax.pipes) else "?"
            before = f"proofmatrix_before_last '{parts}' && :"
            calls[start] += f"; {before}" if start else f"{before}; "
            calls[outer[-1].at] += "; proofmatrix_after_last && :"
    for at in sorted(calls, reverse=True):
        text = text[:at] + calls[at] + text[at:]
    return text
