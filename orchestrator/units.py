"""Describe units, such as kernels, shaders and features, and what a cell ran of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

#: These suite keys apply to the units of every axis.
MUST_RUN, MIN_SHARE = "must_run", "min_share"
DEFAULT_MIN_SHARE = 0.5
MUST_CATCH = "must_catch"
#: A unit of this name is all the code of its file that nothing divides into functions.
NO_NAME = "(no name)"
#: A mutant makes a unit give wrong values, store nothing, or give NaNs.
VALUE, DROP, NAN = KINDS = "value", "drop", "nan"
#: This one spoils nothing, and only slows the unit as the others do.
IDLE = "idle"


class Fate(StrEnum):
    """What became of a mutant. Where several cells tried it, the earliest of these stands."""

    CAUGHT = "caught"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    MISSED = "missed"
    #: It changed no bit, so the tests had nothing to notice.
    UNCHANGED = "unchanged"


@dataclass(frozen=True, kw_only=True, slots=True)
class Mutant:
    kind: str
    fate: Fate
    #: The case that caught it.
    case: str = ""
    #: Some tests, or else command lines, that reached the unit.
    reached_by: tuple[str, ...] = ()
    seconds: float = 0.0
    #: That of its `Sabotage`.
    digest: str = ""
    #: It is false if some of its code did not run again.
    was_found: bool = True


@dataclass(frozen=True, kw_only=True, slots=True)
class Lead:
    """A command line and a test that reached a unit. Either may be unknown."""

    command: str = ""
    test: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Sabotage:
    """How to make the mutants of a unit. Only its axis can read the places, and the value of each kind."""

    kinds: Mapping[str, str]
    places: tuple[str, ...] = ()
    #: How often a mutant may have to act.
    runs: int = 0
    leads: tuple[Lead, ...] = ()
    #: It differs between two pieces of code that have one name and size.
    digest: str = ""
    #: Generated kernels may share a name. They are then one unit, but each has mutants of its own.
    variants: tuple[Sabotage, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Unit:
    """This is one kernel, shader, operator or feature, as one cell saw it."""

    #: The file that holds it. It may be empty.
    file: str = ""
    name: str
    #: The features that it needs. The unit counts as having run when the first of them ran in it.
    sets: tuple[str, ...] = ()
    #: The axis values at which it ran in this cell. It is empty if the unit never ran.
    ran_at: tuple[str, ...] = ()
    #: Whether at least one fresh, passing cell of the suite must run it.
    required: bool = False
    #: Its name in the file, where that differs from `name`.
    symbol: str = ""
    #: This is false if the unit has no symbol. `name` is then an address, which changes with each build.
    is_named: bool = True
    #: The axis values that could run it, starting with the best fit.
    could_run_at: tuple[str, ...] = ()
    #: How often each instruction or event was counted in it, by witness name.
    counts: Mapping[str, int] = field(default_factory=dict)
    #: The files in which they were counted. For a static library, these are the programs that link it.
    counted_in: tuple[str, ...] = ()
    #: The number of its parts, such as vector instructions, or 0 where that is not known.
    size: int = 0
    #: How often each part ran. It is empty where none did, or where that is not known.
    hits: tuple[int, ...] = ()
    #: The fraction of its parts that ran.
    share: float | None = None
    #: The source of each part, as an index into `Coverage.sources` and a line. Line 0 means unknown.
    lines: tuple[tuple[int, int], ...] = ()
    #: The command line and the test that first ran it.
    command: str = ""
    test: str = ""
    #: A short text to show beside it in the coverage table, such as `12 dispatches, 32 of 64 lanes`.
    #: For a required feature, it is the reason and the hint that the gate gives in place of its own.
    remark: str = ""
    #: The address of each part. It names the parts that never ran where there are no lines.
    addresses: tuple[int, ...] = ()
    #: A bit for each part that ran, in hexadecimal. A record holds this in place of `hits`.
    ran_parts: str = ""
    #: Units with the same name and digest are copies of one, whichever files hold them.
    digest: str = ""
    #: What it is, if it is plainly no kernel, such as `a vectorised fallback`. `learn` accepts such a unit.
    incidental: str = ""
    #: The symbol of a function that holds it, if it exists only inlined. `counts` are also that function's.
    inlined_in: str = ""
    #: The tests that reached it. It is empty if that is unknown, or if it also ran outside any test.
    tests: tuple[str, ...] = ()
    #: Whether this cell's own axis value has all that the unit needs.
    is_runnable: bool = False
    #: It is None if no mutant can be made, or if the unit is not under test.
    sabotage: Sabotage | None = None
    #: The mutants that this cell has tried. Only a record holds them.
    mutants: tuple[Mutant, ...] = ()
    #: The globs of `must_catch` that select it.
    must_catch: tuple[str, ...] = ()
    #: Whether the lanes of its results never differed. It is None where that cannot be told.
    uniform: bool | None = None

    @property
    def likeness(self) -> tuple[str, tuple[str, ...], int]:
        """Return what is equal for the copies of a unit, in a library and in the programs that link it."""
        return self.name, self.sets[:1], self.size

    @property
    def key(self) -> tuple[str, str, tuple[str, ...]]:
        """Return what is equal where two cells of one machine saw the same unit."""
        return self.file, self.name, self.sets[:1]

    @property
    def share_that_ran(self) -> float | None:
        return share_of(self.hits) if self.hits else self.share

    @property
    def parts_that_ran(self) -> int:
        """Return a bit for each part that ran, with the first part's lowest."""
        if self.hits:
            return int("".join("1" if count else "0" for count in reversed(self.hits)), 2)
        try:
            return int(self.ran_parts, 16)
        except ValueError:
            return 0


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """These are the units that one axis saw in one cell."""

    #: What `units` are called, in the singular, such as `kernel`. It is empty if there are only features.
    noun: str = ""
    #: The axis values that the cell stands for: one, or each size of a range.
    values: tuple[str, ...] = ()
    #: The architecture of the cell's build. Builds for two of them hold different code under one name.
    machine: str = ""
    #: If the units are named `ROW:COLUMN`, these are the columns in order, and the reports draw grids.
    columns: tuple[str, ...] = ()
    #: The kernels, shaders or operators.
    units: tuple[Unit, ...] = ()
    #: The instruction sets or extensions that the axis value offers, and then those that are required.
    features: tuple[Unit, ...] = ()
    #: Whether each unit should run at every value of its suite. The gate then notes those that did not.
    everywhere: bool = False
    #: This maps each file to the features that ran in it.
    ran_by_file: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    #: The files whose nameless units have been told from those of their toolchain.
    own_only: tuple[str, ...] = ()
    #: If the cell could not see which units ran, this is the edit that would let it.
    blind: str = ""
    #: The file in the cell's `evidence` folder that holds the units in full. It is empty if they are here.
    detail: str = ""


def share_of(hits: Sequence[int]) -> float:
    return 1 - hits.count(0) / len(hits)
