"""Explain the processes that died of a fault, and decide which deaths fail the cell."""

from __future__ import annotations

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.axes.tier.code_rows import Crash
from orchestrator.axes.tier.counts import CodeCounts
from orchestrator.axes.tier.engines.protocol import Finding, Observation
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.launches import read_note
from orchestrator.model import Cell, Outcome, Verdict
from orchestrator.support.text import listed

_FAULTS: dict[int, str] = {
    signal.SIGSEGV: "segmentation fault",
    signal.SIGBUS: "bus error",
    signal.SIGFPE: "arithmetic fault",
    signal.SIGTRAP: "trap",
}
#: With any of these in `run`, the shell goes on after a command has died.
_HIDES_A_STATUS = re.compile(r"[|;]|(?<![&>])&(?![&>])")


@dataclass(frozen=True, kw_only=True)
class Death:
    summary: str
    reason: str
    #: The chip refused the instruction, so the same program would die on real hardware.
    is_refusal: bool = False
    #: The program stopped itself, with an instruction that is illegal on every chip.
    is_trap: bool = False
    #: The name of the program or library, without its folder.
    program: str | None = None


def deaths(chip: Chip, observed: Observation, counts: CodeCounts | None) -> list[Death]:
    """Return one death for each kind of fault, refusals first."""
    crashes = observed.code.crashes if observed.code and counts else []
    messages = [*(each for launch in observed.launches for each in launch.illegal), *observed.illegal]
    needs = {told.mnemonic: told.sets for told in reversed(messages)}
    found = [
        _explained(chip, crash, counts, needs.get(crash.mnemonic, ()))
        for crash in _first_of_each(crashes)
        if counts
    ]
    named = {crash.mnemonic for crash in crashes if crash.signal == signal.SIGILL}
    for told in messages:
        # The emulator's own rows say more, and they may name bytes that its message does not.
        if told.mnemonic not in named and (told.mnemonic or not named):
            named.add(told.mnemonic)
            place = f"at {told.address} in {told.image}" if told.image else f"at {told.address}"
            found.append(_illegal(chip, told.mnemonic, place, told.image, told.sets))
    return sorted(found, key=lambda death: not death.is_refusal)


def finding(found: Sequence[Death], cell: Cell, outcome: Outcome) -> Finding | None:
    """A refusal always fails the cell. Any other death may be what a death test expects."""
    # A driver with an expected failure exits with 1, but a signal gives more than 128.
    run_failed = (outcome.status or 0) > (128 if cell.settings.xfail else 0)
    fatal = [
        death
        for death in found
        if death.is_refusal or run_failed or (death.is_trap and not _is_expected(death, cell, outcome))
    ]
    if not fatal:
        return None
    others = f"; also {listed([death.summary for death in fatal[1:]], most=5)}" if fatal[1:] else ""
    return Finding(Verdict.FAILED, fatal[0].summary, fatal[0].reason + others)


def _is_expected(death: Death, cell: Cell, outcome: Outcome) -> bool:
    """Tell a death test from a test that died unseen, as in `./test | tee log`."""
    run = cell.settings.run or ""
    # A report would show the death of a test. A program that `run` starts and that exits 0 had forked.
    if cell.settings.junit or (death.program in re.split(r"[\s/]", run) and not _HIDES_A_STATUS.search(run)):
        return True
    log = read_note(outcome.log) or ""
    return 0 < log.count("[==========] Running") == log.count("[  PASSED  ]")


def _first_of_each(crashes: Sequence[Crash]) -> list[Crash]:
    first: dict[tuple[int, str], Crash] = {}
    for crash in crashes:
        first.setdefault((crash.signal, crash.mnemonic), crash)
    return list(first.values())


def _explained(chip: Chip, crash: Crash, counts: CodeCounts, needs: Sequence[str]) -> Death:
    place = _place(crash, counts)
    if crash.signal == signal.SIGILL:
        encoding = (
            f"(bytes {crash.encoding}) " if crash.encoding and not _is_known(chip, crash.mnemonic) else ""
        )
        return _illegal(chip, crash.mnemonic, encoding + place, crash.command.partition(" ")[0], needs)
    fault = _FAULTS.get(crash.signal, f"signal {crash.signal}")
    reason = f"{fault}{f' at {crash.mnemonic}' if crash.mnemonic else ''} {place}"
    if crash.alignment:
        reason += (
            f": it needs an address that is aligned to {crash.alignment} bytes, and got {crash.address:#x}"
        )
    elif crash.signal in (signal.SIGSEGV, signal.SIGBUS):
        reason += f": it cannot reach the address {crash.address:#x}"
    return Death(summary=fault, reason=reason)


def _is_known(chip: Chip, mnemonic: str) -> bool:
    return architecture_of(chip).is_mnemonic(mnemonic) or mnemonic in architecture_of(chip).traps


def _place(crash: Crash, counts: CodeCounts) -> str:
    """Return `in gemm (build/libfoo.so+0x1a40, src/gemm.c:12)`."""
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
        program=program.rpartition("/")[2] or None,
    )


def _why_illegal(chip: Chip, mnemonic: str, needs: Sequence[str]) -> str:
    """`needs` has the sets of this very form. Without it, any form of the mnemonic may have been meant."""
    architecture = architecture_of(chip)
    if mnemonic in architecture.traps:
        return f"the program's own trap (an assertion or unreachable code), not something that {chip} lacks"
    if lacking := listed([name for name in needs if name not in chip.sets]):
        return f"it needs {lacking}, which {chip} lacks"
    if not architecture.is_mnemonic(mnemonic):
        return f"{chip} cannot execute it"
    sets = frozenset(needs) or architecture.sets_of(mnemonic)
    if lacking := listed(sorted(sets - chip.sets), "or"):
        form = "it" if chip.sets.isdisjoint(sets) else "this form"
        return f"{form} needs {lacking}, which {chip} lacks"
    return f"{chip} has {listed(sorted(sets))}, but {architecture.why_refused(chip, mnemonic)}"
