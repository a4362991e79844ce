"""Define the optional protocols through which an axis serves `learn`, `doctor`, `scan` and the reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from orchestrator.errors import ProofmatrixError
from orchestrator.model import Ask, Cell, Check, Evidence, Image, Outcome, Plan, Record, Site, Witness
from orchestrator.units import Coverage, Lead, Sabotage


@dataclass(frozen=True, kw_only=True)
class LearnedWitnesses:
    """The witnesses that one axis proposes for one cell, or the reason why it has none."""

    witnesses: tuple[Witness, ...] = ()
    #: Other suite keys that `learn` writes beside the witnesses, unless the user has already set them.
    keys: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: This says why there are no witnesses.
    note: str = ""
    #: This is true if the cell needs no witness, so that the user has nothing left to do.
    settled: bool = False
    #: The project has no code for this axis value, so the cell gets `witness = []`.
    needs_none: bool = False


def floor_of(count: int) -> int:
    """Return about a tenth of a count, rounded down to one significant digit.

    A witness with this minimum survives small changes to the tests, and fails if most of the work disappears.
    """
    tenth = str(max(count // 10, 1))
    return int(tenth[0].ljust(len(tenth), "0"))


@runtime_checkable
class Learns(Protocol):
    """An axis that can propose witnesses."""

    name: str

    def learn(self, cell: Cell, evidence: Evidence, suite: Sequence[Cell]) -> LearnedWitnesses: ...


@runtime_checkable
class ProposesValues(Protocol):
    """An axis that can tell from a suite's units which values the suite lacks."""

    name: str

    def values_to_add(self, seen: Sequence[Coverage], having: Sequence[str]) -> list[str]: ...


@runtime_checkable
class JudgesAgain(Protocol):
    """An axis that can answer new witnesses, and a new `must_run`, from what a run left in its results."""

    #: Its own keys that change only how a run is judged.
    judged_keys: tuple[str, ...]

    def judge_again(
        self, cell: Cell, plan: Plan, outcome: Outcome, earlier: Evidence, keys: Mapping[str, Any]
    ) -> Evidence | None:
        """Return None if the cell has to run. It ran with `keys`, and `outcome.inspected` is now empty."""


@dataclass(frozen=True, kw_only=True)
class Effect:
    """What an axis saw of a mutant's run, which the tests' own reports cannot show."""

    has_changed: bool = False
    #: Whether each of the mutant's places ran again.
    was_found: bool = True
    timed_out: bool = False
    #: The deaths by a fault, and not by a failed assertion. Each is equal in two runs that both have it.
    crashes: frozenset[object] = frozenset()
    #: The tests that the axis saw start.
    tests: frozenset[str] = frozenset()
    #: Why the run shows nothing.
    fault: str = ""
    #: The CPU time of the run.
    seconds: float = 0.0


@runtime_checkable
class Mutates(Protocol):
    """An axis that can make its units give wrong results. `earlier` is the evidence of the ordinary run."""

    name: str

    def with_mutant(
        self, plan: Plan, kind: str, sabotage: Sabotage | None, earlier: Evidence, seconds: float
    ) -> Plan:
        """Without `sabotage`, return a plan that differs from a mutant's only in spoiling nothing.

        `seconds` is the CPU time that the plan takes without a mutant, or 0 if it runs all the tests.
        """

    def effect_of(self, cell: Cell, plan: Plan, outcome: Outcome, sabotage: Sabotage | None) -> Effect: ...

    def leads_in(self, cell: Cell, plan: Plan, outcome: Outcome) -> Callable[[Sabotage], Sequence[Lead]]:
        """Return a function that says which tests first reached a unit, in a run without a mutant."""


@runtime_checkable
class NarrowsWitnesses(Protocol):
    """An axis that has witnesses which apply to only some of its values."""

    def applies_to(self, witness: str, values: Sequence[str]) -> bool: ...


@runtime_checkable
class HasChecks(Protocol):
    """An axis that watches for faults which the tests cannot see. No two axes may share a check's name."""

    checks: tuple[Check, ...]


@runtime_checkable
class SplitsBuilds(Protocol):
    """An axis some of whose values need an image and a build of their own, whatever `build_per` says."""

    def build_variant(self, cell: Cell) -> str:
        """Return a name for the kind of build that a cell needs. It is empty for the usual, native one."""


@dataclass(frozen=True)
class Findings:
    """What `scan` found, both as text for people and as a JSON object."""

    text: str
    data: Mapping[str, Any]
    #: The errors of the files that could not be scanned. They are printed last, and decide the exit status.
    errors: Sequence[ProofmatrixError] = ()


class ScanContext(Protocol):
    @property
    def site(self) -> Site: ...

    @property
    def options(self) -> Mapping[str, Any]:
        """Return the axes' suite keys that were given on the command line."""

    def fresh_records(self) -> Sequence[Record]: ...

    def asker(self, image: Image) -> Ask: ...


#: This runs a script in an image, with this machine's GPUs. It returns None if the image is not built yet.
AskMachine = Callable[[Image, str], str | None]


@runtime_checkable
class Describes(Protocol):
    """An axis that can give the reports readable names for its values, and counts for its features."""

    def title_of(self, value: str) -> str:
        """Return the name under which people know a value."""

    def count_of(self, feature: str, evidence: Evidence) -> int | None:
        """Return how often one of the evidence's covered features was exercised."""


@runtime_checkable
class HasMachines(Protocol):
    """An axis whose values run different builds, in which features may share a name by chance."""

    def machine_of(self, value: str) -> str:
        """Return what the code that runs at this value is built for, as `Coverage.machine` names it."""


@runtime_checkable
class Surveys(Protocol):
    """An axis that can say which of its values this machine can provide."""

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]: ...


@dataclass(frozen=True, kw_only=True)
class ScanHelp:
    """An axis's part of `proofmatrix scan --help`."""

    #: The kinds of file that the axis reads, and what `scan` reports about them.
    files: str
    answer: str
    #: The suite keys that `scan` takes as flags, each with its help.
    options: Mapping[str, str] = field(default_factory=dict)


@runtime_checkable
class Scans(Protocol):
    """An axis that can read some kind of file and say which of its values the file needs."""

    scan_help: ScanHelp

    def can_scan(self, path: Path) -> bool: ...

    def scan(self, files: Sequence[Path], context: ScanContext) -> Findings: ...
