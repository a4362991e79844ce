"""Use Intel SDE as the emulator: plan a run with the user's kit, and interpret its messages."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from orchestrator.axes.tier.emulators import launches, libc
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.emulators.protocol import Engine, Finding, Observation
from orchestrator.axes.tier.emulators.sde import functions as sde_functions
from orchestrator.axes.tier.emulators.sde import kit
from orchestrator.axes.tier.isa import Chip
from orchestrator.axes.tier.isa.x86 import ARCHITECTURE as X86
from orchestrator.errors import BrokenError, UnavailableError, UsageError
from orchestrator.model import Cell, Key, Outcome, Plan, Probe, Site, Tool, Verdict
from orchestrator.support import values
from orchestrator.support.text import listed

#: This lies beside the launches, and holds what Intel SDE wrote into the workspace.
_STRAY_ERRORS = "sde-errors.txt"
# On these chips, the kernel's vDSO itself trips the check.
_CHECK_ONLY_THE_PROGRAM = ("p4p", "mrm", "pnr", "slt")
_USE_OURS = "remove `engine` if `proofmatrix doctor` lists the chip as ours"
_STARTED = "proofmatrix: the chip started"
_VERSION = re.compile(r"Version:\s+(\d+(?:\.\d+)*)")
_CHIP_FLAG = re.compile(r"^\s*-(\S+)\s+Set chip-check and CPUID for", re.MULTILINE)
_ATTACH_REFUSED = re.compile(r"^E: *Attach to pid \d+ failed", re.MULTILINE)
_PIN_CRASH = re.compile(r"^A: (.*)\n(?:.*\n){0,40}?.*## STACK TRACE", re.MULTILINE)
_LIBC_TOO_NEW = re.compile(r"CPU does not support (x86-64-v\d)")
# SDE writes this file into the working directory of the dying process.
_GATHER_ERRORS = (
    '{ find . "$TMPDIR" -name sde-error.txt -type f -exec cat {} + || cat sde-error.txt; } '
    f'>"$evidence/{_STRAY_ERRORS}" 2>/dev/null'
)


@values.takes({**values.text.schema, "examples": [">=9.58"]})
def _version_range(value: object) -> str:
    # It is slow to import, and most matrices never ask.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = values.text(value).strip()
    try:
        return str(SpecifierSet(f"=={text}.*" if text[0].isdigit() else text))
    except InvalidSpecifier:
        raise UsageError(f"{text!r} is not a range of versions", 'write it as pip does: ">=9.58"') from None


@values.takes({"type": "string", "pattern": r"^\s*[0-9a-fA-F]{64}\s*$"})
def _sha256(value: object) -> str:
    text = values.text(value).strip().lower()
    if not re.fullmatch(r"[0-9a-f]{64}", text):
        raise UsageError(
            f"{text!r} is not a sha256 digest", "give the 64 digits that `sha256sum TARBALL` prints"
        )
    return text


@dataclass(frozen=True)
class _KitVersion:
    version: str


class Sde(Engine):
    name = "sde"
    title = "Intel SDE"
    may_undercount = True
    keys = (
        Key(
            name="sde_version",
            parse=_version_range,
            doc='The accepted versions of Intel SDE, such as ">=9.58".',
        ),
        Key(name="sde_sha256", parse=_sha256, doc="The sha256 that Intel SDE's tarball must have."),
    )
    how_to_get = kit.HOW_TO_GET

    def serves(self, chip: Chip) -> bool:
        """Accept any Intel chip without modifiers. The kit's own list of chips is checked later."""
        return chip.architecture == X86.name and not chip.modifiers and not chip.name.startswith("AMD")

    def is_available(self, site: Site) -> bool:
        return bool(site.environ.get(kit.VARIABLE))

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        found = _find_kit(cell, site)
        tool = Tool(name=self.name, supplied=found.folder)
        program = f"{tool.folder if site.in_container else found.folder}/{kit.PROGRAM}"
        command = [
            program,
            f"-{chip.flag}",
            *["-chip_check_exe_only"] * (chip.flag in _CHECK_ONLY_THE_PROGRAM),
        ]
        questions = [f"{shlex.quote(program)} {flag}" for flag in ("--version", "-help")]
        probe = Probe(
            script="\n".join([*questions, f"{shlex.join(command)} -- /bin/sh -c : && echo {_STARTED}"]),
            admit=partial(_check_kit, chip, cell.settings.options.get("sde_version")),
        )
        return replace(
            plan,
            image=replace(plan.image, tools=(*plan.image.tools, tool)),
            probes=(*plan.probes, probe),
            # SDE leaves quiet and stripped functions unnamed, so glibc must be restricted instead.
            launcher=launches.script(command, first=libc.restricting_lines(plan)),
            env={**plan.env, libc.VARIABLE: libc.tunables(plan)},
            remove=(*plan.remove, "**/sde-error.txt"),
            after=(*plan.after, _GATHER_ERRORS),
        )

    def observe(self, plan: Plan, chip: Chip, outcome: Outcome) -> Observation:
        # SDE has no option that puts its messages beside its histogram.
        said = "\n".join(
            launches.read_note(path) or "" for path in (outcome.evidence / _STRAY_ERRORS, outcome.log)
        )
        failure = own_failure(said)
        observation = replace(
            super().observe(plan, chip, outcome),
            finding=Finding(Verdict.ERROR, "emulator failed", str(failure)) if failure else None,
            illegal=launches.illegal_instructions(said),
            facts={"engine_version": plan.chosen(_KitVersion).version},
        )
        return libc.observed(observation, plan, outcome.evidence)

    def read_code(self, folders: Sequence[Path], chip: Chip) -> RanCode:
        return sde_functions.read_all(folders, X86)

    def survey(self, site: Site) -> Mapping[str, str]:
        given = site.environ.get(kit.VARIABLE)
        return {self.title: str(kit.open_kit(given, None).folder) if given else f"none: {kit.HOW_TO_GET}"}


ENGINE = Sde()


def own_failure(output: str) -> BrokenError | None:
    """Return the error if SDE itself failed. Only its output tells that from a failure of the test."""
    if _ATTACH_REFUSED.search(output):
        hint = (
            "set kernel.yama.ptrace_scope=0 on the container engine's machine, or use --runtime host "
            "in a container of your own with --cap-add SYS_PTRACE"
        )
        return BrokenError("Intel SDE needs ptrace, which this machine does not allow", hint)
    if crash := _PIN_CRASH.search(output):
        return BrokenError(f"Intel SDE crashed: {crash[1].strip()}", "try another version")
    return None


def _find_kit(cell: Cell, site: Site) -> kit.Kit:
    if not (given := site.environ.get(kit.VARIABLE)):
        raise UnavailableError(
            f'engine = "sde" needs Intel\'s kit, and {kit.VARIABLE} is not set', kit.HOW_TO_GET
        )
    pinned = cell.settings.options.get("sde_sha256")
    found = kit.open_kit(given, pinned)
    if pinned and not found.sha256:
        cause = (
            f"sde_sha256 pins a tarball, and {kit.VARIABLE} is a folder, which cannot be checked against it"
        )
        raise UnavailableError(cause, f"set {kit.VARIABLE} to the tarball, or pin sde_version instead")
    return found


def _check_kit(chip: Chip, wanted: str | None, plan: Plan, answer: str) -> Plan:
    from packaging.specifiers import SpecifierSet

    if not (version := _VERSION.search(answer)):
        said = answer.strip().partition("\n")[0] or "nothing"
        hint = f"check that {kit.VARIABLE} is a whole kit for Linux, and that the image has glibc"
        raise own_failure(answer) or BrokenError(f"{kit.PROGRAM} --version said: {said}", hint)
    if wanted and version[1] not in SpecifierSet(wanted):
        cause = f"the kit is Intel SDE {version[1]}, and sde_version asks for {wanted}"
        raise UnavailableError(cause, f"set {kit.VARIABLE} to such a kit")
    if chip.flag not in (flags := _CHIP_FLAG.findall(answer)):
        hint = f"it has {listed(flags) or 'none'}; get another version, or {_USE_OURS}"
        raise UnavailableError(f"Intel SDE {version[1]} has no -{chip.flag} ({chip.name})", hint)
    # We look for these words only here, since in a cell's log they may be the user's own.
    if level := _LIBC_TOO_NEW.search(answer):
        cause = f"the image's C library needs {level[1]}, which {chip.flag} lacks"
        raise UnavailableError(cause, "use an `image` built for plain x86-64, such as Debian")
    if _STARTED not in answer:
        said = answer.strip().rpartition("\n")[2]
        cause = f"Intel SDE cannot start /bin/sh as {chip.flag}: {said}"
        raise own_failure(answer) or BrokenError(cause, f"try another version or image, or {_USE_OURS}")
    return plan.choosing(_KitVersion(version[1]))
