"""Count each witness in the code that is evidence."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from orchestrator.axes.tier import histogram
from orchestrator.axes.tier.counts import CodeCounts, Site
from orchestrator.axes.tier.histogram import Histogram
from orchestrator.model import Witness


@dataclass(frozen=True, kw_only=True)
class Measure:
    """What one witness came to."""

    witness: Witness
    count: int
    #: The files that the count came from.
    files: Counter[str] = field(default_factory=Counter)
    #: Where else the same instructions ran, to no credit.
    elsewhere: Counter[str] = field(default_factory=Counter)
    #: Why the true count may be higher.
    doubt: str = ""

    @property
    def holds(self) -> bool:
        """A count that may be too low can prove that something ran, but not that it never did."""
        return self.witness.holds(self.count) and (self.witness.is_positive or not self.doubt)


@dataclass(frozen=True, kw_only=True)
class Measures:
    #: All that the emulator counted, the runtimes included.
    everything: Histogram
    #: It is None for an emulator that cannot count by file.
    counts: CodeCounts | None
    #: Whether `code` names the files that count, in which case an instruction of unknown file does not.
    names_files: bool

    @cached_property
    def evidence(self) -> Histogram:
        """Return the instructions that a witness counts."""
        if self.counts is None:
            return self.everything
        parts = [*self.counts.counted.values(), *([] if self.names_files else [self._in_no_file])]
        return histogram.combine(parts, self.everything.architecture)

    def of(self, witness: Witness) -> Measure:
        if self.counts is None:
            return Measure(witness=witness, count=self.everything.count(witness.name))
        elsewhere = _counts_of(witness.name, self.counts.left_out)
        doubt = self._doubt(witness, self.counts)
        if not witness.scope:
            files = _counts_of(witness.name, self.counts.counted)
            count = self.evidence.count(witness.name)
            return Measure(witness=witness, count=count, files=files, elsewhere=elsewhere, doubt=doubt)
        files, others = Counter[str](), Counter[str]()
        for site in self._sites_of(witness.name, self.counts):
            if site.function.matches(witness.scope) and (
                site.is_evidence or _asks_for_runtime(witness, site)
            ):
                files[site.file.label] += site.count
            elif site.is_evidence:
                others[site.function.name] += site.count
        return Measure(
            witness=witness, count=files.total(), files=files, elsewhere=others or elsewhere, doubt=doubt
        )

    @cached_property
    def _in_no_file(self) -> Histogram:
        known = [*self.counts.counted.values(), *self.counts.left_out.values()] if self.counts else []
        return self.everything.without(histogram.combine(known, self.everything.architecture))

    def _sites_of(self, name: str, counts: CodeCounts) -> Iterator[Site]:
        by_kind = defaultdict(list)
        for site in counts.sites:
            if site.file.is_evidence:
                by_kind[site.mnemonic, site.sets].append(site)
        for (mnemonic, sets), sites in by_kind.items():
            one = Histogram(architecture=self.everything.architecture)
            one.add(mnemonic, sets, 1)
            if one.count(name):
                yield from sites

    def _doubt(self, witness: Witness, counts: CodeCounts) -> str:
        if not counts.exact:
            return "a process was killed before it could be counted"
        if (witness.scope or self.names_files) and (count := self._in_no_file.count(witness.name)):
            return f"the emulator does not say in which file or function {count} of them ran"
        hidden = (site for site in counts.sites if site.file.is_evidence and site.file.hides_its_c_library)
        if next(hidden, None) and any(
            site.file.hides_its_c_library for site in self._sites_of(witness.name, counts)
        ):
            return "some of them ran in a program that may be static and has no symbols"
        if not witness.scope:
            return ""
        placed = sum(site.count for site in self._sites_of(witness.name, counts) if site.is_evidence)
        if placed < _counts_of(witness.name, counts.counted).total():
            return "the emulator counts plain integer instructions by file, and not by function"
        if not _matches_a_function(witness.scope, counts):
            return f"{witness.scope} matches no function of the files that ran"
        return ""


def _counts_of(name: str, histograms: dict[str, Histogram]) -> Counter[str]:
    return +Counter({label: counted.count(name) for label, counted in histograms.items()})


def _asks_for_runtime(witness: Witness, site: Site) -> bool:
    """`in crypto/sha256.*` asks for a runtime by name, and `in *` does not."""
    return site.file.linked_runtime.is_named_by(witness.scope)


def _matches_a_function(glob: str, counts: CodeCounts) -> bool:
    from orchestrator.axes.tier.scan.names import function_named

    if any(site.file.is_evidence and site.function.matches(glob) for site in counts.sites):
        return True
    files = (file for file in counts.files if file.is_evidence)
    return any(function_named(symbol).matches(glob) for file in files for symbol in file.names.symbols())
