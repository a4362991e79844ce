"""Write the proposed axes and suites as the text of `matrix.toml`."""

from __future__ import annotations

from collections.abc import Sequence

import tomlkit

from orchestrator.axes.starting import Start, Suite
from orchestrator.commands.init.origin import Origin

_LINE = 100
_HEAD = "# Each suite runs on every value of the axes that it is over. `proofmatrix list` shows the cells."
_INSTALL = "How the jobs of `proofmatrix github workflow` get proofmatrix."
_INSTALL_LOCALLY = (
    f"{_INSTALL}\nA hosted runner cannot reach this path: name a git URL or a wheel that it can."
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
    lines = [*_comment(start.remark), f"[suite.{suite.name}]", f"over = {_value([start.axis])}"]
    lines += [f"{key} = {_value(value)}" for key, value in suite.keys.items() if value]
    if not suite.is_complete:
        lines += _comment('The command that runs your tests:\nrun = "./my_test"')
    return lines


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in text.splitlines()]


def _value(value: str | bool | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        array = tomlkit.item(list(value))
        return array.multiline(len(array.as_string()) > _LINE).as_string()
    # Shell reads best with no escapes.
    is_plain = value.replace("\n", "").isprintable() and "'''" not in value
    if is_plain and ("\n" in value or {'"', "'"} <= set(value)):
        return f"'''\n{value}\n'''"
    return tomlkit.string(value, literal=is_plain and '"' in value).as_string()
