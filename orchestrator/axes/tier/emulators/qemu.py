"""Run a cell's cross-compiled programs under user-mode QEMU. The shell and the test drivers stay native."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from orchestrator.axes.tier.checks import BOUNDS, REGISTERS, STATE
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import BuiltEngine, Finding, Observation
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Outcome, Plan, Tool, Verdict
from orchestrator.support import globs
from orchestrator.support.text import listed

#: This file of each launch lists the programs that were started and are not of the chip's architecture.
_OTHER_PROGRAMS = "other-programs.tsv"
#: Native programs that build tools put in the workspace for their own use.
_BUILD_HELPERS = (
    "**/build-script-build",
    "**/meson-private/*",
    "**/site-packages/**",
    "**/node_modules/**",
)
_OTHER_QEMU = re.compile(r"qemu-(aarch64|riscv64|arm|ppc64(le|el)?|s390x|loong(arch)?64)(-static)?")


class _Program(NamedTuple):
    was_refused: bool
    architecture: str
    #: It is relative where the program is in the workspace.
    path: str

    @property
    def is_the_projects(self) -> bool:
        return not self.path.startswith("/") and not globs.matcher(_BUILD_HELPERS)(self.path)

    @property
    def is_an_emulator(self) -> bool:
        """Say whether it is another QEMU, which picks its own chip and counts nothing."""
        return bool(_OTHER_QEMU.fullmatch(self.path.rpartition("/")[2]))


class Qemu(BuiltEngine):
    name = FOREIGN_TOOL.name
    title = "QEMU"
    checks = frozenset({REGISTERS, STATE, BOUNDS})
    mutates = True

    def serves(self, chip: Chip) -> bool:
        return isinstance(architecture_of(chip), ForeignArchitecture)

    def tool_for(self, chip: Chip) -> Tool:
        architecture = architecture_of(chip)
        return architecture.tool if isinstance(architecture, ForeignArchitecture) else self.tool

    def observe(self, plan: Plan, chip: Chip, outcome: Outcome) -> Observation:
        observed = super().observe(plan, chip, outcome)
        if any(launch.fault or launch.illegal for launch in observed.launches):
            return observed
        is_counted = bool(observed.launches) and not observed.code.flaw
        ran_nothing = is_counted and not any(file.totals for file in observed.code.files.values())
        return replace(observed, finding=_wrong_architecture(chip, _other_programs(outcome), ran_nothing))


def _other_programs(outcome: Outcome) -> list[_Program]:
    tables = (launches.read_note(folder / _OTHER_PROGRAMS) for folder in launches.folders(outcome.evidence))
    rows = (line.split("\t", 2) for table in tables for line in (table or "").splitlines())
    return [
        _Program(row[0] == "refused", row[1], row[2].removeprefix(f"{outcome.workspace}/"))
        for row in rows
        if len(row) == len(_Program._fields)
    ]


def _wrong_architecture(chip: Chip, programs: list[_Program], ran_nothing: bool) -> Finding | None:
    title = architecture_of(chip).title
    how_to_build = f"compile it with $CC or $CXX, which build for {title} in this cell"
    if refused := next((program for program in programs if program.was_refused), None):
        reason = f"{refused.path} is built for {refused.architecture}, but {chip} runs {title} programs"
        return Finding(Verdict.FAILED, "wrong architecture", f"{reason}\nhint: {how_to_build}")
    if native := next((program for program in programs if program.is_the_projects), None):
        reason = f"{native.path} is built for {native.architecture}, so it ran natively and not on {chip}"
        hint = f"{how_to_build}; if it only helps the tests, copy it to $TMPDIR and run it from there"
        return Finding(Verdict.UNPROVEN, "wrong architecture", f"{reason}\nhint: {hint}")
    if other := next((program for program in programs if program.is_an_emulator), None):
        reason = f"`run` started its own emulator, {other.path}, so those tests did not run on {chip}"
        hint = "start the test programs directly, or put $MATRIX_LAUNCHER in place of that emulator"
        return Finding(Verdict.UNPROVEN, "another emulator ran", f"{reason}\nhint: {hint}")
    if ran_nothing:
        names = list(dict.fromkeys(program.path.rpartition("/")[2] for program in programs))
        reason = f"no {title} program ran on {chip}"
        reason += f"; the image's own {listed(names, most=5)} ran natively" if names else ""
        hint = "build the tests with $CC or $CXX, or move Python and its packages from `apt` to `sysroot`"
        return Finding(Verdict.UNPROVEN, "nothing ran on the chip", f"{reason}\nhint: {hint}")
    return None


ENGINE = Qemu()
