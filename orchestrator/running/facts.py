"""Gather what a record says about the machine, the images and the variables that produced it."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from orchestrator import __version__
from orchestrator.model import Image
from orchestrator.runtimes.base import Runtime
from orchestrator.support.seals import seal_of

BASE_IMAGE_ID = "base_image_id"


def machine_facts(runtime: Runtime) -> dict[str, str]:
    return {
        "proofmatrix_version": __version__,
        "runtime": runtime.name,
        **runtime.facts(),
        "host_cpu": _host_cpu(),
    }


def image_stages(image: Image) -> dict[str, Image]:
    """Return the images that this one is built on, keyed by the name of the fact that records each id.

    They are the user's base, or the images that the Dockerfile names, and then the image without its tools.
    """
    names = image.dockerfile.parents if image.dockerfile else (image.base,)
    stages = {
        f"{BASE_IMAGE_ID}_{number}" if number > 1 else BASE_IMAGE_ID: Image(
            base=name, platform=image.platform
        )
        for number, name in enumerate(names, 1)
    }
    return stages | {"prepared_image_id": replace(image, tools=())}


def passed_env_facts(passed_env: Mapping[str, str]) -> dict[str, str]:
    """Return the names of the passed variables, and a keyed hash of their values, which is called a seal."""
    if not passed_env:
        return {}
    return {
        "passed_env": " ".join(sorted(passed_env)),
        "passed_env_seal": seal_of(passed_env),
        # The seal of a constant shows whether two records were sealed with the same key.
        "passed_env_key": seal_of({"": ""}),
    }


@cache
def _host_cpu() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
