"""Explain the processes that died of a fault or an abort, and decide which deaths fail the cell."""

from __future__ import annotations

import json
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from glob import escape

from orchestrator.axes.tier.emulators.code_rows import Crash
from orchestrator.axes.tier.emulators.protocol import Finding, Observation
from orchestrator.axes.tier.evidence.counts import CodeCounts
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.model import Cell, Outcome, Verdict
from orchestrator.support import globs
from orchestrator.support.text import listed

KEY = "may_crash"
_ABORT = "abort"
_FAULTS: dict[int, str] = {
    signal.SIGSEGV: "segmentation fault",
    signal.SIGBUS: "bus error",
    signal.SIGFPE: "arithmetic fault",
    signal.SIGTRAP: "trap",
    signal.SIGILL: "SIGILL",
    signal.SIGABRT: _ABORT,
}
#: What a strict chip refuses although it has the instruction: the summary, and what went wrong.
_STRICT_CAUSES = {
    "landing-pad": (
        "missing BTI landing pad",
        "an indirect branch lands here in a file that is marked for BTI\nhint: put `bti c` at the start "
        "of the function, or `bti j` at the target of a jump",
    ),
    "authentication": (
        "failed pointer authentication",
        "the pointer, the key or the stack pointer is not the one that was signed\nhint: restore SP "
        "before AUTIASP or RETAA, and sign on every path that leads there",
    ),
    "stale-code": (
        "stale code",
        "the code was written and not flushed, so this chip may still run the old bytes\nhint: call "
        "__builtin___clear_cache on the code after each write to it",
    ),
    "cycle-counter": (
        "forbidden counter",
        "Linux 6.6 and later let a program read no counter but the time\nhint: use RDTIME or clock_gettime",
    ),
}
#: These go on after a crash, or pass it on as a status that may be lost. Links such as /bin/sh are resolved.
_SHELLS = frozenset(
    {"sh", "ash", "bash", "busybox", "toybox", "dash", "ksh", "ksh93", "mksh", "zsh", "csh", "tcsh", "fish"}
    | {"make", "gmake", "bmake"}
)
#: These only start a program for their own parent, and judge nothing.
_WRAPPERS = frozenset({"timeout", "time", "xargs", "find", "flock", "setsid", "script", "coreutils"})


@dataclass(frozen=True, kw_only=True)
class Death:
    """A process that a fault or an abort ended."""

    summary: str
    reason: str
    #: The chip refused the instruction, so the same program would die on real hardware.
    is_refusal: bool = False
    #: The name of the program or library, without its folder.
    program: str = ""
    #: The program's file, which is relative where it is in the workspace.
    path: str = ""
    #: The program that started it. It is empty for an orphan, and None where the emulator does not say.
    parent: str | None = None


def deaths(chip: Chip, observed: Observation, counts: CodeCounts) -> list[Death]:
    """Return one death for each kind of fault in each program, with the chip's refusals first."""
    crashes = observed.code.crashes
    messages = [*(each for launch in observed.launches for each in launch.illegal), *observed.illegal]
    needs = {told.mnemonic: told.sets for told in reversed(messages)}
    found = [
        _explained(chip, crash, counts, needs.get(crash.mnemonic, ())) for crash in _first_of_each(crashes)
    ]
    named = {crash.mnemonic for crash in crashes if crash.signal == signal.SIGILL}
    first_messages = {(told.mnemonic, told.image): told for told in reversed(messages)}
    for told in (told for told in messages if first_messages[told.mnemonic, told.image] is told):
        # The emulator's crash rows say more than its messages, and they may name bytes that those do not.
        if told.mnemonic not in named and (told.mnemonic or not named):
            place = f"at {told.address} in {told.image}" if told.image else f"at {told.address}"
            found.append(_illegal(chip, told.mnemonic, place, told.image, told.sets))
    return sorted(found, key=lambda death: not death.is_refusal)


def finding(found: Sequence[Death], cell: Cell, outcome: Outcome) -> Finding | None:
    """Return a finding if these deaths keep the cell from being green.

    An instruction that the chip refused always fails the cell. Any other death is its parent's to judge,
    if that is a test or a test driver.
    """
    allowed = cell.settings.options.get(KEY, ())
    refusals = [death for death in found if death.is_refusal]
    unjudged = [death for death in found if not _is_judged(death) and not _is_named(death, allowed)]
    fatal = refusals + unjudged
    # A driver with an expected failure exits with 1, but a signal gives more than 128.
    if (outcome.status or 0) > (128 if cell.settings.xfail else 0):
        # The fault may explain the failure. An abort would add nothing to what its driver has said.
        fatal += [death for death in found if death.summary != _ABORT]
    if not fatal:
        return None
    first = fatal[0]
    reason = first.reason
    if others := dict.fromkeys(death.summary for death in fatal if death.summary != first.summary):
        reason += f"; other processes died of {listed(list(others), most=5)}"
    if unjudged and not refusals:
        reason += _why_it_fails(first)
    return Finding(Verdict.FAILED, first.summary, reason)


def _is_judged(death: Death) -> bool:
    return bool(death.parent) and _name(death.parent or "") not in _SHELLS | _WRAPPERS


def _is_named(death: Death, allowed: Sequence[str]) -> bool:
    """Say whether `may_crash` names the program. A glob with a slash is for its path, and later globs win."""
    for glob in reversed(allowed):
        pattern = glob.removeprefix("!")
        if "/" not in pattern:
            names = [death.program, _name(death.path)]
        elif pattern.startswith("/") == death.path.startswith("/"):
            names = [death.path.lstrip("/")]
        else:
            continue
        if any(map(globs.matcher([pattern.lstrip("/")]), names)):
            return not globs.excludes(glob)
    return False


def _why_it_fails(death: Death) -> str:
    if death.parent is None:
        where = "and this emulator does not say whether a test expected that"
    elif death.parent:
        where = f"and it was started by {_name(death.parent)}, which is no test driver"
    else:
        where = "and its parent had ended, so nothing saw that"
    name = json.dumps(escape(death.program) or "*")
    hint = f"if the crash is meant, add {KEY} = [{name}]"
    return f"\n{death.program or 'a process'} crashed, {where}\nhint: {hint}"


def _first_of_each(crashes: Sequence[Crash]) -> list[Crash]:
    """Drop repeated crashes. One that a test expects must not stand for the same crash under a shell."""
    first: dict[object, Crash] = {}
    for crash in crashes:
        # `timeout` aborts itself to pass on its child's abort, which has a row of its own.
        if crash.mnemonic or _name(crash.program) not in _WRAPPERS:
            key = (crash.signal, crash.cause, crash.mnemonic, _program_of(crash), crash.program, crash.parent)
            first.setdefault(key, crash)
    return list(first.values())


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _program_of(crash: Crash) -> str:
    return _name("".join(shlex.split(crash.command)[:1]))


def _explained(chip: Chip, crash: Crash, counts: CodeCounts, needs: Sequence[str]) -> Death:
    death = _described(chip, crash, counts, needs)
    return replace(death, path=counts.shown(crash.program), parent=crash.parent)


def _described(chip: Chip, crash: Crash, counts: CodeCounts, needs: Sequence[str]) -> Death:
    place = _place(crash, counts)
    at_mnemonic = f" at {crash.mnemonic}" if crash.mnemonic else ""
    if crash.cause in _STRICT_CAUSES:
        summary, why = _STRICT_CAUSES[crash.cause]
        reason = f"{summary}{at_mnemonic} {place}: {why}"
        return Death(summary=summary, reason=reason, is_refusal=True, program=_program_of(crash))
    is_raised = not crash.file and not crash.offset and crash.cause != "fetch"
    if crash.signal == signal.SIGILL and not is_raised and crash.cause != "native":
        encoding = (
            f"(bytes {crash.encoding}) " if crash.encoding and not _is_known(chip, crash.mnemonic) else ""
        )
        return _illegal(chip, crash.mnemonic, encoding + place, _program_of(crash), needs)
    fault = _FAULTS.get(crash.signal, f"signal {crash.signal}")
    if is_raised:
        # A signal that was raised or sent has no instruction and no address.
        return Death(summary=fault, reason=f"{fault} in {_program_of(crash)}", program=_program_of(crash))
    if crash.cause == "native":
        place = f"in {_program_of(crash)}, which ran natively"
    elif not crash.file and (crash.cause == "fetch" or crash.signal in (signal.SIGABRT, signal.SIGTRAP)):
        place = f"in {_program_of(crash)}"
    reason = f"{fault}{at_mnemonic} {place}"
    if crash.alignment:
        reason += (
            f": it needs an address that is aligned to {crash.alignment} bytes, and got {crash.address:#x}"
        )
    elif crash.cause == "fetch":
        reason += f": it jumped to the address {crash.address:#x}, which holds no code"
    elif crash.signal in (signal.SIGSEGV, signal.SIGBUS):
        reason += f": it cannot reach the address {crash.address:#x}"
    return Death(summary=fault, reason=reason, program=_program_of(crash))


def _is_known(chip: Chip, mnemonic: str) -> bool:
    return architecture_of(chip).is_mnemonic(mnemonic) or mnemonic in architecture_of(chip).traps


def _place(crash: Crash, counts: CodeCounts) -> str:
    """Say where a crash happened: `in gemm (build/libfoo.so+0x1a40, src/gemm.c:12)`."""
    from orchestrator.axes.tier.scan.lines import source_line

    if not (file := next((file for file in counts.files if file.ran is crash.file), None)):
        return f"at {crash.offset:#x}, which is in no file"
    function, line = file.function_at(crash.offset), source_line(file.kept, file.debug, crash.offset)
    where = f"{file.path}+{crash.offset:#x}" + (f", {counts.shown(str(line))}" if line else "")
    return f"in {function.name} ({where})" if function.symbols else f"at {where}"


def _illegal(chip: Chip, mnemonic: str, place: str, program: str, needs: Sequence[str]) -> Death:
    instruction = f"illegal instruction {mnemonic}".strip()
    is_trap = mnemonic in architecture_of(chip).traps
    return Death(
        summary=f"illegal {mnemonic or 'instruction'}",
        reason=f"{instruction} {place}: {_why_illegal(chip, mnemonic, needs)}",
        is_refusal=not is_trap,
        program=_name(program),
    )


def _why_illegal(chip: Chip, mnemonic: str, needs: Sequence[str]) -> str:
    """Say why an instruction was illegal.

    `needs` has the sets of this very encoding. If it is empty, any encoding of the mnemonic may have run.
    """
    architecture = architecture_of(chip)
    if mnemonic in architecture.traps:
        return "the program's own trap (a failed assertion or unreachable code), which no chip would run"
    if lacking := listed([name for name in needs if name not in chip.sets]):
        return f"it needs {lacking}, which {chip} lacks"
    if not architecture.is_mnemonic(mnemonic):
        return f"{chip} cannot execute it"
    sets = frozenset(needs) or architecture.sets_of(mnemonic)
    if lacking := listed(sorted(sets - chip.sets), "or"):
        form = "it" if chip.sets.isdisjoint(sets) else "this form"
        return f"{form} needs {lacking}, which {chip} lacks"
    return f"{chip} has {listed(sorted(sets))}, but {architecture.why_refused(chip, mnemonic)}"
