"""Keep glibc on its baseline routines: its memcpy alone would satisfy a witness of AVX2 or AVX512F."""

from __future__ import annotations

from collections.abc import Iterable

from orchestrator.model import Plan

VARIABLE = "GLIBC_TUNABLES"
BASELINE = "glibc.cpu.hwcaps=" + ",".join(
    f"-{feature}"
    for feature in (
        *("AVX", "AVX2", "AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD", "FMA", "BMI2"),
        *("AVX_Fast_Unaligned_Load", "SSSE3", "SSE4_1", "SSE4_2"),
    )
)
#: What glibc itself executes when it is not held back.
OWN_SETS = frozenset(
    {"SSSE3", "SSE4", "SSE42", "AVX", "AVX2", "FMA", "AVX512F", "AVX512BW", "AVX512DQ", "AVX512CD"}
)
#: In the evidence's facts, where the suite's own value stood.
FACT = "glibc_tunables"


def tunables(plan: Plan) -> str:
    return {VARIABLE: BASELINE, **plan.passed_env, **plan.env}[VARIABLE]


def suite_chose(plan: Plan, at_launch: Iterable[str]) -> bool:
    """Whether some process ran with another value than ours, as far as can be told from outside it."""
    return VARIABLE in (plan.run or "") or any(value != BASELINE for value in (tunables(plan), *at_launch))
