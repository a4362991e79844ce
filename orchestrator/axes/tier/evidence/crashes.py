"""Explain the processes that died of a fault, and decide which deaths fail the cell."""

from __future__ import annotations

import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.axes.tier.emulators.code_rows import Crash
from orchestrator.axes.tier.emulators.protocol import Finding, Observation
from orchestrator.axes.tier.evidence.counts import CodeCounts
from orchestrator.axes.tier.evidence.death_tests import Expectations
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.model import Cell, Outcome, Verdict
from orchestrator.support.text import listed

_FAULTS: dict[int, str] = {
    signal.SIGSEGV: "segmentation fault",
    signal.SIGBUS: "bus error",
    signal.SIGFPE: "arithmetic fault",
    signal.SIGTRAP: "trap",
}
_HOW_TO_SHOW_A_CRASH = (
    "keep the exit status: write `> log` in place of `| tee log`, and `&&` in place of `;`. "
    "If the crash is meant, test for it, as in `! ./program`"
)


@dataclass(frozen=True, kw_only=True)
class Death:
    """A process that a fault ended."""

    summary: str
    reason: str
    #: The chip refused the instruction, so the same program would die on real hardware.
    is_refusal: bool = False
    #: The program stopped itself, with an instruction that is illegal on every chip.
    is_trap: bool = False
    #: The name of the program or library, without its folder.
    program: str = ""


def deaths(chip: Chip, observed: Observation, counts: CodeCounts | None) -> list[Death]:
    """Return one death for each kind of fault in each program, with the chip's refusals first."""
    crashes = observed.code.crashes if observed.code and counts else []
    messages = [*(each for launch in observed.launches for each in launch.illegal), *observed.illegal]
    needs = {told.mnemonic: told.sets for told in reversed(messages)}
    found = [
        _explained(chip, crash, counts, needs.get(crash.mnemonic, ()))
        for crash in _first_of_each(crashes)
        if counts
    ]
    named = {crash.mnemonic for crash in crashes if crash.signal == signal.SIGILL}
    first_messages = {(told.mnemonic, told.image): told for told in reversed(messages)}
    for told in (told for told in messages if first_messages[told.mnemonic, told.image] is told):
        # The emulator's crash rows say more than its messages, and they may name bytes that those do not.
        if told.mnemonic not in named and (told.mnemonic or not named):
            place = f"at {told.address} in {told.image}" if told.image else f"at {told.address}"
            found.append(_illegal(chip, told.mnemonic, place, told.image, told.sets))
    return sorted(found, key=lambda death: not death.is_refusal)


def finding(
    found: Sequence[Death], cell: Cell, outcome: Outcome, counts: CodeCounts | None
) -> Finding | None:
    """Return a finding if these deaths keep the cell from being green.

    An instruction that the chip refused always fails the cell. Any other death may be what a test expects.
    """
    # A driver with an expected failure exits with 1, but a signal gives more than 128.
    run_failed = (outcome.status or 0) > (128 if cell.settings.xfail else 0)
    if fatal := [death for death in found if death.is_refusal or run_failed]:
        others = list(dict.fromkeys(each.summary for each in fatal if each.summary != fatal[0].summary))
        also = f"; other processes died of {listed(others, most=5)}" if others else ""
        return Finding(Verdict.FAILED, fatal[0].summary, fatal[0].reason + also)
    return _unnoticed(found, Expectations(cell, outcome, counts)) if found else None


def _unnoticed(found: Sequence[Death], expectations: Expectations) -> Finding | None:
    """Return a finding for the first death that no test seems to have expected."""
    for death in sorted(found, key=lambda death: not death.is_trap):
        if command := expectations.hiding_command(death.program):
            # Unless the shell saw it die, the process may have been the child of a death test after all.
            is_certain = death.is_trap or expectations.shell_saw_a_crash
            reason = (
                f"{death.program or 'a process'} crashed, and `run` loses the exit status of `{command}`\n"
                f"{death.reason}\nhint: {_HOW_TO_SHOW_A_CRASH}"
            )
            return Finding(Verdict.FAILED if is_certain else Verdict.UNPROVEN, death.summary, reason)
        if death.is_trap and not expectations.expects_a_trap_in(death.program):
            hint = "if a death test expects this trap, set `junit`, or let `run` be the test program alone"
            return Finding(Verdict.FAILED, death.summary, f"{death.reason}\nhint: {hint}")
    return None


def _first_of_each(crashes: Sequence[Crash]) -> list[Crash]:
    """Drop repeated crashes. One that a test expects must not stand for the same crash in another program."""
    first: dict[tuple[int, str, str], Crash] = {}
    for crash in crashes:
        first.setdefault((crash.signal, crash.mnemonic, _program_of(crash)), crash)
    return list(first.values())


def _program_of(crash: Crash) -> str:
    return "".join(shlex.split(crash.command)[:1]).rpartition("/")[2]


def _explained(chip: Chip, crash: Crash, counts: CodeCounts, needs: Sequence[str]) -> Death:
    place = _place(crash, counts)
    if crash.signal == signal.SIGILL:
        encoding = (
            f"(bytes {crash.encoding}) " if crash.encoding and not _is_known(chip, crash.mnemonic) else ""
        )
        return _illegal(chip, crash.mnemonic, encoding + place, _program_of(crash), needs)
    fault = _FAULTS.get(crash.signal, f"signal {crash.signal}")
    reason = f"{fault}{f' at {crash.mnemonic}' if crash.mnemonic else ''} {place}"
    if crash.alignment:
        reason += (
            f": it needs an address that is aligned to {crash.alignment} bytes, and got {crash.address:#x}"
        )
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
        is_trap=is_trap,
        program=program.rpartition("/")[2],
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
