"""How a front wants its cells run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    results: Path
    runtime: str = "docker"
    #: Default: the cores.
    jobs: int | None = None
    #: Arguments for `run`. With any, the run is partial, and leaves the records alone.
    args: tuple[str, ...] = ()
    #: Leave out the cells that have a fresh passing record.
    resume: bool = False
    fail_fast: bool = False

    @property
    def records_folder(self) -> Path:
        return self.results / "partial" if self.args else self.results
