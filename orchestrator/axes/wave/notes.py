"""Read the notes that the software driver and the layer write about what shaders did."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from orchestrator.axes.wave.dispatches import NOTES, Shader, Tally, text_of

SUBGROUP, SHUFFLE, MATRIX, INDEX = KINDS = "subgroup", "shuffle", "matrix", "index"
#: The driver cuts the name of an entry point to this many bytes.
_ENTRY_BYTES = 80


@dataclass(frozen=True)
class Place:
    """Where an instruction lies. Only debug information gives its line and source."""

    offset: int
    line: int
    source: str

    def __str__(self) -> str:
        if self.line:
            return f"{self.source}:{self.line}"
        return f"byte {self.offset:#x} of the SPIR-V" if self.offset else ""


@dataclass(frozen=True)
class Subject:
    """The shader that a note is about, as the driver knows it."""

    hash: str
    entry: str
    size: int

    def is_of(self, shader: Shader) -> bool:
        entry = os.fsdecode(os.fsencode(shader.entry)[:_ENTRY_BYTES])
        # The layer gives an entry point that is called `main` the name of its function.
        return self.hash == shader.hash and self.entry in (entry, "main")


@dataclass(frozen=True, kw_only=True)
class Operation:
    """One instruction of a SPIR-V module, at one subgroup size."""

    kind: str
    place: Place
    #: One more than its highest active lane. It is 0 if the operation never ran.
    lanes: int
    #: The same, over only the executions in which its operand differed between lanes.
    varied_lanes: int

    @property
    def proven_lanes(self) -> int:
        """Moving equal values between lanes gives the right result under any mapping, so it proves none."""
        return self.varied_lanes if self.kind in (SHUFFLE, MATRIX) else self.lanes


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A check that tripped in the driver. For a race, `other` is the access that came first."""

    check: str
    subject: Subject
    problem: str
    place: Place
    other: Place
    test: str


@dataclass(frozen=True)
class ValidationError:
    rule: str
    message: str
    program: str


class Notes:
    def __init__(self, runs: Iterable[Path]) -> None:
        """Read the evidence folders of a cell's runs."""
        #: The programs that opened the device without the layer.
        self.unobserved: set[str] = set()
        self.findings: list[Finding] = []
        self.validation_errors: list[ValidationError] = []
        #: For each run, the dispatches that ran no workgroup, by shader and workgroup size.
        self._empty: dict[Path, Counter[tuple[Subject, int]]] = defaultdict(Counter)
        self._operations: dict[tuple[str, int], list[tuple[Subject, Operation]]] = defaultdict(list)
        for run in runs:
            # What follows the last newline is empty, or was cut short by a kill.
            for line in text_of(run / NOTES).split("\n")[:-1]:
                with suppress(ValueError):
                    self._add(run, line.split("\t"))

    def operations_of(self, tally: Tally) -> list[Operation]:
        """Return each operation of the tally's shader once, with the most that any process saw of it."""
        merged: dict[int, Operation] = {}
        for subject, noted in self._operations.get((tally.shader.hash, tally.size), ()):
            if subject.is_of(tally.shader):
                known = merged.get(noted.place.offset, noted)
                merged[noted.place.offset] = replace(
                    known,
                    lanes=max(known.lanes, noted.lanes),
                    varied_lanes=max(known.varied_lanes, noted.varied_lanes),
                )
        return [merged[offset] for offset in sorted(merged)]

    def without_empty_dispatches(self, run: Path, tallies: Iterable[Tally]) -> list[Tally]:
        """Take away the dispatches that the layer counted in a run, and that the driver found empty."""
        left = self._empty[run].copy()
        found = []
        for tally in tallies:
            count = tally.dispatches
            for subject, workgroup in left:
                is_alike = subject.size == tally.size and tally.workgroup in (workgroup, 0)
                if is_alike and subject.is_of(tally.shader):
                    empty = min(count, left[subject, workgroup])
                    left[subject, workgroup] -= empty
                    count -= empty
            found.append(replace(tally, dispatches=count))
        return found

    def _add(self, run: Path, fields: list[str]) -> None:
        match fields:
            case ["operation", digits, entry, size, *place, kind, lanes, varied] if kind in KINDS:
                noted = Operation(kind=kind, place=_place(place), lanes=int(lanes), varied_lanes=int(varied))
                self._operations[digits, int(size)].append((Subject(digits, entry, int(size)), noted))
            case ["check", digits, entry, size, *places, check, problem, command, test]:
                finding = Finding(
                    check=check,
                    subject=Subject(digits, entry, int(size)),
                    problem=problem,
                    place=_place(places[:3]),
                    other=_place(places[3:]),
                    test=test.removesuffix(" (call)") or command.strip(),
                )
                self.findings.append(finding)
            case ["empty", digits, entry, size, workgroup]:
                self._empty[run][Subject(digits, entry, int(size)), int(workgroup)] += 1
            case ["validation", rule, message, program]:
                self.validation_errors.append(ValidationError(rule, message, program))
            case ["unobserved", program]:
                self.unobserved.add(program)


def _place(fields: list[str]) -> Place:
    offset, line, source = fields
    return Place(int(offset), int(line), str(PurePosixPath(source)) if source else "")
