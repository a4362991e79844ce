"""Propose what `init` writes for the tier axis."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.cross import starting as cross
from orchestrator.axes.tier.isa.protocol import SourceSign
from orchestrator.axes.tier.named_kernels import with_named_kernels

_NATIVE_FLAG = (
    "-march=native compiles for this machine, and an older chip will refuse the result: turn it off."
)
_NO_FILE = (
    'Name your library in must_cover, and add must_run = ["*"]. '
    "Until then, the gate cannot notice a kernel that never runs."
)
_SOURCES = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.s", "*.S", "*.asm", "*.rs", "*.go")


def start(files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
    architectures = isa.architectures().values()
    signs = {flag: sign for each in architectures for flag, sign in each.source_signs.items()}
    named = _chips_named_in(files, signs) if test_suites else ()
    flags = named or tuple(flag for each in architectures for flag in each.usual_chips)
    advice = "Keep the chips that your code has a path for; `proofmatrix scan BINARY` names them."
    legend = [f"{isa.find_chip(flag)} tests {signs[flag].purpose}." for flag in flags]
    suites = [cross.adapted(_on_chips(suite, has_kernels=bool(named)), named) for suite in test_suites]
    return Start(
        axis=AXIS,
        values=flags,
        suites=[with_named_kernels(suite, named) for suite in suites],
        comment="\n".join([advice, *legend]),
        advice=(
            "Check the list of chips. The first run ends unproven; `proofmatrix learn` then adds witnesses."
        ),
        remark="A cell is unproven until it has a witness. After a run, `proofmatrix learn` writes them.",
    )


def _chips_named_in(files: ProjectFiles, signs: Mapping[str, SourceSign]) -> tuple[str, ...]:
    found: set[str] = set()
    for path in files.named(*_SOURCES):
        text = f"{path} {files.text(path)}".lower()
        found.update(flag for flag in signs.keys() - found if re.search(signs[flag].pattern, text))
    return tuple(flag for flag in signs if flag in found)


def _on_chips(suite: Suite, *, has_kernels: bool) -> Suite:
    """Add the keys that name the project's kernels. One without vector code of its own gets none."""
    keys = _coverage_keys(suite) if has_kernels else {}
    notes = [
        *[_NATIVE_FLAG] * ("-march=native" in suite.build_text),
        *[_NO_FILE] * (has_kernels and not keys),
    ]
    return replace(suite, keys={**suite.keys, **keys}, notes=[*suite.notes, *notes])


def _coverage_keys(suite: Suite) -> dict[str, Sequence[str]]:
    # Of several programs, each may hold kernels that only another one tests.
    program = suite.programs if len(suite.programs) == 1 else ()
    if not (files := suite.libraries or program):
        return {}
    # An archive's code runs in the programs that link it.
    is_shared = bool(suite.libraries) and all(name.endswith(".so") for name in suite.libraries)
    has_only_archives = all(name.endswith((".a", ".rlib")) for name in suite.libraries)
    code = suite.libraries if is_shared else program if has_only_archives else ()
    return {"code": code, "must_cover": files, "must_run": ["*"]}
