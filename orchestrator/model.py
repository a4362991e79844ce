"""Define the types that flow through a run.

A `Cell` gets a `Plan`, and running the plan yields an `Outcome`. Each axis judges the outcome and returns
`Evidence`. The result is stored as a `Record`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol, TypeVar

from orchestrator.units import Coverage, Need

T = TypeVar("T")


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNPROVEN = "unproven"
    UNAVAILABLE = "unavailable"
    ERROR = "error"

    @property
    def is_failure(self) -> bool:
        """Say whether this verdict fails a run. `unavailable` does not, since the gate decides on that."""
        return self not in (Verdict.PASSED, Verdict.UNAVAILABLE)


class CaseStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    NOT_RUN = "notrun"
    XFAILED = "xfailed"

    @property
    def is_failure(self) -> bool:
        return self in (CaseStatus.FAILED, CaseStatus.ERROR)


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    """One test case."""

    name: str
    classname: str = ""
    status: CaseStatus
    seconds: float = 0.0
    message: str = ""
    detail: str = ""
    #: The driver says that the case died by a signal, timed out or had no executable. No `xfail` excuses it.
    crashed: bool = False
    #: It passed, but only when the driver tried it again.
    flaky: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.classname}.{self.name}" if self.classname else self.name


@dataclass(frozen=True, slots=True)
class Witness:
    """This names what a cell must run at least `least` times. If `least` is 0, it must never run it."""

    name: str
    least: int = 1
    #: A glob of the functions or shaders in which it counts. Without one, it counts everywhere.
    scope: str = ""

    @property
    def subject(self) -> str:
        """Return what is counted, which is the witness without its bound, such as `AVX2 in hash_*`."""
        return f"{self.name} in {self.scope}" if self.scope else self.name

    @property
    def is_positive(self) -> bool:
        return self.least > 0

    def holds(self, seen: int) -> bool:
        return seen >= self.least if self.is_positive else seen == 0

    def __str__(self) -> str:
        if not self.is_positive:
            return f"{self.subject} == 0"
        return self.subject if self.least == 1 else f"{self.subject} >= {self.least}"


@dataclass(frozen=True, kw_only=True)
class Key:
    """A key of `matrix.toml`. `parse` checks a TOML value and returns what the cell holds."""

    name: str
    doc: str
    parse: Callable[[object], Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """A cell's keys, after `[defaults]` and `when` are applied.

    Cells that match the same rules share one instance.
    """

    image: str = "debian:trixie-slim"
    #: This path is relative to the folder of the matrix file. Where it is set, `image` is not used.
    dockerfile: str | None = None
    apt: tuple[str, ...] = ()
    setup: str | None = None
    inputs: tuple[str, ...] | None = None
    build: str | None = None
    build_env: Mapping[str, str] = field(default_factory=dict)
    build_per: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    run: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    pass_env: tuple[str, ...] = ()
    junit: tuple[str, ...] = ()
    min_cases: int = 1
    artifacts: tuple[str, ...] = ()
    #: The witnesses are listed by axis. An axis is absent if the user stated none for it.
    #: After `witness = []`, it has an empty tuple.
    witness: Mapping[str, tuple[Witness, ...]] = field(default_factory=dict)
    xfail: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 3600.0
    retries: int = 0
    cpus: float | None = None
    #: The unit is MiB.
    memory: int | None = None
    #: The keys that belong to an axis, as that axis parsed them.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: These are only the keys that the user set, as JSON values. They are what the fingerprint covers.
    stated: Mapping[str, Any] = field(default_factory=dict)
    #: For each key, a function returns a place such as `matrix.toml:14: suite.gemm.inputs`, either for one
    #: item of the value or for the whole value.
    places: Mapping[str, Callable[[str | None], str]] = field(default_factory=dict, repr=False)

    def place(self, key: str, item: str | None = None) -> str:
        """Return where `key` was set, in the form that begins an error message."""
        return self.places[key](item) if key in self.places else key


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Cell:
    """One suite at one value of each of its axes."""

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    settings: Settings


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A folder of `containers/`, which is built into `/opt/proofmatrix/<name>`."""

    name: str
    build_args: tuple[tuple[str, str], ...] = ()
    #: A file or folder of the user's, which the tool's Dockerfile finds as `supplied` in its context.
    supplied: Path | None = None

    @property
    def folder(self) -> str:
        return f"/opt/proofmatrix/{self.name}"


@dataclass(frozen=True, kw_only=True)
class ImageLayer:
    """An axis adds this command to an image, to install a compiler, say. It runs as root, with network."""

    #: What it does, as in `installing a compiler`.
    title: str
    command: str


@dataclass(frozen=True, kw_only=True)
class Dockerfile:
    """A Dockerfile of the user's and the files that it copies, as they were when the run started."""

    root: Path
    path: str
    #: This hash changes whenever the text or one of the files does.
    digest: str
    text: str = field(compare=False, repr=False)
    #: The names of the images that it starts from or copies from.
    parents: tuple[str, ...] = field(compare=False)
    #: This maps the path of each file to the time of its last change.
    files: Mapping[str, int | None] = field(compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Image:
    """The user's base image and what is added to it, in the order of these fields."""

    base: str
    #: Where it is set, it makes the base, and `base` is only a name for messages.
    dockerfile: Dockerfile | None = None
    layers: tuple[ImageLayer, ...] = ()
    apt: tuple[str, ...] = ()
    setup: str | None = None
    tools: tuple[Tool, ...] = ()
    platform: str | None = None


@dataclass(frozen=True, kw_only=True)
class Build:
    """The step that makes a workspace from the inputs. It runs natively."""

    command: str
    env: Mapping[str, str]
    timeout: float
    #: Folders of the workspace that survive a clean build.
    keep: tuple[str, ...] = ()
    #: The tools that it needs. It gets no others, so that suites over different axes share a build.
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Probe:
    """This script checks what a cell's image provides, so that the plan can be completed or refused.

    It runs once for all the cells that share the script and the image, before they start.
    """

    script: str
    #: This takes the plan and the script's output. It returns the final plan, or raises as `Axis.plan` does.
    admit: Callable[[Plan, str], Plan]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that a runtime needs to run one cell.

    `after` and `launcher` are `sh` text, in which `$evidence` is a folder outside the workspace
    that comes back with the outcome.
    """

    image: Image
    probes: tuple[Probe, ...] = ()
    build: Build | None = None
    #: A script that runs "$@" under the axis's tool. Without `wrap`, `run` gets it as `$MATRIX_LAUNCHER`.
    launcher: str | None = None
    wrap: bool = True
    run: str | None = None
    #: If this is true, a `run` of several lines ends at the first line that fails. Otherwise it ends only at
    #: a line that crashes.
    stop_at_failure: bool = True
    args: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    #: These host variables are passed through. They are kept apart, since their values may be secret.
    passed_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    network: bool = False
    #: Whether `run` and the probes get this machine's GPUs.
    gpu: bool = False
    timeout: float = 3600.0
    cpus: float | None = None
    #: The unit is MiB.
    memory: int | None = None
    #: The files that match these globs are removed from the workspace before `run` starts.
    remove: tuple[str, ...] = ()
    #: These lists of globs name the files to bring back. A `!glob` applies only within its own list.
    collect: tuple[tuple[str, ...], ...] = ()
    #: An axis may inspect what `run` made. That happens after `run`, under the same limits.
    inspections: Mapping[str, Inspection] = field(default_factory=dict)
    #: Given this plan and its outcome, it may return another plan, which then runs and is judged instead.
    second_try: Callable[[Plan, Outcome], Plan | None] | None = None
    #: These are the decisions that the axes made while planning, kept by class for their own `judge`.
    choices: Mapping[type, Any] = field(default_factory=dict)

    def choosing(self, choice: object) -> Plan:
        """Return the plan with this choice in it, in place of any earlier one of the same class."""
        return replace(self, choices={**self.choices, type(choice): choice})

    def chosen(self, kind: type[T]) -> T:
        choice: T = self.choices[kind]
        return choice


class Ask(Protocol):
    """Run a short `sh` script in a new sandbox of an image, and return what it printed.

    It finds `files` in the folder `$given`, and starts in an empty workspace, or in a copy of the built one.
    With `fetch`, the files that it leaves in the folder `$made` are copied to that folder of this machine.
    """

    def __call__(
        self,
        question: str,
        files: Mapping[str, bytes],
        *,
        in_workspace: bool = False,
        fetch: Path | None = None,
    ) -> str: ...


class Inspection(Protocol):
    """Run an axis's tools on what `run` made, and return their raw results for the axis's `judge`."""

    def __call__(self, outcome: Outcome, ask: Ask) -> object: ...


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of running a plan, before it is judged."""

    #: The exit status of `run`, as a shell gives it. It is None if `run` timed out.
    status: int | None
    timed_out: bool = False
    log: Path
    #: The collected files, at their paths in the workspace.
    files: Path
    #: These paths were to be collected, but are links that lead to no file of the workspace.
    links: tuple[str, ...] = ()
    #: These collected paths were in the workspace when `run` started. It may have rewritten them since.
    already_there: frozenset[str] = frozenset()
    evidence: Path
    #: The path of the workspace, as the programs in the sandbox saw it.
    workspace: str = "/project"
    #: This holds, by axis, what each of `Plan.inspections` returned.
    inspected: Mapping[str, object] = field(default_factory=dict)

    def paths(self) -> list[str]:
        """Return the sorted paths of the collected files."""
        found = (path for path in self.files.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.files).as_posix() for path in found)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One axis's judgement of an outcome. The reports and the gate read only this."""

    axis: str
    verdict: Verdict
    reason: str = ""
    #: This is a short text for a table, such as `TDPBUSD 64` or `no evidence asked`.
    summary: str = ""
    #: This says how often each witness that the cell names was seen.
    witnesses: Mapping[str, int] = field(default_factory=dict)
    #: These are all the counts that were seen, whether or not a witness names them.
    counts: Mapping[str, int] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    #: The features of the axis value that were exercised, and those that were not.
    covered: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    #: Each of these features must be covered by at least one of the suite's passing cells.
    required: tuple[str, ...] = ()
    #: These say the same for each file, and can name single units. If there are any, the gate reads them
    #: instead of `required`.
    needs: tuple[Need, ...] = ()
    #: The kernels or shaders that the axis saw, and what this cell ran of each.
    coverage: Coverage | None = None
    #: What the gate should tell its reader about this cell, without blocking.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Fingerprint:
    """The digests of what a record was made from. They are the same in any clone on any machine."""

    keys: str
    inputs: str
    #: This is the digest of the inputs that git ignores, or None if there are none.
    ignored: str | None = None

    def still_holds(self, now: Fingerprint) -> bool:
        """Say whether this fingerprint still matches `now`.

        Inputs that git ignores are compared only where they exist, since a fresh clone has none.
        """
        same_ignored = now.ignored is None or now.ignored == self.ignored
        return self.keys == now.keys and self.inputs == now.inputs and same_ignored


@dataclass(frozen=True, kw_only=True)
class Record:
    """The stored result of one cell."""

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    verdict: Verdict
    reason: str = ""
    fingerprint: Fingerprint
    #: The time is in UTC, in ISO 8601 format.
    started: str
    seconds: float = 0.0
    cases: tuple[Case, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    #: These say what produced the record: runtime, versions, image, host CPU and names of passed variables.
    facts: Mapping[str, str] = field(default_factory=dict)
    log_tail: str = ""
    #: This is false while the cell runs, and stays false if the run dies. The verdict is then `error`.
    finished: bool = True
    #: What the gate should tell its reader about this cell, without blocking.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Waiver:
    #: These are the waiver's selectors, as the user wrote them.
    cells: tuple[str, ...]
    reason: str
    #: This is the last day on which the waiver holds.
    until: date
    verdicts: tuple[str, ...]
    #: The ids of the cells that it selects.
    covers: frozenset[str] = frozenset()
    #: Globs of the sets and units that it excuses for being uncovered. Without any, it excuses them all.
    features: tuple[str, ...] = ()


class Site(Protocol):
    """This tells an axis, while it plans, about the place where a cell will run."""

    @property
    def in_container(self) -> bool:
        """Say whether tools can be built and added.

        If not, only tools that are already present can be used.
        """

    @property
    def environ(self) -> Mapping[str, str]:
        """Return the environment variables of the user's shell."""


class Axis(Protocol):
    """A built-in axis.

    `parse` and `check` may raise `UsageError`, and `plan` may raise `UnavailableError`.
    """

    name: str
    #: These are the axis's own suite keys, whose values reach it in `Settings.options`.
    keys: tuple[Key, ...]

    def parse(self, value: str) -> str:
        """Return the canonical spelling of a value."""

    def witness_names(self) -> Collection[str]:
        """Return the name of every witness that belongs to this axis."""

    def check(self, cell: Cell) -> None:
        """Refuse a cell that could never be green. This is called when the matrix is loaded."""

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        """Add this axis's tools, steps and variables."""

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        """Say whether the cell exercised this axis's value."""
