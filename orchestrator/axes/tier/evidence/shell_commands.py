"""Split `run` into its commands, to find those whose exit status the shell throws away.

This is no full parser of `sh`. It does not look inside quotes, or inside the scripts that `run` starts.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_WORD = r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&>|[^\s|;&])+"""
_TOKEN = re.compile(rf"#[^\n]*|\\\n|\|\||&&|\|&|[|;\n]|&(?!>)|{_WORD}", re.DOTALL)
_PIPES, _SEPARATORS = ("|", "|&"), ("||", "&&", ";", "&", "\n")
_VARIABLE = re.compile(r"\$(\w+|\{[^}]*\})")
#: These words come before the name of the program that a command starts.
_PREFIX = re.compile(r"(if|then|elif|else|while|until|do|\{|!|env|exec|time|\w+=.*|\$\{?MATRIX_LAUNCHER\}?)?")
_ENDS_A_GROUP = ("}", "done", "fi", "esac")
#: A `;` before one of these is only syntax, and the status before it is still used.
_USES_THE_STATUS = ("then", "do", "else", "elif", "}", "fi", "esac")
#: These run none of the code under test.
_HOUSEKEEPING = re.compile(r"cd|export|set|unset|echo|printf|cat|ls|find|mkdir|rm|cp|mv|for|tee|ulimit|wait|")
#: A pipe into one of these is itself a test, which may well be looking for the message of a crash.
_CHECKS_OUTPUT = re.compile(r"(FileCheck\S*|filecheck|diff|cmp|grep(?!.* -\w*v))( .*)?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Command:
    """One simple command, without its quotes."""

    words: tuple[str, ...]
    #: Whether a pipe follows it, so that the pipeline has the status of a later command.
    is_piped: bool = False
    #: Whether the shell throws its status away, because of a pipe, a `;` or a `&`.
    loses_status: bool = False

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def program(self) -> str:
        """Return the file name of the program that it starts."""
        return PurePosixPath(next((word for word in self.words if not _PREFIX.fullmatch(word)), "")).name

    def may_start(self, program: str) -> bool:
        """Say whether it names this program, even as an argument of `timeout` or through a variable."""
        is_named = any(PurePosixPath(word).name == program for word in self.words)
        return is_named or fnmatchcase(program, _VARIABLE.sub("*", self.program))


def commands_in(run: str) -> list[Command]:
    """Return the commands that may run code under test."""
    parts = _split(run)
    # A `run` of several lines is started with `sh -e`.
    stops_at_failure = "\n" in run.strip() or bool(re.search(r"\bset -\w*e", run))
    commands: list[Command] = []
    for index, (words, _) in enumerate(parts):
        last = next(at for at in range(index, len(parts)) if parts[at][1] not in _PIPES)
        readers = [" ".join(reader) for reader, _ in parts[index + 1 : last + 1]]
        is_piped = bool(readers) and "pipefail" not in run and not _CHECKS_OUTPUT.fullmatch(readers[-1])
        following = parts[last + 1][0] if parts[last + 1 :] else ()
        goes_on = parts[last][1] == ";" and not stops_at_failure and _ignores_the_status(following)
        if is_piped and (
            words[0] in _ENDS_A_GROUP or " ".join(words).count(")") > " ".join(words).count("(")
        ):
            commands = [replace(command, is_piped=True, loses_status=True) for command in commands]
        loses_status = is_piped or goes_on or (parts[last][1] == "&" and "$!" not in run)
        plain = tuple(word.strip("()") for word in words)
        commands.append(Command(words=plain, is_piped=is_piped, loses_status=loses_status))
    return [c for c in commands if not _HOUSEKEEPING.fullmatch(c.program) and c.program not in _ENDS_A_GROUP]


def _split(run: str) -> list[tuple[tuple[str, ...], str]]:
    """Return the words of each command, and the operator that follows it. The last one has no operator."""
    parts: list[tuple[tuple[str, ...], str]] = []
    words: list[str] = []
    for token in [*_TOKEN.findall(run), "\n"]:
        if token in (*_PIPES, *_SEPARATORS):
            parts += [(tuple(words), token)] if words else []
            words = []
        elif not token.startswith(("#", "\\\n")):
            words.append(re.sub(r"[\"']", "", token))
    return [*parts[:-1], *((last, "") for last, _ in parts[-1:])]


def _ignores_the_status(following: tuple[str, ...]) -> bool:
    return bool(following) and following[0] not in _USES_THE_STATUS and "$?" not in " ".join(following)
