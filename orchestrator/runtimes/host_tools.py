"""Take a tool out of the container engine, once, for the host runtime."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from orchestrator import __version__
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Tool
from orchestrator.support.cache import only_maker
from orchestrator.support.progress import Progress
from orchestrator.support.tools import wheel_folder


def is_missing(tool: Tool) -> bool:
    return tool.on_host is not None and not tool.on_host.is_dir()


def provide(tool: Tool, platform: str | None, progress: Progress) -> None:
    if not tool.on_host or not is_missing(tool):
        return
    # The docker SDK is slow to load.
    from orchestrator.runtimes.docker import DockerRuntime

    lack = f"the {tool.name} tool is not on this machine"
    if wheel_folder():
        lack = f"the installed proofmatrix-tools has no {tool.name} tool that matches this proofmatrix"
    try:
        engine = DockerRuntime()
        engine.check()
    except BrokenError:
        hint = f"install the wheel proofmatrix-tools of release {__version__}, or start Docker"
        raise UnavailableError(f"{lack}, and no container engine answers", hint) from None
    with only_maker(tool.on_host.name, f"fetching the {tool.name} tool", progress):
        if not is_missing(tool):
            return
        progress.note(f"{lack}, so it is taken out of the container engine, once")
        tool.on_host.parent.mkdir(parents=True, exist_ok=True)
        # The folder gets its name only when it is whole.
        with tempfile.TemporaryDirectory(dir=tool.on_host.parent) as scratch:
            draft = Path(scratch, tool.name)
            engine.copy_tool_out(replace(tool, on_host=None), platform, progress, draft)
            draft.rename(tool.on_host)
