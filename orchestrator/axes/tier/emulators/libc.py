"""Keep glibc and OpenSSL on their baseline routines, for an emulator that cannot leave their files out.

glibc's memcpy alone would satisfy a witness of AVX2, and so would OpenSSL when Python starts.
"""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import Observation, UnrestrictedRuntime
from orchestrator.axes.tier.isa.x86 import GLIBC_SETS
from orchestrator.model import Plan

VARIABLE = "GLIBC_TUNABLES"
BASELINE = "glibc.cpu.hwcaps=" + ",".join(
    f"-{feature}"
    for feature in (
        *("AVX", "AVX2", "AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD", "FMA", "BMI2"),
        *("AVX_Fast_Unaligned_Load", "SSSE3", "SSE4_1", "SSE4_2"),
    )
)
OWN_SETS = GLIBC_SETS
#: In the evidence's facts, this key says that glibc was not restricted.
FACT = "glibc_tunables"

_AT_LAUNCH = "glibc-tunables.txt"
#: The emulator lists the programs that started with another value, or none: `changed PATH`, `dropped PATH`.
_EXCEPTIONS = "glibc-exceptions.txt"


def tunables(plan: Plan) -> str:
    return {VARIABLE: BASELINE, **plan.passed_env, **plan.env}[VARIABLE]


def restricting_lines(plan: Plan) -> str:
    """Return the lines of the launcher that set both variables, unless the suite has set them."""
    return (
        f'[ -n "${{{VARIABLE}+set}}" ] || export {VARIABLE}={shlex.quote(tunables(plan))}\n'
        '[ -n "${OPENSSL_ia32cap+set}" ] || export OPENSSL_ia32cap=0:0\n'
        f'printf %s "${VARIABLE}" >"${launches.FOLDER_VARIABLE}/{_AT_LAUNCH}"\n'
    )


def observed(observation: Observation, plan: Plan, evidence: Path) -> Observation:
    """Note in an observation if some process ran glibc without our restriction."""
    if not (unrestricted := _unrestricted(plan, evidence)):
        return observation
    fact = f"{unrestricted.cause}, so the counts may include glibc's own vector code"
    return replace(observation, unrestricted_runtime=unrestricted, facts={**observation.facts, FACT: fact})


def _unrestricted(plan: Plan, evidence: Path) -> UnrestrictedRuntime | None:
    """Return the cause if the emulator saw a process run without our value of the variable."""
    folders = launches.folders(evidence)
    at_launch = [launches.read_note(folder / _AT_LAUNCH) for folder in folders]
    lines = [
        line for folder in folders for line in (launches.read_note(folder / _EXCEPTIONS) or "").splitlines()
    ]
    exceptions = [line.partition(" ") for line in lines]
    is_chosen = any(value not in (BASELINE, None) for value in (tunables(plan), *at_launch)) or any(
        fate == "changed" for fate, _, _ in exceptions
    )
    if is_chosen:
        cause = f"the suite's own {VARIABLE}"
    elif exceptions:
        cause = f"{exceptions[0][2].rpartition('/')[2] or 'a program'} started without {VARIABLE}"
    else:
        return None
    hint = "have the test driver pass the variable on, or name a mnemonic that only your kernel runs"
    return UnrestrictedRuntime(cause=cause, sets=OWN_SETS, is_chosen=is_chosen, hint=hint)
