"""Write the proposed axes and suites as the text of `matrix.toml`."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import tomlkit

from orchestrator.axes.starting import Start, Suite
from orchestrator.commands.init.origin import Origin
from orchestrator.support.text import visible

_LINE = 100
_HEAD = """\
# A suite runs once for each value of the axes in its `over` list, and each such run is called a cell.
# `proofmatrix list` shows the cells, and `proofmatrix run` runs them.
# Add the Debian packages of the libraries that your build needs to `apt`."""
_INSTALL = "The jobs that `proofmatrix github workflow` generates use this command to install proofmatrix."
_INSTALL_LOCALLY = (
    f"{_INSTALL}\nGitHub's runners cannot reach this local path, "
    "so replace it with a git URL or a wheel's URL."
)


def matrix_text(starts: Sequence[Start], origin: Origin | None) -> str:
    lines = [_HEAD, "", "[axes]"]
    for start in starts:
        lines += [*_comment(start.comment), f"{start.axis} = {_value(start.values)}"]
    for start in starts:
        for suite in start.suites:
            lines += ["", *_suite_lines(start, suite)]
    if origin:
        lines += ["", "[github]", *_comment(_INSTALL_LOCALLY if origin.is_local else _INSTALL)]
        lines.append(f"install = {_value(origin.command)}")
    return "\n".join(lines) + "\n"


def _suite_lines(start: Start, suite: Suite) -> list[str]:
    # What init prints is soon forgotten, so its notes are also kept beside the suite.
    notes = "\n".join(textwrap.fill(visible(note), _LINE, break_on_hyphens=False) for note in suite.notes)
    lines = [*_comment(start.remark), *_comment(notes), f"[suite.{suite.name}]"]
    lines.append(f"over = {_value([start.axis])}")
    lines += [f"{key} = {_value(value)}" for key, value in suite.keys.items() if value or value is False]
    if not suite.is_complete:
        lines += _comment('init found no test command. Set it here, for example:\nrun = "./my_test"')
    return lines


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in text.splitlines()]


def _value(value: str | bool | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        array = tomlkit.item(list(value))
        return array.multiline(len(array.as_string()) > _LINE).as_string()
    # Literal strings are preferred, since shell commands are hard to read with TOML's escapes in them.
    is_plain = value.replace("\n", "").isprintable() and "'''" not in value
    if is_plain and ("\n" in value or {'"', "'"} <= set(value)):
        return f"'''\n{value}\n'''"
    return tomlkit.string(value, literal=is_plain and '"' in value).as_string()
