"""Define the plan that runs a cell, and the outcome of running it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A folder of `containers/`, which is built into `/opt/proofmatrix/<name>`."""

    name: str
    build_args: tuple[tuple[str, str], ...] = ()
    #: A file or folder of the user's, which the tool's Dockerfile finds as `supplied` in its context.
    supplied: Path | None = None
    #: Where it lies on this machine, if that is elsewhere. The host runtime puts it there if it is missing.
    on_host: Path | None = None

    @property
    def folder(self) -> str:
        return str(self.on_host or f"/opt/proofmatrix/{self.name}")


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
class Repeat:
    """One more run of a plan, with these variables added."""

    #: These words begin the reason if its tests fail.
    title: str
    env: Mapping[str, str]


#: It takes a file's name, a line of it and what masks a text. It returns None for a line that is all text.
MaskLine = Callable[[str, str, Callable[[str], str]], str | None]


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
    #: If there are any, they run in place of `run`, each in a shell of its own.
    steps: tuple[str, ...] = ()
    #: The lines of output that hold one of these are kept for the judge, even where the log is cut.
    cues: tuple[str, ...] = ()
    #: If this is true, `run` ends at the first step that fails. Otherwise it ends only at one that crashes.
    stop_at_failure: bool = True
    args: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    #: These host variables are passed through. They are kept apart, since their values may be secret.
    passed_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: This masks those values in the axis's own files of evidence, and spares the counts there.
    mask_line: MaskLine | None = None
    network: bool = False
    #: Whether `run` and the probes get this machine's GPUs.
    gpu: bool = False
    timeout: float = 3600.0
    cpus: float | None = None
    #: The unit is MiB.
    memory: int | None = None
    #: Says whether a file that comes back, under its path in the workspace, is as the checkout has it.
    is_unchanged_input: Callable[[str, Path], bool] | None = field(default=None, compare=False)
    #: The files that match these globs are removed from the workspace before `run` starts.
    remove: tuple[str, ...] = ()
    #: These lists of globs name the files to bring back. A `!glob` applies only within its own list.
    collect: tuple[tuple[str, ...], ...] = ()
    #: An axis may inspect what `run` made. That happens after `run`, under the same limits.
    inspections: Mapping[str, Inspection] = field(default_factory=dict)
    #: Each takes the collected files as they are before `run`, and returns files to add to the workspace.
    supplies: tuple[Callable[[Outcome, Ask], Mapping[str, bytes]], ...] = ()
    #: After the inspections, an axis may start `run` on other files. It returns its inspection's new result.
    follow_ups: Mapping[str, Callable[[Outcome, Ask, RunAgain], object]] = field(default_factory=dict)
    #: An axis may ask for more runs, once it has seen the outcome of the first. The key is its name.
    repeats: Mapping[str, Callable[[Outcome], Sequence[Repeat]]] = field(default_factory=dict)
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


class RunAgain(Protocol):
    """Start `run` in a new sandbox whose workspace has these files. Its outcome and log go into `folder`."""

    def __call__(self, files: Mapping[str, bytes], folder: Path) -> Outcome: ...


class Inspection(Protocol):
    """Run an axis's tools on what `run` made, and return their raw results for the axis's `judge`."""

    def __call__(self, outcome: Outcome, ask: Ask) -> object: ...


@dataclass(frozen=True, kw_only=True)
class Step:
    """How one step of `run` ended. Only its status is known where the plan stops at a failure."""

    status: int
    #: Whether it was seen to start its last command, so that a failure skipped none.
    reached_end: bool = False
    #: How many parts of a pipe were seen to fail.
    failed_parts: int = 0
    #: The paths of the test reports that it was the last to write.
    reports: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of running a plan, before it is judged."""

    #: The exit status of `run`, as a shell gives it. It is None if `run` timed out.
    status: int | None
    #: If `run` failed, these are its steps that ended, in order.
    steps: tuple[Step, ...] = ()
    log: Path
    #: Whether the log has lost its middle.
    is_log_cut: bool = False
    #: If so, these are all the lines of output with one of `Plan.cues`, or None if there were too many.
    cued_lines: str | None = None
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

    #: After a `Repeat`, this folder of `evidence` holds the evidence of each earlier run, by its number.
    EARLIER: ClassVar[str] = "earlier-runs"

    @property
    def timed_out(self) -> bool:
        return self.status is None

    def evidence_of_runs(self) -> list[Path]:
        """Return the evidence folder of each run, with the first run's first and this one's last."""
        return [*sorted((self.evidence / self.EARLIER).glob("*")), self.evidence]

    def paths(self) -> list[str]:
        """Return the sorted paths of the collected files."""
        found = (path for path in self.files.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.files).as_posix() for path in found)
