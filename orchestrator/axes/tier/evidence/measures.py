"""Count each witness in the code that is evidence."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.emulators import histogram
from orchestrator.axes.tier.emulators.histogram import Histogram
from orchestrator.axes.tier.evidence.counts import CodeCounts, Site
from orchestrator.axes.tier.evidence.scope import file_glob
from orchestrator.axes.tier.isa import Architecture
from orchestrator.model import Witness

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.functions import Function

_MOST_FILES = 3


@dataclass(frozen=True, kw_only=True)
class Measure:
    """The count of one witness, and where it came from."""

    witness: Witness
    count: int
    #: The files that the count came from.
    files: Counter[str] = field(default_factory=Counter)
    #: The places where the same instructions ran but do not count.
    elsewhere: Counter[str] = field(default_factory=Counter)
    #: Why the true count may be higher.
    doubt: str = ""
    #: The functions of Rust programs in which the set ran, but did not count because the witness names none.
    in_rust: Counter[Function] = field(default_factory=Counter)

    @property
    def holds(self) -> bool:
        """Say whether the witness holds. A count that may be too low cannot prove that nothing ran."""
        return self.witness.holds(self.count) and (self.witness.is_positive or not self.doubt)


@dataclass(frozen=True, kw_only=True)
class Measures:
    """The counts of one run, from which each witness is measured."""

    architecture: Architecture
    counts: CodeCounts
    #: Whether `code` names the files that count, in which case an instruction of unknown file does not.
    names_files: bool
    #: The globs of `code`.
    code: tuple[str, ...] = ()
    #: The kernels of the files that count. The emulator keeps no names of a file that ran no vector code.
    kernels: Sequence[Function] = ()

    @cached_property
    def evidence(self) -> Histogram:
        """Return the instructions that a witness counts."""
        parts = list(self.counts.counted.values())
        if self._counts_unplaced:
            parts.append(self.counts.unplaced)
        return histogram.combine(parts, self.architecture)

    def of(self, witness: Witness) -> Measure:
        measure = self._by_file(witness)
        for site in self._sites_in_rust(witness):
            measure.files[site.file.label] -= site.count
            measure.in_rust[site.function] += site.count
        return replace(measure, count=measure.count - measure.in_rust.total(), files=+measure.files)

    def line_to_add(self, witness: Witness | None) -> str:
        """Return the `code` line that takes the foreign files which ran a witness, or any vector code."""
        files = Counter[str]()
        for site in self.counts.sites:
            if not site.file.is_evidence and not site.is_runtime and self._would_count(site, witness):
                files[site.file.path] += site.count
        if not files or any(glob.startswith("!") for glob in self.code):
            return ""
        added = [file_glob(path) for path, _ in files.most_common(_MOST_FILES)]
        return f"code = {json.dumps(list(dict.fromkeys([*self.code, *added])), ensure_ascii=False)}"

    def _would_count(self, site: Site, witness: Witness | None) -> bool:
        architecture = self.architecture
        if witness is None:
            sets = set(map(architecture.without_width, site.sets)) - architecture.ordinary_sets
            return any(map(architecture.is_vector, sets))
        is_counted = _is_counted(architecture, witness.name, site.mnemonic, site.sets)
        return is_counted and (not witness.scope or site.function.matches(witness.scope))

    def _sites_in_rust(self, witness: Witness) -> Iterator[Site]:
        """Yield the instructions that may have been inlined from Rust's library, and so prove no kernel."""
        if witness.is_positive and not witness.scope.strip("*") and runtimes.is_inlined_by_rust(witness.name):
            for site in self.counts.sites:
                if site.sets == (witness.name,) and site.is_evidence and site.file.holds_rust:
                    yield site

    def _by_file(self, witness: Witness) -> Measure:
        elsewhere = _counts_of(witness.name, self.counts.left_out)
        doubt = self._doubt(witness)
        if not witness.scope:
            files = _counts_of(witness.name, self.counts.counted)
            count = self.evidence.count(witness.name)
            return Measure(witness=witness, count=count, files=files, elsewhere=elsewhere, doubt=doubt)
        files, others = Counter[str](), Counter[str]()
        for site in self._sites_of(witness.name):
            if site.function.matches(witness.scope) and (
                site.is_evidence or _asks_for_runtime(witness, site)
            ):
                files[site.file.label] += site.count
            elif site.is_evidence:
                others[site.function.name] += site.count
        return Measure(
            witness=witness, count=files.total(), files=files, elsewhere=others or elsewhere, doubt=doubt
        )

    @property
    def _counts_unplaced(self) -> bool:
        """Say whether the instructions that the emulator places in no file are evidence."""
        return not self.names_files and not self.counts.unplaced_runtime

    def _sites_of(self, name: str) -> Iterator[Site]:
        for site in self.counts.sites:
            if site.file.is_evidence and _is_counted(self.architecture, name, site.mnemonic, site.sets):
                yield site

    def _doubt(self, witness: Witness) -> str:
        """Return the reason why the witness's count may be too low, or "" if it is exact."""
        counts = self.counts
        unplaced = counts.unplaced.count(witness.name)
        if unplaced and (witness.scope or not self._counts_unplaced):
            whose = f", and they may be {counts.unplaced_runtime}'s own" if counts.unplaced_runtime else ""
            return f"the emulator does not say in which file or function {unplaced} of them ran{whose}"
        if counts.undercount:
            return counts.undercount
        hidden = (site for site in counts.sites if site.file.is_evidence and site.file.hides_its_c_library)
        if next(hidden, None) and any(site.file.hides_its_c_library for site in self._sites_of(witness.name)):
            return "some of them ran in a program that may be static and has no symbols"
        if not witness.scope:
            return ""
        placed = sum(site.count for site in self._sites_of(witness.name) if site.is_evidence)
        if placed < _counts_of(witness.name, counts.counted).total():
            return "the emulator counts plain integer instructions by file, and not by function"
        is_a_kernel = any(kernel.matches(witness.scope) for kernel in self.kernels)
        if not is_a_kernel and not _matches_a_function(witness.scope, counts):
            return f"{witness.scope} matches no function of the files that ran"
        return ""


@cache
def _is_counted(architecture: Architecture, name: str, mnemonic: str, sets: tuple[str, ...]) -> bool:
    one = Histogram(architecture=architecture)
    one.add(mnemonic, sets, 1)
    return bool(one.count(name))


def _counts_of(name: str, histograms: dict[str, Histogram]) -> Counter[str]:
    return +Counter({label: counted.count(name) for label, counted in histograms.items()})


def _asks_for_runtime(witness: Witness, site: Site) -> bool:
    """Say whether a witness names a runtime's functions, as `in crypto/sha256.*` does and `in *` does not."""
    return site.file.linked_runtime.is_named_by(witness.scope)


def _matches_a_function(glob: str, counts: CodeCounts) -> bool:
    from orchestrator.axes.tier.scan.names import function_named

    if any(site.file.is_evidence and site.function.matches(glob) for site in counts.sites):
        return True
    files = (file for file in counts.files if file.is_evidence)
    return any(function_named(symbol).matches(glob) for file in files for symbol in file.names.symbols())
