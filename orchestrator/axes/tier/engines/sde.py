"""Intel SDE as the engine: planning with the user's kit, and what its messages mean."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet

from orchestrator.axes.tier.engines import kit
from orchestrator.axes.tier.isa.x86.chips import Chip
from orchestrator.axes.tier.launches import STRAY_ERRORS
from orchestrator.axes.tier.wording import listed
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Plan, Probe, Site, Tool

NAME = "sde"
#: A key of `Plan.facts`.
VERSION_FACT = "tier.engine_version"

# On these, the kernel's vDSO itself trips the check.
_CHECK_ONLY_THE_PROGRAM = ("p4p", "mrm", "pnr", "slt")
_STARTED = "proofmatrix: the chip started"
_VERSION = re.compile(r"Version:\s+(\d+(?:\.\d+)*)")
_CHIP_FLAG = re.compile(r"^\s*-(\S+)\s+Set chip-check and CPUID for", re.MULTILINE)
_ATTACH_REFUSED = re.compile(r"^E: *Attach to pid \d+ failed", re.MULTILINE)
_PIN_CRASH = re.compile(r"^A: (.*)\n(?:.*\n){0,40}?.*## STACK TRACE", re.MULTILINE)
_LIBC_TOO_NEW = re.compile(r"CPU does not support (x86-64-v\d)")
# SDE writes this file wherever the dying process stands.
_GATHER_ERRORS = (
    '{ find . "$TMPDIR" -name sde-error.txt -type f -exec cat {} + || cat sde-error.txt; } '
    f'>"$evidence/{STRAY_ERRORS}" 2>/dev/null'
)


def add_to(plan: Plan, cell: Cell, chip: Chip, site: Site) -> tuple[Plan, list[str]]:
    """The plan with the kit in it, and the command that starts the chip."""
    found = _find_kit(cell, site)
    tool = Tool(name=NAME, supplied=found.folder)
    program = f"{tool.folder if site.in_container else found.folder}/{kit.PROGRAM}"
    command = [program, f"-{chip.flag}", *(["-chip_check_exe_only"] * (chip.flag in _CHECK_ONLY_THE_PROGRAM))]
    questions = [f"{shlex.quote(program)} {flag}" for flag in ("--version", "-help")]
    probe = Probe(
        script="\n".join([*questions, f"{shlex.join(command)} -- /bin/sh -c : && echo {_STARTED}"]),
        admit=partial(_admit, chip, cell.settings.options.get("sde_version")),
    )
    return replace(
        plan,
        image=replace(plan.image, tools=(*plan.image.tools, tool)),
        probes=(*plan.probes, probe),
        remove=(*plan.remove, "**/sde-error.txt"),
        after=(*plan.after, _GATHER_ERRORS),
    ), command


def own_failure(output: str) -> BrokenError | None:
    """What SDE's output tells of a failure that is not the user's test's. Its exit status tells nothing."""
    if _ATTACH_REFUSED.search(output):
        hint = (
            "set kernel.yama.ptrace_scope=0 on the engine's machine, or use --runtime host in a container "
            "of your own with --cap-add SYS_PTRACE"
        )
        return BrokenError("Intel SDE was refused ptrace", hint)
    if crash := _PIN_CRASH.search(output):
        return BrokenError(
            f"Intel SDE crashed: {crash[1].strip()}", 'try another version, or engine = "bochs"'
        )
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


def _admit(chip: Chip, wanted: str | None, plan: Plan, answer: str) -> Plan:
    if not (version := _VERSION.search(answer)):
        said = answer.strip().partition("\n")[0] or "nothing"
        hint = f"check that {kit.VARIABLE} is a whole kit for Linux, and that the image has glibc"
        raise own_failure(answer) or BrokenError(f"{kit.PROGRAM} --version said: {said}", hint)
    if wanted and version[1] not in SpecifierSet(wanted):
        cause = f"the kit is Intel SDE {version[1]}, and sde_version asks for {wanted}"
        raise UnavailableError(cause, f"set {kit.VARIABLE} to such a kit")
    if chip.flag not in (flags := _CHIP_FLAG.findall(answer)):
        hint = f'it has {listed(flags) or "none"}; get another version, or try engine = "bochs"'
        raise UnavailableError(f"Intel SDE {version[1]} has no -{chip.flag} ({chip.name})", hint)
    # Only here: in a cell's log, these words may be the user's own.
    if level := _LIBC_TOO_NEW.search(answer):
        cause = f"the image's C library needs {level[1]}, which {chip.flag} lacks"
        raise UnavailableError(cause, "use an `image` built for plain x86-64, such as Debian")
    if _STARTED not in answer:
        said = answer.strip().rpartition("\n")[2]
        cause = f"Intel SDE cannot start /bin/sh as {chip.flag}: {said}"
        raise own_failure(answer) or BrokenError(cause, 'try another version or image, or engine = "bochs"')
    return replace(plan, facts={**plan.facts, VERSION_FACT: version[1]})
