"""Define what the tier axis needs from an emulator."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orchestrator.axes.tier import checks
from orchestrator.axes.tier.emulators import code_rows, launches, mix_files
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.emulators.launches import IllegalInstruction, Launch
from orchestrator.axes.tier.isa import Chip
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, Key, Outcome, Plan, Site, Tool, Verdict
from orchestrator.support.tools import for_host


class Finding(NamedTuple):
    """A verdict, with a few words for a table and the full reason."""

    verdict: Verdict
    summary: str
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class UnrestrictedRuntime:
    """An emulator that cannot count by file could not keep a runtime's vector code out of its counts."""

    #: Why the runtime was not restricted: `t started without GLIBC_TUNABLES`.
    cause: str
    #: The sets that the runtime executes by itself.
    sets: frozenset[str]
    #: Whether the suite asked for this, in which case the counts stand.
    is_chosen: bool
    hint: str


@dataclass(frozen=True, kw_only=True)
class Observation:
    """Everything that an emulator reports about one run."""

    launches: Sequence[Launch]
    #: The counts, which are all that the judge reads of what ran.
    code: RanCode
    #: A verdict that only this emulator's own messages or files can give. It comes before all others.
    finding: Finding | None = None
    #: Illegal instructions that it reports outside a launch's folder.
    illegal: tuple[IllegalInstruction, ...] = ()
    unrestricted_runtime: UnrestrictedRuntime | None = None
    #: Facts for the record.
    facts: Mapping[str, str] = field(default_factory=dict)


class Engine(ABC):
    """An emulator. A subclass overrides only the defaults that do not fit it."""

    #: Its value of the `engine` key.
    name: str
    #: Its name in a sentence.
    title: str
    #: The suite keys that only this emulator reads.
    keys: tuple[Key, ...] = ()
    #: Whether it says in which file and function each instruction lay.
    counts_by_file: bool = True
    #: Whether its counts are always lower bounds, so that it can prove no `== 0` witness.
    may_undercount: bool = False
    #: The checks that it can make.
    checks: frozenset[str] = frozenset()
    #: Whether it can find outlets, and spoil them.
    mutates: bool = False
    #: Whether `engine = "auto"` may take it. Otherwise it runs only where the suite names it.
    is_automatic: bool = True
    #: What the user must do to get it. It is empty for an emulator that proofmatrix builds.
    how_to_get: str = ""

    @abstractmethod
    def serves(self, chip: Chip) -> bool:
        """Say whether it can emulate this chip, with its modifiers."""

    @abstractmethod
    def is_available(self, site: Site) -> bool:
        """Say whether it is installed here, or can be built."""

    @abstractmethod
    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        """Add its tools and its launcher, for a chip that it serves. It may raise `UnavailableError`."""

    def observe(self, plan: Plan, chip: Chip, outcome: Outcome) -> Observation:
        folders = launches.folders(outcome.evidence)
        return Observation(
            launches=launches.read_all(outcome.evidence),
            code=self.read_code(folders, chip),
            facts={"engine_version": mix_files.version(folders)},
        )

    def read_code(self, folders: Sequence[Path], chip: Chip) -> RanCode:
        """Read each launch's `code.tsv`. An emulator that writes something else adapts it here."""
        return code_rows.read_all(folders)

    def hint_after_refusal(self, plan: Plan, cell: Cell, chip: Chip) -> str:
        """Say what to do about a program that it could not run."""
        return "leave that program out of this suite"

    def survey(self, site: Site) -> Mapping[str, str]:
        """Return its own lines for `doctor`."""
        return {}


@dataclass(frozen=True)
class ChosenEngine:
    engine: Engine


class BuiltEngine(Engine):
    """An emulator that is built from `containers/NAME`, and whose `launch` takes Intel SDE's command line."""

    @property
    def tool(self) -> Tool:
        return Tool(name=self.name)

    def tool_for(self, chip: Chip) -> Tool:
        """Return the build of the tool that emulates this chip."""
        return self.tool

    def program(self, plan: Plan) -> str:
        """Return the launcher's path, in a plan that has the tool."""
        tool = next(tool for tool in plan.image.tools if tool.name == self.name)
        return f"{tool.folder}/launch"

    def is_available(self, site: Site) -> bool:
        # Every emulator is a program for x86-64 Linux.
        return site.in_container or (os.uname().sysname, os.uname().machine) == ("Linux", "x86_64")

    def launcher(self, plan: Plan, cell: Cell, chip: Chip) -> str:
        outlets = [launches.OUTLETS] if self.mutates else []
        return launches.script(
            [self.program(plan), f"-{chip.flag}", *outlets, *checks.options(cell, self.checks)]
        )

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        if not self.is_available(site):
            raise UnavailableError(
                f"{self.title} runs only on x86-64 Linux", "use `proofmatrix run` with --runtime docker"
            )
        tool = self.tool_for(chip) if site.in_container else for_host(self.tool_for(chip))
        plan = replace(plan, image=replace(plan.image, tools=(*plan.image.tools, tool)))
        return replace(plan, launcher=self.launcher(plan, cell, chip))
