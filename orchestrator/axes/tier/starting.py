"""What `init` writes for the tier axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.starting import Start, Suite

_NATIVE_FLAG = (
    "-march=native compiles for this machine, and an older chip will refuse the result: turn it off."
)


def start(test_suites: Sequence[Suite]) -> Start:
    return Start(
        axis="tier",
        values=("hsw", "skx", "spr", "srf"),
        suites=[_on_chips(suite) for suite in test_suites],
        comment=(
            "Keep the chips that your code has a path for; `proofmatrix scan BINARY` names them.\n"
            "hsw: AVX2, skx: AVX-512, clx: AVX-512 VNNI, spr: AMX, adl: AVX-VNNI, srf: AVX-VNNI-INT8"
        ),
        advice=(
            "Check the list of chips. The first run ends unproven; `proofmatrix learn` then adds witnesses."
        ),
        remark="A cell is unproven until it has a witness. After a run, `proofmatrix learn` writes them.",
    )


def _on_chips(suite: Suite) -> Suite:
    if "-march=native" in suite.build_text:
        return replace(suite, notes=[*suite.notes, _NATIVE_FLAG])
    return suite
