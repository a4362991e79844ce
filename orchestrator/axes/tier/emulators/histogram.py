"""Sum instructions by mnemonic and set, and read such sums in the `-mix` format of Intel SDE and Bochs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.axes.tier.isa import Architecture

#: This prefix marks a set in `Evidence.counts`, where mnemonics have none. POPCNT is the name of both.
SET_PREFIX = "set:"

_FIRST_LINE = "# Mix output version "
_START = "# $global-dynamic-counts"
_END = "# END_GLOBAL_DYNAMIC_STATS"
SET_ROW = "*isa-set-"
ROW = re.compile(r"(\S+)\s+([0-9]{1,20})")
_VERSION = re.compile(r"# (?:Intel\(R\) SDE|proofmatrix-\w+) version: (\S+)")

_Lines = Iterator[tuple[int, str]]


class HistogramError(Exception):
    """The file cannot serve as evidence. That is not the same as a count of zero."""


class NoCounts(HistogramError):
    """The emulator never began a section of counts in this file."""


@dataclass(frozen=True, kw_only=True)
class Histogram:
    architecture: Architecture
    mnemonics: Counter[str] = field(default_factory=Counter)
    #: The sets are named without their widths here.
    sets: Counter[str] = field(default_factory=Counter)
    #: The same instructions again, for the sets that have widths: `AVX512F_512`.
    widths: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.mnemonics.total()

    def add_set(self, counted_set: str, count: int) -> None:
        """Count a set as an emulator spells it, which is with its width."""
        plain = self.architecture.without_width(counted_set)
        self.sets[plain] += count
        if plain != counted_set:
            self.widths[self.architecture.witnessed_width(counted_set)] += count

    def add(self, mnemonic: str, counted_sets: Iterable[str], count: int) -> None:
        if mnemonic:
            self.mnemonics[mnemonic] += count
        for counted_set in counted_sets:
            self.add_set(counted_set, count)

    def add_totals(self, totals: Mapping[tuple[str, str], int]) -> None:
        """Count the `total` rows of a file, whose keys are a mnemonic and its sets joined by commas."""
        for (mnemonic, sets), count in totals.items():
            self.add(mnemonic, sets.split(",") if sets else (), count)

    def without(self, part: Histogram) -> Histogram:
        return replace(
            self,
            mnemonics=self.mnemonics - part.mnemonics,
            sets=self.sets - part.sets,
            widths=self.widths - part.widths,
        )

    def count(self, witness: str) -> int:
        if self.architecture.is_mnemonic(witness):
            return self.mnemonics[witness]
        return self.widths[witness] or self.sets[witness]

    def as_counts(self) -> dict[str, int]:
        sets = {SET_PREFIX + name: count for name, count in sorted((self.sets + self.widths).items())}
        return dict(sorted((+self.mnemonics).items())) | sets


def combine(histograms: Sequence[Histogram], architecture: Architecture) -> Histogram:
    total = Histogram(architecture=architecture)
    for histogram in histograms:
        total.mnemonics.update(histogram.mnemonics)
        total.sets.update(histogram.sets)
        total.widths.update(histogram.widths)
    return total


def from_counts(counts: Mapping[str, int], architecture: Architecture) -> Histogram:
    """Return the histogram that `Histogram.as_counts` stored in a record."""
    histogram = Histogram(architecture=architecture)
    for key, count in counts.items():
        name = key.removeprefix(SET_PREFIX)
        if name == key:
            histogram.mnemonics[name] = count
        else:
            (histogram.sets if architecture.without_width(name) == name else histogram.widths)[name] = count
    return histogram


def read(path: Path, architecture: Architecture) -> Histogram:
    try:
        with path.open(encoding="utf-8", errors="replace") as lines:
            return parse(lines, architecture)
    except FileNotFoundError:
        raise HistogramError("it was not written") from None
    except OSError as error:
        raise HistogramError(f"it cannot be read: {error.strerror}") from None


def version_in(path: Path) -> str:
    """Return the version of the emulator that wrote a histogram, or "" if its header does not say."""
    try:
        with path.open(encoding="utf-8", errors="replace") as lines:
            return _read_header(enumerate(lines, start=1))
    except (OSError, HistogramError):
        return ""


def parse(lines: Iterable[str], architecture: Architecture) -> Histogram:
    _, rows = parse_rows(lines)
    histogram = _from_rows(rows, architecture)
    _check_sums(histogram, rows)
    return histogram


def _from_rows(rows: Mapping[str, int], architecture: Architecture) -> Histogram:
    histogram = Histogram(architecture=architecture)
    for key, count in rows.items():
        if count and key.startswith(SET_ROW):
            # Commas join the sets of an instruction that is in several.
            for counted_set in key.removeprefix(SET_ROW).split(","):
                histogram.add_set(counted_set, count)
        elif count and not key.startswith("*"):
            histogram.mnemonics[architecture.mnemonic_of(key)] += count
    return histogram


def parse_rows(lines: Iterable[str]) -> tuple[str, Counter[str]]:
    """Return the writer's version, and the rows of the global dynamic section as they are spelt.

    The other sections count the same instructions again, or code that never ran.
    """
    numbered = enumerate((line.strip() for line in lines), start=1)
    version = _read_header(numbered)
    began_counts = False
    for _, line in numbered:
        if line == _START:
            break
        began_counts |= line.startswith(("# $", "# EMIT_"))
    else:
        raise (HistogramError if began_counts else NoCounts)("it ends before its global counts")
    rows = _read_section(numbered)
    if _skip_to_section(numbered):
        raise HistogramError("it has more than one section of global counts")
    return version, rows


def _read_header(lines: _Lines) -> str:
    _, first = next(lines, (1, None))
    if first is None:
        raise NoCounts("it is empty")
    if not first.startswith(_FIRST_LINE):
        raise HistogramError(f"it does not start with {_FIRST_LINE.strip()!r}")
    _, second = next(lines, (2, ""))
    if not (found := _VERSION.match(second)):
        raise HistogramError("line 2 does not name the emulator and its version")
    return found[1]


def _skip_to_section(lines: _Lines) -> bool:
    return any(line == _START for _, line in lines)


def _read_section(lines: _Lines) -> Counter[str]:
    rows: Counter[str] = Counter()
    for number, line in lines:
        if line == _END:
            return rows
        if not line or line.startswith("#"):
            continue
        if not (row := ROW.fullmatch(line)):
            raise HistogramError(f"line {number} is not a name and a count: {line[:60]!r}")
        rows[row[1]] += int(row[2])
    raise HistogramError("it is cut off inside its global counts")


def _check_sums(histogram: Histogram, rows: Mapping[str, int]) -> None:
    if "*total" not in rows:
        raise HistogramError("it has no *total row")
    total = rows["*total"]
    if histogram.total != total:
        raise HistogramError(f"its instructions add up to {histogram.total}, but *total is {total}")
    # If rows went missing unnoticed, a witness such as `AVX2 == 0` would hold wrongly.
    in_sets = sum(count for key, count in rows.items() if key.startswith(SET_ROW))
    if in_sets != total:
        raise HistogramError(f"its ISA sets add up to {in_sets}, but *total is {total}")
