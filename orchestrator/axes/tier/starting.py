"""Propose what `init` writes for the tier axis."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tier import isa
from orchestrator.axes.tier.checks import BOUNDS
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.cross import starting as cross
from orchestrator.axes.tier.isa.protocol import SourceSign

_SOURCES = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.s", "*.S", "*.asm", "*.rs", "*.go")
#: Rust gained these features after the release that Debian has by default.
_NEEDS_NEWER_RUST = re.compile(r'\benable\s*=\s*"[^"]*avx512')


def start(files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
    architectures = isa.architectures().values()
    signs = {flag: sign for each in architectures for flag, sign in each.source_signs.items()}
    named = _chips_named_in(files, signs) if test_suites else ()
    flags = named or tuple(flag for each in architectures for flag in each.usual_chips)
    legend = [f"{isa.find_chip(flag)} tests {signs[flag].purpose}." for flag in flags]
    if any(_NEEDS_NEWER_RUST.search(files.text(path)) for path in files.named("*.rs")):
        test_suites = [suite.with_newer_rust() for suite in test_suites]
    return Start(
        axis=AXIS,
        values=flags,
        suites=[cross.adapted(_with_checks(suite), named, files) for suite in test_suites],
        comment="\n".join(["`proofmatrix learn` adds the other chips that your binaries call for.", *legend]),
        advice="The first run ends unproven; `proofmatrix learn` then adds witnesses and chips.",
        remark="A cell is unproven until it has a witness. After a run, `proofmatrix learn` writes them.",
        has_signs=bool(named),
    )


def _with_checks(suite: Suite) -> Suite:
    return replace(suite, keys={**suite.keys, "checks": [BOUNDS]})


def _chips_named_in(files: ProjectFiles, signs: Mapping[str, SourceSign]) -> tuple[str, ...]:
    found: set[str] = set()
    for path in files.named(*_SOURCES):
        text = f"{path} {files.text(path)}".lower()
        found.update(flag for flag in signs.keys() - found if re.search(signs[flag].pattern, text))
    return tuple(flag for flag in signs if flag in found)
