"""Define what an axis may offer to `learn`, `doctor` and `scan`, beyond `model.Axis`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from orchestrator.errors import ProofmatrixError
from orchestrator.model import Ask, Cell, Evidence, Image, Record, Site, Witness


@dataclass(frozen=True, kw_only=True)
class LearnedWitnesses:
    """The witnesses that one axis proposes for one cell, or the reason why it has none."""

    witnesses: tuple[Witness, ...] = ()
    #: Other suite keys to write beside them, where the user has not set those.
    keys: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: This says why there are no witnesses.
    note: str = ""
    #: The cell needs no witness, so having none leaves nothing to be done.
    settled: bool = False


def floor_of(count: int) -> int:
    """Return about a tenth of a count, to one significant digit. A witness of that shows a collapse."""
    tenth = str(max(count // 10, 1))
    return int(tenth[0].ljust(len(tenth), "0"))


@runtime_checkable
class Learns(Protocol):
    """An axis that can propose witnesses."""

    name: str

    def learn(self, cell: Cell, evidence: Evidence, suite: Sequence[Cell]) -> LearnedWitnesses: ...


@runtime_checkable
class NarrowsWitnesses(Protocol):
    """An axis some of whose witnesses mean something only for some of its values."""

    def applies_to(self, witness: str, values: Sequence[str]) -> bool: ...


@dataclass(frozen=True)
class Findings:
    """What `scan` found, both as text for people and as a JSON object."""

    text: str
    data: Mapping[str, Any]
    #: Why some files have no findings. They are printed after the others, and decide the exit status.
    errors: Sequence[ProofmatrixError] = ()


class ScanContext(Protocol):
    @property
    def site(self) -> Site: ...

    @property
    def options(self) -> Mapping[str, Any]:
        """Return the axes' suite keys that were given on the command line."""

    def fresh_records(self) -> Sequence[Record]: ...

    def asker(self, image: Image) -> Ask: ...


#: This runs a script in an image, with this machine's GPUs. It gives None if the image is not built yet.
AskMachine = Callable[[Image, str], str | None]


@runtime_checkable
class Describes(Protocol):
    """An axis that has more to tell the reader of a report than its records hold."""

    def title_of(self, value: str) -> str:
        """Return the name under which people know a value."""

    def count_of(self, feature: str, evidence: Evidence) -> int | None:
        """Return how often one of the evidence's covered features was exercised."""


@runtime_checkable
class Surveys(Protocol):
    """An axis that can say which of its values this machine can provide."""

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]: ...


@dataclass(frozen=True, kw_only=True)
class ScanHelp:
    """An axis's part of `proofmatrix scan --help`."""

    #: The kinds of file that it reads, and what it says of them.
    files: str
    answer: str
    #: The suite keys that `scan` takes as flags, each with its help.
    options: Mapping[str, str] = field(default_factory=dict)


@runtime_checkable
class Scans(Protocol):
    """An axis that can tell what some kind of file needs."""

    scan_help: ScanHelp

    def can_scan(self, path: Path) -> bool: ...

    def scan(self, files: Sequence[Path], context: ScanContext) -> Findings: ...
