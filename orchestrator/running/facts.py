"""What a record says about how it was produced."""

from __future__ import annotations

import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from orchestrator import __version__
from orchestrator.model import Plan
from orchestrator.runtimes.base import Runtime


def run_facts(runtime: Runtime, plan: Plan | None, image_id: str) -> dict[str, str]:
    facts = {
        "proofmatrix_version": __version__,
        "runtime": runtime.name,
        **runtime.facts(),
        "host_cpu": _host_cpu(),
    }
    if plan and image_id:
        facts |= {"image": plan.image.base, "image_id": image_id}
    if plan and plan.passed_env:
        facts["passed_env"] = " ".join(sorted(plan.passed_env))
    return facts


@cache
def _host_cpu() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
