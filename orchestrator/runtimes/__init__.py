"""Turn a plan into an outcome, with images, workspaces and sandboxes. This package knows about no axis."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from orchestrator.errors import UsageError, suggest

if TYPE_CHECKING:
    from orchestrator.runtimes.base import Runtime

RUNTIMES = ("docker", "host")


def default_runtime() -> str:
    """Return the runtime that a variable names, since nox has no place for our flags."""
    name = os.environ.get("PROOFMATRIX_RUNTIME") or RUNTIMES[0]
    if name not in RUNTIMES:
        raise UsageError(f"PROOFMATRIX_RUNTIME: unknown runtime {name!r}", suggest(name, RUNTIMES))
    return name


def open_runtime(name: str) -> Runtime:
    # This is imported on demand, because the docker SDK takes longer to load than a small host run takes.
    if name == "host":
        from orchestrator.runtimes.host import HostRuntime

        return HostRuntime()
    from orchestrator.runtimes.docker import DockerRuntime

    return DockerRuntime()
