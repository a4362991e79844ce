"""Turn a cell's counts into kernels that ran and kernels that did not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from orchestrator.axes.tier.coverage import matching
from orchestrator.axes.tier.evidence.counts import CodeCounts, CodeFile, Site
from orchestrator.axes.tier.isa import Chip, architecture_of
from orchestrator.axes.tier.scan.chips import Advice
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.kernels import Contents, Kernel
from orchestrator.axes.tier.scan.levels import rank
from orchestrator.units import NO_NAME, Coverage, Unit

_LONGEST_COMMAND = 500


class Survey:
    """Every kernel of the `must_cover` files, and every other counted function that ran vector code."""

    def __init__(self, chip: Chip, counts: CodeCounts, files: Mapping[str, Contents]) -> None:
        self._chip, self._architecture = chip, architecture_of(chip)
        self._sites: dict[CodeFile, list[Site]] = defaultdict(list)
        for site in counts.sites:
            if site.mnemonic not in self._architecture.tidying_mnemonics:
                self._sites[site.file].append(site)
        self._executed = matching.ExecutedFiles(self._sites if files else ())
        held = (name for contents in files.values() for kernel in contents.kernels for name in kernel.sets)
        self._advice = Advice(self._architecture, held)
        self._own_only = tuple(label for label, contents in files.items() if contents.lacks_toolchain)
        self._sources: list[str] = []
        self._in_a_kernel: set[int] = set()
        #: What ran in each unit, by its file and name.
        self.sites_of: dict[tuple[str, str], list[Site]] = defaultdict(list)
        #: For each file, these are the sets above the baseline that its own code ran.
        self.sets_by_file: dict[str, set[str]] = defaultdict(set)
        #: For each `must_cover` file, this has the unit of each kernel, in order. Copies share one.
        self.kernels = {label: self._kernels_of(label, contents) for label, contents in files.items()}
        for file, sites in self._sites.items():
            # A program that was replaced while the cell ran must not speak for the one that is named.
            if file.path not in files and not file.runtime:
                self.sets_by_file[file.path].update(self._sets(s for s in sites if not s.linked_runtime))

    def coverage(self) -> Coverage:
        kernels = list({unit.key: unit for units in self.kernels.values() for unit in units}.values())
        listed = {(unit.file, unit.name) for unit in kernels}
        others = [unit for unit in self._other_functions() if (unit.file, unit.name) not in listed]
        return Coverage(
            noun="kernel",
            values=(self._chip.flag,),
            machine=self._architecture.name,
            units=(*kernels, *others),
            ran_by_file={file: tuple(sorted(sets)) for file, sets in self.sets_by_file.items() if sets},
            sources=tuple(self._sources),
            own_only=self._own_only,
        )

    def _kernels_of(self, label: str, contents: Contents) -> list[Unit]:
        copies = {file: self._sites[file] for file in self._executed.copies_of(label, contents)}
        if contents.identity:
            runs = matching.runs_in_copies(contents, copies, self._architecture)
        else:
            linkers = {file: sites for file, sites in self._sites.items() if not file.runtime}
            runs = matching.runs_by_symbol(contents, linkers, self._architecture)
        own = (site for sites in copies.values() for site in sites if not site.linked_runtime)
        self.sets_by_file[label] = set(self._sets(own)).union(*(run.sets for run in runs))
        self.sets_by_file[label] -= self._architecture.ordinary_sets
        self._in_a_kernel.update(id(site) for run in runs for site in run.sites)
        first_source = len(self._sources)
        self._sources += contents.sources
        by_name = defaultdict(list)
        for kernel, run in zip(contents.kernels, runs, strict=True):
            by_name[kernel.name].append(self._kernel_unit(label, kernel, run, first_source))
            # A mutant changes whole functions, so it takes a caller only where no other copy has run.
            if not kernel.inlined_in or not self.sites_of[label, kernel.name]:
                self.sites_of[label, kernel.name] += run.sites
        units = {name: self._joined(found) for name, found in by_name.items()}
        return [units[kernel.name] for kernel in contents.kernels]

    def _kernel_unit(self, label: str, kernel: Kernel, run: matching.KernelRun, first_source: int) -> Unit:
        parts = sorted(set(range(len(kernel.offsets))).difference(kernel.fallback))
        lines = [kernel.lines[index] for index in parts] if kernel.lines else []
        return replace(
            self._unit(label, kernel.function, kernel.sets, run.sites, has_run=kernel.sets[0] in run.sets),
            name=kernel.name,
            symbol="" if kernel.function.symbol == kernel.name else kernel.function.symbol,
            size=len(parts),
            hits=tuple(run.hits[index] for index in parts) if run.hits else (),
            lines=tuple((first_source + source, line) for source, line in lines),
            addresses=tuple(kernel.function.start + kernel.offsets[index] for index in parts),
            digest=kernel.digest,
            incidental=kernel.incidental,
            inlined_in=kernel.inlined_in,
        )

    def _joined(self, copies: Sequence[Unit]) -> Unit:
        """Return one unit for the copies that a compiler made of a function. The one that ran most speaks."""
        if len(copies) == 1:
            return copies[0]
        # The sets must not depend on what ran, since they are part of the key by which cells are merged.
        highest = max(copies, key=lambda unit: rank(self._architecture, unit.sets[0]))
        best = max(copies, key=lambda unit: (bool(unit.ran_at), unit.share_that_ran or 0, unit.size))
        ran = [unit.tests for unit in copies if unit.ran_at]
        # A witness counts an inlined copy under the name of its caller.
        named = [unit for unit in copies if not unit.inlined_in] or [best]
        return replace(
            best,
            tests=tuple(sorted(set().union(*ran))) if all(ran) else (),
            sets=highest.sets,
            could_run_at=highest.could_run_at,
            counts=dict(sum((Counter(unit.counts) for unit in named), Counter())),
            inlined_in=named[0].inlined_in,
            digest=copies[0].digest,
            incidental=highest.incidental,
        )

    def _other_functions(self) -> Iterator[Unit]:
        """Yield the counted functions that ran vector code and are no `must_cover` kernels, for `learn`."""
        unlisted = {
            file: [site for site in sites if site.is_evidence and id(site) not in self._in_a_kernel]
            for file, sites in self._sites.items()
            if file.is_evidence
        }
        # Each process has generated code of its own, which is listed together.
        merged: dict[tuple[str, str], tuple[Function, list[Site]]] = {}
        for file, function, sites in matching.functions_of(unlisted):
            name = function.signature if function.symbols or file.kept else ""
            merged.setdefault((file.path, name), (function, []))[1].extend(sites)
        for (path, name), (function, sites) in merged.items():
            counts = self._sets(sites)
            if sets := sorted(counts, key=lambda s: (rank(self._architecture, s), counts[s]), reverse=True):
                unit = self._unit(path, function, sets, sites, has_run=True)
                unit = unit if name else replace(unit, name=NO_NAME)
                self.sites_of[path, unit.name] += sites
                yield unit

    def _unit(
        self, file: str, function: Function, sets: Sequence[str], sites: Sequence[Site], *, has_run: bool
    ) -> Unit:
        plain = self._architecture.without_width
        deciding = [site for site in sites if sets[0] in map(plain, site.sets)] or sites
        # Start-up code may reach a kernel before any test does, and the test is the more useful answer.
        first = next((site for site in deciding if site.test), deciding[0]) if has_run else None
        tests = {test for site in deciding for test in (site.test, *site.other_tests)}
        counted = [site for site in sites if site.is_evidence]
        return Unit(
            file=file,
            name=function.name,
            symbol="" if function.symbol == function.name else function.symbol,
            is_named=bool(function.symbols),
            sets=tuple(sets),
            ran_at=(self._chip.flag,) if has_run else (),
            could_run_at=self._advice.chips_that_pick(sets, function.name if function.symbols else ""),
            counts=self._counts_by_width(counted, own_sets=sets),
            counted_in=tuple(dict.fromkeys(site.file.path for site in counted)),
            command=first.command[:_LONGEST_COMMAND] if first else "",
            test=first.test if first else "",
            tests=() if "" in tests else tuple(sorted(tests)),
        )

    def _counts_by_width(self, sites: Iterable[Site], own_sets: Sequence[str] = ()) -> dict[str, int]:
        """Count the sets above the baseline, and those of a kernel that was written for the baseline."""
        architecture, counts = self._architecture, Counter[str]()
        for name, count in _totals(sites).items():
            plain = architecture.without_width(name)
            if architecture.is_vector(plain) and (
                plain in own_sets or plain not in architecture.ordinary_sets
            ):
                counts[architecture.witnessed_width(name)] += count
        return dict(counts)

    def _sets(self, sites: Iterable[Site]) -> Counter[str]:
        counts = Counter[str]()
        for name, count in self._counts_by_width(sites).items():
            counts[self._architecture.without_width(name)] += count
        return counts


def _totals(sites: Iterable[Site]) -> Counter[str]:
    totals = Counter[str]()
    for site in sites:
        for name in site.sets:
            totals[name] += site.count
    return totals
