"""Read `code.tsv`, which says where each counted instruction lies (see containers/README.md)."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators import histogram
from orchestrator.axes.tier.emulators.histogram import Histogram
from orchestrator.axes.tier.isa import Architecture
from orchestrator.support.masking import masked

FILE = "code.tsv"
_ESCAPE = re.compile(r"\\([\\tn])")
_ESCAPED = {"\\": "\\", "t": "\t", "n": "\n"}
_NONE = "-1"
_CULPRIT_FIELDS = 5
_MOST_TESTS = 8
_KILLED = "a process was killed before it could be counted"

#: A mnemonic, and its sets joined by commas. Intel SDE gives only one of the two at a time.
Kind = tuple[str, str]


class DamagedRows(Exception):
    """The file cannot serve as evidence. That is not the same as a count of zero."""


@dataclass(slots=True)
class Reached:
    """How often one instruction ran, and what first reached it."""

    count: int
    #: The command line and the test that first reached it.
    command: str = ""
    test: str = ""
    #: Some tests that reached it first in other launches.
    other_tests: tuple[str, ...] = ()


@dataclass(kw_only=True, eq=False)
class RanFile:
    """What ran in one file, summed over the launches."""

    #: The path as the process saw it, or `<vdso>`, or `<generated>`.
    path: str
    #: The copies that the emulator kept of the file and of its separate debug file. They give the names.
    kept: Path | None = None
    debug: Path | None = None
    #: The address, size and name of each function of generated code.
    generated_names: list[tuple[int, int, str]] = field(default_factory=list)
    totals: Counter[Kind] = field(default_factory=Counter)
    #: What killed processes ran. It is in no total and no site.
    unfinished: Counter[Kind] = field(default_factory=Counter)
    #: A place is an offset, or a function's symbols where the emulator knows no offsets.
    sites: dict[tuple[int | tuple[str, ...], Kind], Reached] = field(default_factory=dict)
    #: The programs whose processes ran it, as their command lines name them.
    programs: set[str] = field(default_factory=set)
    #: For generated code, the runtime that wrote it, if the emulator's files say so.
    writer: str = ""
    #: The checks that the emulator made in it.
    watched: set[str] = field(default_factory=set)
    #: The name by which a mutant finds it. It is empty where no outlets were sought.
    identity: str = ""
    #: The offset, kind and lanes of each outlet, and the identity of its function if that is generated.
    #: Launches may differ in its lanes.
    outlets: set[tuple[int, str, str, int]] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class Crash:
    """A fault that a process did not recover from."""

    command: str
    signal: int
    file: RanFile | None
    offset: int
    mnemonic: str
    #: The instruction's bytes, in hexadecimal.
    encoding: str
    #: The address of the memory that it touched.
    address: int
    #: The alignment that it needed, if a misaligned address is the cause, and otherwise 0.
    alignment: int
    #: The path of the process's program.
    program: str = ""
    #: The path of its parent's program. It is empty for an orphan, and None where the emulator does not say.
    parent: str | None = None
    #: One word, where the signal alone would mislead. containers/README.md lists them.
    cause: str = ""


class Position(NamedTuple):
    file: RanFile
    offset: int


class Culprit(NamedTuple):
    """The instruction that a check blames, and the command line and the test in which it first did so."""

    position: Position
    mnemonic: str
    command: str
    test: str


@dataclass(frozen=True, kw_only=True)
class Breach:
    """A call that returned with a register or a mode changed, which its caller may have expected."""

    culprit: Culprit
    what: str
    #: Where the call led, the instruction that returned, and the one that called.
    entry: Position
    ret: Position
    call: Position
    is_direct: bool


@dataclass(frozen=True, kw_only=True)
class Overrun:
    """A vector access that left its heap block."""

    culprit: Culprit
    is_store: bool
    size: int
    block_size: int
    #: The distance from the block's start to the access.
    position: int


@dataclass(kw_only=True)
class RanCode:
    """The counts of a cell's launches. An emulator that writes no `code.tsv` has an adapter to this."""

    files: dict[object, RanFile] = field(default_factory=dict)
    crashes: list[Crash] = field(default_factory=list)
    breaches: list[Breach] = field(default_factory=list)
    overruns: list[Overrun] = field(default_factory=list)
    #: The command lines of the processes that the launcher had to kill.
    killed: list[str] = field(default_factory=list)
    #: Why the counts may be too low. It is empty where they are exact.
    undercount: str = ""
    #: The instructions that the emulator counted, and could not place in any file.
    unplaced: Histogram | None = None
    #: A runtime, such as Java, whose generated code may be among the instructions that no file holds.
    unplaced_runtime: str = ""
    #: Why the rows of some launch are missing.
    flaw: str = ""
    #: What the launches say of their mutant.
    mutant: set[str] = field(default_factory=set)
    cpu_seconds: float = 0.0
    #: Every test that a process announced.
    tests: set[str] = field(default_factory=set)

    def file(self, path: str, kept: Path | None = None, debug: Path | None = None) -> RanFile:
        """Return the entry of a file. A program that was built twice at one path has two."""
        key = (path, kept and kept.name.replace("-debug", ""))
        found = self.files.setdefault(key, RanFile(path=path, kept=kept, debug=debug))
        # The copy of a file in which a process crashed also has its source lines.
        if kept and "-debug" in kept.name:
            found.kept, found.debug = kept, debug
        return found

    def everything(self, architecture: Architecture) -> Histogram:
        """Return all that ran, whoever's code it is."""
        total = histogram.combine([self.unplaced] if self.unplaced else [], architecture)
        for file in self.files.values():
            total.add_totals(file.totals)
        return total


def read_all(folders: Iterable[Path]) -> RanCode:
    ran = RanCode()
    for folder in folders:
        try:
            with (folder / FILE).open(encoding="utf-8", errors="replace", newline="\n") as lines:
                _Launch(ran, folder).read(lines)
        except (OSError, DamagedRows) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            ran.flaw = ran.flaw or f"{folder.parent.name}/{folder.name}/{FILE}: {cause}"
    return ran


def _text(escaped: str) -> str:
    return _ESCAPE.sub(lambda found: _ESCAPED[found[1]], escaped)


def _count(digits: str) -> int:
    if not digits.isdigit():
        raise ValueError(digits)
    return int(digits)


class _Launch:
    """A reader that adds one launch's rows to the others. The ids in the rows are local to the launch."""

    def __init__(self, ran: RanCode, folder: Path) -> None:
        self._ran, self._folder = ran, folder
        self._commands, self._programs, self._tests = {_NONE: ""}, {_NONE: ""}, {_NONE: ""}
        self._files: dict[str, RanFile] = {}

    def read(self, lines: Iterable[str]) -> None:
        readers = {
            "site": self._site,
            "total": self._total,
            "process": self._process,
            "test": self._test,
            "file": self._file,
            "name": self._name,
            "crash": self._crash,
            "watched": self._watched,
            "breach": self._breach,
            "overrun": self._overrun,
            "probed": self._probed,
            "outlet": self._outlet,
            "mutant": self._ran.mutant.add,
            "cpu": self._cpu,
            "killed": self._killed,
            "unfinished": self._unfinished,
        }
        for number, line in enumerate(lines, start=1):
            kind, *fields = line.removesuffix("\n").split("\t")
            if (number == 1) != ([kind, *fields] == ["format", "1"]):
                raise DamagedRows("it is not in format 1")
            if kind == "end" and fields in (["exact"], ["lower-bound"]):
                if fields != ["exact"]:
                    self._ran.undercount = _KILLED
                return
            try:
                if number > 1:
                    readers[kind](*fields)  # type: ignore[operator]
            except (KeyError, TypeError, ValueError):
                raise DamagedRows(f"line {number} cannot be read: {masked(line)[:60]!r}") from None
        raise DamagedRows("it was cut short")

    def _process(self, number: str, *arguments: str) -> None:
        words = [_text(argument) for argument in arguments]
        # The program's name stays, since rules match it. The record and kernels.json mask it later.
        self._commands[number] = shlex.join(words[:1] + [masked(word) for word in words[1:]])
        self._programs[number] = words[0] if words else ""

    def _test(self, number: str, name: str) -> None:
        self._tests[number] = _text(name)
        self._ran.tests.add(_text(name))

    def _file(self, number: str, path: str, kept: str, debug: str) -> None:
        if path == GENERATED:
            # Each process writes code of its own, at addresses that another process may use too.
            self._files[number] = self._ran.files[self._folder, number] = RanFile(path=path)
        else:
            self._files[number] = self._ran.file(_text(path), self._kept(kept), self._kept(debug))

    def _kept(self, relative: str) -> Path | None:
        """Return the path of a kept file, unless it leads out of the evidence.

        The cell's programs could have written these rows, so the path cannot be trusted.
        """
        path = (self._folder / relative).resolve()
        return path if relative and path.is_relative_to(self._folder.parent.resolve()) else None

    def _name(self, file: str, address: str, size: str, name: str) -> None:
        self._files[file].generated_names.append((int(address, 16), int(size, 16), _text(name)))

    def _total(self, file: str, mnemonic: str, sets: str, count: str) -> None:
        self._files[file].totals[mnemonic, sets] += _count(count)

    def _unfinished(self, file: str, mnemonic: str, sets: str, count: str) -> None:
        self._files[file].unfinished[mnemonic, sets] += _count(count)

    def _killed(self, process: str) -> None:
        self._ran.killed.append(self._commands[process])

    def _site(
        self, file: str, offset: str, mnemonic: str, sets: str, count: str, process: str, test: str
    ) -> None:
        ran, key = self._files[file], (int(offset, 16), (mnemonic, sets))
        if reached := ran.sites.get(key):
            reached.count += _count(count)
            if (other := self._tests[test]) != reached.test and other not in reached.other_tests:
                reached.other_tests = (*reached.other_tests, other)[:_MOST_TESTS]
        else:
            ran.sites[key] = Reached(_count(count), self._commands[process], self._tests[test])
        ran.programs.add(self._programs[process])

    def _watched(self, file: str, checks: str) -> None:
        self._files[file].watched.update(checks.split(","))

    def _probed(self, file: str, identity: str) -> None:
        self._files[file].identity = f"{int(identity, 16):x}"

    def _outlet(self, file: str, offset: str, kind: str, lanes: str, identity: str) -> None:
        self._files[file].outlets.add((int(offset, 16), kind, lanes, int(identity, 16)))

    def _cpu(self, milliseconds: str) -> None:
        self._ran.cpu_seconds += _count(milliseconds) / 1000

    def _position(self, file: str, offset: str) -> Position:
        return Position(self._files[file], int(offset, 16))

    def _culprit(self, file: str, offset: str, mnemonic: str, process: str, test: str) -> Culprit:
        return Culprit(
            self._position(file, offset), _text(mnemonic), self._commands[process], self._tests[test]
        )

    def _breach(self, *fields: str) -> None:
        what, entry_file, entry, ret_file, ret, call_file, call, kind = fields[_CULPRIT_FIELDS:]
        breach = Breach(
            culprit=self._culprit(*fields[:_CULPRIT_FIELDS]),
            what=what,
            entry=self._position(entry_file, entry),
            ret=self._position(ret_file, ret),
            call=self._position(call_file, call),
            is_direct=kind == "direct",
        )
        self._ran.breaches.append(breach)

    def _overrun(self, *fields: str) -> None:
        access, size, block_size, position = fields[_CULPRIT_FIELDS:]
        overrun = Overrun(
            culprit=self._culprit(*fields[:_CULPRIT_FIELDS]),
            is_store=access == "store",
            size=_count(size),
            block_size=_count(block_size),
            position=int(position),
        )
        self._ran.overruns.append(overrun)

    def _crash(self, *fields: str) -> None:
        process, signal, file, offset, encoding, mnemonic, address, alignment, program, parent, *cause = (
            fields
        )
        crash = Crash(
            command=self._commands[process],
            signal=_count(signal),
            file=None if file == _NONE else self._files[file],
            offset=int(offset, 16),
            mnemonic=_text(mnemonic).upper(),
            encoding=encoding,
            address=int(address, 16),
            alignment=_count(alignment),
            program=_text(program),
            parent=_text(parent),
            cause="".join(cause),
        )
        self._ran.crashes.append(crash)
