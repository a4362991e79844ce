"""Separate the code in an executable region from its data, and list the code's vector instructions.

There are three steps, and the most reliable comes first. We decode the functions whose bounds are known. Next
we follow control flow from each known entry. Last we try to decode what is left, and keep whatever behaves
like code.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from iced_x86 import Decoder, Instruction

from orchestrator.axes.tier.isa.regions import Found, Region
from orchestrator.axes.tier.isa.x86.mnemonics import TIDYING
from orchestrator.axes.tier.isa.x86.naming import MNEMONICS, forms, vector_sets_by_code
from orchestrator.axes.tier.isa.x86.roles import Role, roles_by_code
from orchestrator.model import Ask

#: These marks say what is known about a byte. SWEPT is code whose instruction boundaries were not kept.
_UNKNOWN, _FIRST, _LATER, _SWEPT, _TABLE = range(5)
_INSTRUCTION_MARKS = [bytes([_FIRST]) + bytes([_LATER]) * (length - 1) for length in range(16)]
#: These are in nearly every compiled function, so they are not worth following once they have been seen.
_BASELINE = frozenset({("SSE",), ("SSE2",)})
_ALIGNMENT = 16
#: Code that follows data, and that nothing points to, is believed only if it has this many instructions.
_CONVINCING_LENGTH = 24


@dataclass(kw_only=True)
class _Trace:
    """The instructions and calls that control flow can reach from one address."""

    instructions: dict[int, Instruction] = field(default_factory=dict)
    calls: list[int] = field(default_factory=list)
    undecoded: int = 0


@cache
def _notable_codes() -> frozenset[int]:
    """Return the instruction codes that a sweep has to look at. It can skip all others."""
    ordinary = (Role.PLAIN, Role.PADDING, Role.BRANCH, Role.END)
    return frozenset(code for code, role in roles_by_code().items() if role not in ordinary).union(
        vector_sets_by_code()
    )


@cache
def _sets_by_code() -> dict[int, tuple[str, ...]]:
    tidying = {info.code for info in forms() if MNEMONICS[info.mnemonic] in TIDYING}
    return {code: (isa_set,) for code, isa_set in vector_sets_by_code().items() if code not in tidying}


def vector_instructions(regions: Sequence[Region], ask: Ask | None = None) -> list[Found]:
    """Decode each region. The x86 decoder runs in this process, so it asks nothing of a container."""
    return [_Search(region).run() for region in regions]


class _Search:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.size = len(region.data)
        self.decoder = Decoder(region.bitness, region.data)
        self.roles = roles_by_code()
        self.sets = _sets_by_code()
        self.marks = bytearray(self.size)
        self.found = Found()
        self.confirmed: set[tuple[str, ...]] = set()
        self.entries = set(region.functions)
        self.ends = {start + size for start, size in region.functions.items() if size}
        self.hints = region.hints | region.labels
        #: These are the addresses that some instruction loads from.
        self.loaded: set[int] = set()
        self.called: set[int] = set()

    def run(self) -> Found:
        self._mark_tables()
        for start, size in sorted(self.region.functions.items()):
            if not (size and self._sweep(start, start + size)):
                self._follow(start)
        self._follow_calls()
        self._try_the_rest()
        return self.found

    def _mark_tables(self) -> None:
        if not self.region.tables:
            return
        labels = sorted({*self.region.labels, *self.region.tables, *self.entries, self.size})
        for start, size in self.region.tables.items():
            # A table with no size may be followed by code with no name, so only its start is sure.
            end = min(start + max(size, 1), labels[bisect_right(labels, start)])
            if start not in self.entries:
                self.marks[start:end] = bytes([_TABLE]) * (end - start)

    def _sweep(self, start: int, end: int) -> bool:
        """Decode an ordinary function from start to end, which is several times faster than following it."""
        if self.marks.count(_UNKNOWN, start, end) != end - start:
            return False
        decoder = Decoder(self.region.bitness, self.region.data[start:end], ip=start)
        notable = _notable_codes()
        instructions = [instruction for instruction in decoder if instruction.code in notable]
        for code in {instruction.code for instruction in instructions}:
            if self.roles[code] in (Role.ODD, Role.INVALID):
                return False
            if code in self.sets and self.sets[code] not in self.confirmed:
                return False
        self.marks[start:end] = bytes([_SWEPT]) * (end - start)
        for instruction in instructions:
            if sets := self.sets.get(instruction.code):
                self.found.instructions[instruction.ip] = sets
            if target := instruction.near_branch_target:
                if not start <= target < end and target != instruction.next_ip:
                    self.called.add(target)
            elif instruction.is_ip_rel_memory_operand:
                self._note_reference(instruction)
        return True

    def _decode(self, at: int) -> Instruction:
        self.decoder.position = self.decoder.ip = at
        return self.decoder.decode()

    def _target(self, instruction: Instruction) -> int | None:
        """Return the target of a direct branch, or None if the linker has not filled it in yet."""
        target = instruction.near_branch_target
        if not target:
            is_direct = instruction.is_jcc_short_or_near or instruction.is_jmp_short_or_near
            return 0 if is_direct else None
        blank = not self.region.linked and target == instruction.next_ip and instruction.len >= 5
        return None if blank else target

    def _note_reference(self, instruction: Instruction) -> None:
        target = instruction.ip_rel_memory_address
        if target < self.size and target != instruction.next_ip:
            (self.hints if self.roles[instruction.code] is Role.ADDRESS else self.loaded).add(target)

    def _follow(self, start: int) -> None:
        trace = _Trace()
        self._trace(start, trace, sure=True)
        self._keep(start, trace)

    def _follow_calls(self) -> None:
        while self.called:
            start = self.called.pop()
            self.found.entries.add(start)
            if start < self.size and self.marks[start] == _UNKNOWN:
                self.entries.add(start)
                self._follow(start)

    def _trace(self, start: int, trace: _Trace, *, sure: bool) -> bool:
        """Follow every path from `start`. Unless `sure` is set, return False at the first sign of data."""
        paths = [start]
        while paths:
            if not self._trace_path(paths.pop(), paths, trace, start=start, sure=sure) and not sure:
                return False
        return True

    def _trace_path(self, at: int, paths: list[int], trace: _Trace, *, start: int, sure: bool) -> bool:
        """Say whether the path ends like code: it leaves, joins other code, or calls what never returns."""
        if at >= self.size:
            return self._may_be_elsewhere(at)
        first, after_call = at, False
        while at not in trace.instructions:
            if at >= self.size or (at != first and self._is_border(at, start, after_call, sure)):
                return after_call
            if mark := self.marks[at]:
                return after_call or mark == _FIRST or (mark == _SWEPT and at == first)
            instruction = self._decode(at)
            role = self.roles[instruction.code]
            if role is Role.INVALID:
                trace.undecoded += not after_call
                return after_call
            if not sure and self._looks_like_data(at, instruction, role):
                return False
            trace.instructions[at] = instruction
            if sure and instruction.is_ip_rel_memory_operand:
                self._note_reference(instruction)
            if role is Role.END:
                return True
            if (
                role in (Role.CALL, Role.BRANCH, Role.JUMP)
                and (target := self._target(instruction)) is not None
            ):
                if target >= self.size and not sure and not self._may_be_elsewhere(target):
                    return False
                leaves = role is Role.CALL or (target in self.entries and target != start)
                (trace.calls if leaves else paths).append(target)
            if role is Role.JUMP:
                return True
            after_call = role is Role.CALL or (after_call and role is Role.PADDING)
            at = instruction.next_ip
        return True

    def _is_border(self, at: int, start: int, after_call: bool, sure: bool) -> bool:
        if sure:
            # The call may never return, so what follows it must prove itself if it could be a table.
            in_doubt = after_call and (at in self.ends or at in self.loaded or at in self.hints)
            return in_doubt or at in self.region.functions
        between_functions = at in self.entries or at in self.ends or at in self.region.exported
        return between_functions and start not in self.region.exported

    def _may_be_elsewhere(self, target: int) -> bool:
        """Say whether a target outside the region is plausible.

        A real branch goes to a neighbour, such as the PLT, while random bytes point much further away.
        """
        distance = min(target - self.size, -target % (1 << self.region.bitness))
        return self.region.linked and distance < max(self.size, 1 << 22)

    def _looks_like_data(self, at: int, instruction: Instruction, role: Role) -> bool:
        end = instruction.next_ip
        return (
            role is Role.ODD
            or at in self.loaded
            or self.region.data.startswith(b"\0\0", at)
            or self.marks.count(_UNKNOWN, at, end) != end - at
        )

    def _keep(self, start: int, trace: _Trace) -> None:
        self.found.entries.add(start)
        for at, instruction in trace.instructions.items():
            self.marks[at : instruction.next_ip] = _INSTRUCTION_MARKS[instruction.len]
            if sets := self.sets.get(instruction.code):
                self.found.instructions[at] = sets
                if sets in _BASELINE:
                    self.confirmed.add(sets)
            if instruction.is_ip_rel_memory_operand:
                self._note_reference(instruction)
        self.called.update(trace.calls)
        self.found.undecoded += trace.undecoded

    def _try_the_rest(self) -> None:
        """Look for code that is still unmarked.

        That finds kernels with no symbol or unwind entry, the cases of a switch, and exception handlers.
        """
        tried: set[int] = set()
        at = 0
        while (at := self.marks.find(_UNKNOWN, at)) >= 0:
            follows_code = at == 0 or at in self.ends or self.marks[at - 1] != _UNKNOWN
            if follows_code and (after := self._past_padding(at)) != at:
                self.marks[at:after] = bytes([_SWEPT]) * (after - at)
                continue
            if follows_code or at in self.hints:
                tried.add(at)
                self._try(at, least=1)
            elif (self.region.address + at) % _ALIGNMENT == 0:
                self._try(at, least=_CONVINCING_LENGTH)
            at += 1
        # Code that was found late may point to places that were passed earlier.
        while fresh := self.hints - tried:
            tried |= fresh
            for at in sorted(fresh):
                if self.marks[at] == _UNKNOWN:
                    self._try(at, least=1)

    def _past_padding(self, at: int) -> int:
        while at < self.size and self.marks[at] == _UNKNOWN and at not in self.hints:
            instruction = self._decode(at)
            end = instruction.next_ip
            if self.roles[instruction.code] is not Role.PADDING or any(self.marks[at:end]):
                break
            at = end
        return at

    def _try(self, start: int, *, least: int) -> None:
        trace = _Trace()
        if self._trace(start, trace, sure=False) and len(trace.instructions) >= least and _is_tidy(trace):
            self._keep(start, trace)
            self._follow_calls()


def _is_tidy(trace: _Trace) -> bool:
    """Say whether the trace is free of branches that land in the middle of another instruction."""
    starts = sorted(trace.instructions)
    return all(trace.instructions[at].next_ip <= after for at, after in pairwise(starts))
