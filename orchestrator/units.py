"""Describe units of code, such as kernels and shaders, and what a cell ran of each. Any axis may use them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True, slots=True)
class Unit:
    """This is one kernel or shader, as one cell saw it.

    Two cells saw the same unit if `file`, `name` and `sets` are equal.
    """

    #: The file that holds it. It may be empty.
    file: str = ""
    name: str
    #: The features that it needs. The unit counts as having run when the first of them ran in it.
    sets: tuple[str, ...] = ()
    #: The axis values at which it ran in this cell. It is empty if the unit never ran.
    ran_at: tuple[str, ...] = ()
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
    #: The source of each part, as an index into `Coverage.sources` and a line. Line 0 means unknown.
    lines: tuple[tuple[int, int], ...] = ()
    #: The command line and the test that first ran it.
    command: str = ""
    test: str = ""
    #: A short text to show beside it in the coverage table, such as `12 dispatches, 32 of 64 lanes`.
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """These are the units that one axis saw in one cell. They are stored in a file beside the record."""

    #: What the units are called, in the singular: `kernel` or `shader`.
    noun: str
    #: The axis values that the cell stands for: one, or each size of a range.
    values: tuple[str, ...]
    units: tuple[Unit, ...] = ()
    #: Whether each unit should run at every value of its suite. The gate then notes those that did not.
    everywhere: bool = False
    #: This maps each file to the features that ran in it.
    ran_by_file: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    #: The file in the cell's `evidence` folder that holds the units in full. It is empty if they are here.
    detail: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Need:
    """This is a feature or a unit of one file, which at least one fresh, passing cell of a suite must run."""

    file: str
    name: str
    #: For a unit, the feature that it needs. It is empty where `name` is itself a feature.
    needs: str = ""
    #: The architecture that the file was built for. Builds for two of them hold different code under one
    #: name.
    machine: str = ""
    #: Whether this cell ran it.
    met: bool = False
    #: Another name by which a waiver may select it.
    symbol: str = ""
    #: The axis value that suits it best. It is empty where none can run it.
    could_run_at: str = ""
    #: For a unit that this cell ran, the fraction of its parts that ran, where that is known.
    share: float | None = None
