"""Propose what `init` writes for the tier axis."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tier.cross import starting as cross

_NATIVE_FLAG = (
    "-march=native compiles for this machine, and an older chip will refuse the result: turn it off."
)
_NO_FILE = 'Name your library in must_cover, with must_run = ["*"], to have the gate ask for every kernel.'
_SOURCES = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.s", "*.S", "*.asm", "*.rs", "*.go")
_USUAL_CHIPS = ("hsw", "skx", "spr", "srf")
#: A dispatcher has to name the feature that it tests for. These are the words, in lower case, for each chip.
_SIGNS = {
    "nhm": re.compile(r"ssse3|sse4"),
    "hsw": re.compile(r"avx2"),
    "skx": re.compile(r"avx[-_]?512|_mm512_|zmm\d"),
    "clx": re.compile(r"avx[-_]?512[-_]?vnni"),
    "spr": re.compile(r"amx[-_]?(int8|bf16|tile)|avx[-_]?512[-_]?fp16"),
    "adl": re.compile(r"avx[-_]?vnni(?![-_]?int)"),
    "srf": re.compile(r"avx[-_]?vnni[-_]?int8"),
    **cross.SIGNS,
}


def start(files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
    named = _chips_named_in(files) if test_suites else ()
    return Start(
        axis="tier",
        values=named or _USUAL_CHIPS,
        suites=[cross.adapted(_on_chips(suite, has_kernels=bool(named)), named) for suite in test_suites],
        comment=(
            "Keep the chips that your code has a path for; `proofmatrix scan BINARY` names them.\n"
            "hsw: AVX2, skx: AVX-512, clx: AVX-512 VNNI, spr: AMX, adl: AVX-VNNI, srf: AVX-VNNI-INT8\n"
            f"{cross.COMMENT}"
        ),
        advice=(
            "Check the list of chips. The first run ends unproven; `proofmatrix learn` then adds witnesses."
        ),
        remark="A cell is unproven until it has a witness. After a run, `proofmatrix learn` writes them.",
    )


def _chips_named_in(files: ProjectFiles) -> tuple[str, ...]:
    found: set[str] = set()
    for path in files.named(*_SOURCES):
        text = f"{path} {files.text(path)}".lower()
        found.update(flag for flag, sign in _SIGNS.items() if flag not in found and sign.search(text))
    return tuple(flag for flag in _SIGNS if flag in found)


def _on_chips(suite: Suite, *, has_kernels: bool) -> Suite:
    """A project with no vector code of its own tests its dependencies, so no file of its build is named."""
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
    has_only_archives = all(name.endswith(".a") for name in suite.libraries)
    code = suite.libraries if is_shared else program if has_only_archives else ()
    return {"code": code, "must_cover": files, "must_run": ["*"]}
