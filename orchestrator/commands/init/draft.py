"""Proposed suites -> the text of `matrix.toml`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import tomlkit

from orchestrator.commands.init.origin import Origin

_LINE = 100
_HEAD = "# Each suite runs on every value of the axes that it is over. `proofmatrix list` shows the cells."
_INSTALL = "How the jobs of `proofmatrix github workflow` get proofmatrix."
_INSTALL_LOCALLY = (
    f"{_INSTALL}\nA hosted runner cannot reach this path: name a git URL or a wheel that it can."
)


@dataclass(frozen=True, kw_only=True)
class StartingAxis:
    name: str
    values: tuple[str, ...]
    comment: str
    #: What to do before the first run.
    advice: str
    #: The comment above each suite over it.
    remark: str = ""


CHIPS = StartingAxis(
    name="tier",
    values=("hsw", "skx", "spr", "srf"),
    comment=(
        "Keep the chips that your code has a path for; `proofmatrix scan BINARY` names them.\n"
        "hsw: AVX2, skx: AVX-512, clx: AVX-512 VNNI, spr: AMX, adl: AVX-VNNI, srf: AVX-VNNI-INT8"
    ),
    advice="Check the list of chips. The first run ends unproven; `proofmatrix learn` then adds witnesses.",
    remark="A cell is unproven until it has a witness. After a run, `proofmatrix learn` writes them.",
)
TARGETS = StartingAxis(
    name="tosa",
    values=("1.0+INT+FP",),
    comment="A version, profiles and extensions, such as 1.0+INT+int16.",
    advice="Check the target. `proofmatrix scan MODEL...` gives the least one that accepts your models.",
)


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    #: What in the project it was made from.
    found: str
    axis: StartingAxis = CHIPS
    #: Those with no value are left out.
    keys: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    #: What the user should know of the guess.
    notes: Sequence[str] = ()

    @property
    def is_complete(self) -> bool:
        return bool(self.keys.get("run") or self.keys.get("models"))


def fallback() -> Suite:
    return Suite(name="tests", found="no CMake, Make, pytest or TOSA files")


def axes_of(suites: Sequence[Suite]) -> list[StartingAxis]:
    return list(dict.fromkeys(suite.axis for suite in suites))


def matrix_text(suites: Sequence[Suite], origin: Origin | None) -> str:
    lines = [_HEAD, "", "[axes]"]
    for axis in axes_of(suites):
        lines += [*_comment(axis.comment), f"{axis.name} = {_value(axis.values)}"]
    for suite in suites:
        lines += ["", *_comment(suite.axis.remark), f"[suite.{suite.name}]"]
        lines.append(f"over = {_value([suite.axis.name])}")
        lines += [f"{key} = {_value(value)}" for key, value in suite.keys.items() if value]
        if not suite.is_complete:
            lines += _comment('The command that runs your tests:\nrun = "./my_test"')
    if origin:
        lines += ["", "[github]", *_comment(_INSTALL_LOCALLY if origin.is_local else _INSTALL)]
        lines.append(f"install = {_value(origin.command)}")
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in text.splitlines()]


def _value(value: str | Sequence[str]) -> str:
    if not isinstance(value, str):
        array = tomlkit.item(list(value))
        return array.multiline(len(array.as_string()) > _LINE).as_string()
    # Shell reads best with no escapes.
    is_plain = value.replace("\n", "").isprintable() and "'''" not in value
    if is_plain and ("\n" in value or {'"', "'"} <= set(value)):
        return f"'''\n{value}\n'''"
    return tomlkit.string(value, literal=is_plain and '"' in value).as_string()
