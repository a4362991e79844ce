"""Choose the chips and the files for `proofmatrix try`, from what the command is seen to run."""

from __future__ import annotations

import re
import shutil
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.axes.searching import Seen
from orchestrator.axes.tier import emulators, isa, runtimes
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage import files
from orchestrator.axes.tier.coverage.keys import MUST_COVER
from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.code_rows import RanFile
from orchestrator.axes.tier.emulators.histogram import Histogram, from_counts
from orchestrator.axes.tier.emulators.protocol import ChosenEngine
from orchestrator.axes.tier.evidence import origins, scope
from orchestrator.axes.tier.isa import Architecture, Chip, find_chip
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.scan.chips import chips_for
from orchestrator.axes.tier.scan.files import is_binary
from orchestrator.axes.tier.scan.image import address_in
from orchestrator.axes.tier.scan.kernels import Contents
from orchestrator.axes.tier.scan.machines import architecture_in
from orchestrator.errors import UsageError
from orchestrator.model import Ask, Cell, Evidence, Outcome, Plan
from orchestrator.units import Unit

#: Each pattern finds words that are meant for a cell, and comes with those for the user of `try`.
_REWORDINGS = (
    (r"`code`", "--code"),
    (r"`run`|(?:^|(?<=; ))run(?= exited with| was killed by| timed out after)", "the command"),
    (r" \(the key `timeout` sets this limit\)", ""),
    (r"cannot run this cell", "cannot run the command"),
    (r"the image's own", "this machine's"),
    (r'add may_crash = \[(".*")\]', r"add --may-crash \1"),
    (r"(?<=a relative glob starts at ).*", "the current folder, and matches only files that ran"),
    (r"give a path below the folder of matrix.toml.*", "give a path below this folder, or an absolute one"),
    (r"add \S+ to the suite's `over` list, or ", ""),
    (r"compile it with \$CC or \$CXX, which build for (.*) in this cell", r"build it for \1, or drop --tier"),
    (r"build the tests with \$CC or \$CXX.*", "give a program that was built for that chip, or drop --tier"),
    (r'(?<=hint: ).*engine = "bochs".*', 'only a matrix can run it, in a suite with engine = "bochs"'),
    (r"out of this suite", "out of the command"),
)
#: The launcher prints this for people who run it by hand. The reason says it better.
_LAUNCHER_ERROR = re.compile(r"TID \d+ SDE-ERROR: Executed instruction not valid .*\nImage: .*\n?")


class ChipSearch:
    """The `Search` of the tier axis."""

    def __init__(self, command: Sequence[str], named: Sequence[str], *, takes_all: bool) -> None:
        self._named = list(dict.fromkeys(find_chip(value).flag for value in named))
        self._takes_all = takes_all
        self._architecture = _architecture_of(command)
        chips = self._architecture.chips().values()
        self._chips = [chip for chip in chips if chip.flag in emulators.free_flags()]
        #: The files that count although a cell would take them for other people's.
        self._foreign: set[str] = set()
        #: The files whose kernels an earlier round has listed.
        self._listed: set[str] = set()

    def next_round(self, seen: Seen) -> list[str]:
        self._listed = {unit.file for unit in _units(seen) if unit.size}
        if self._named:
            wanted = self._named
        elif not seen:
            # On the chip with the most sets, the most files show that they hold kernels.
            wanted = [max(self._chips, key=lambda chip: len(chip.sets)).flag]
        elif not any(seen.values()):
            wanted = []
        else:
            wanted = self._called_for(seen)
            if self._takes_all:
                wanted += [chip.flag for chip in self._chips]
                if seen.keys() >= set(wanted):
                    wanted += self._each_without_a_set(seen)
        return [flag for flag in dict.fromkeys(wanted) if flag not in seen]

    def in_order(self, seen: Seen) -> list[str]:
        """Return the chips that were tried, the oldest first."""
        order = [chip.flag for chip in isa.all_chips()]
        return self._named or sorted(seen, key=lambda flag: (order.index(find_chip(flag).base), flag))

    def worth_keeping(self, seen: Seen) -> list[str]:
        return self._named or self._called_for(seen)

    def keys_to_keep(self, given: Mapping[str, Sequence[str]], seen: Seen) -> dict[str, Sequence[str]]:
        scanned = sorted({scope.file_glob(unit.file) for unit in _units(seen) if unit.size})
        if scanned and (self._foreign or scope.KEY in given):
            return {**given, scope.KEY: given.get(scope.KEY, scanned), MUST_COVER: scanned}
        return dict(given)

    def in_place(self, cell: Cell, plan: Plan) -> Plan:
        ran: dict[str, list[RanFile]] = defaultdict(list)
        adapted = files.in_place(plan, partial(self._binaries, cell, plan, ran))

        def inspect(outcome: Outcome, ask: Ask) -> files.Scanned:
            scanned = adapted.inspections[MUST_COVER](outcome, ask)
            assert isinstance(scanned, files.Scanned)
            # Listing thousands of idle kernels for each chip would take far longer than the command does.
            # Where one file stands for its copies, its own counts do not say which kernels are idle.
            again = self._listed & scanned.files.keys() if scanned.seen == scanned.files.keys() else ()
            narrowed = {label: _without_idle_kernels(scanned.files[label], ran[label]) for label in again}
            return replace(scanned, files={**scanned.files, **narrowed})

        return replace(adapted, inspections={**adapted.inspections, MUST_COVER: inspect})

    def completed(self, evidence: Evidence, seen: Seen) -> Evidence:
        assert evidence.coverage
        units = {unit.key: unit for unit in evidence.coverage.units}
        for unit in _units(seen):
            if unit.size and unit.key not in units:
                units[unit.key] = (
                    replace(unit, ran_at=(), counts={}, hits=()) if unit.counts or unit.ran_at else unit
                )
        return replace(evidence, coverage=replace(evidence.coverage, units=tuple(units.values())))

    def reworded(self, text: str) -> str:
        for pattern, words in _REWORDINGS:
            text = re.sub(pattern, words, text)
        return text

    def own_output(self, log: str) -> str:
        return _LAUNCHER_ERROR.sub("", log)

    def _called_for(self, seen: Seen) -> list[str]:
        sets = {name for unit in _units(seen) for name in unit.sets}
        # A program with no kernel may still hold a scalar instruction that the oldest chip lacks.
        return chips_for(self._architecture, sets) or [self._chips[0].flag]

    def _each_without_a_set(self, seen: Seen) -> Iterator[str]:
        """Take each set that ran away from the oldest chip that ran the same kernels."""
        oldest: dict[frozenset[object], tuple[Chip, set[str]]] = {}
        for chip in self._chips:
            if (evidence := seen.get(chip.flag)) and evidence.coverage:
                ran = frozenset(unit.key for unit in evidence.coverage.units if unit.ran_at)
                sets = from_counts(evidence.counts, self._architecture).sets
                oldest.setdefault(ran, (chip, set(sets) - self._architecture.ordinary_sets))
        for chip, names in oldest.values():
            for name in sorted(names):
                # Some sets cannot be taken away by themselves.
                with suppress(UsageError):
                    yield find_chip(f"{chip.flag}+no-{name}").flag

    def _binaries(
        self, cell: Cell, plan: Plan, ran: dict[str, list[RanFile]], outcome: Outcome
    ) -> dict[str, Path]:
        """Return the files that ran and count. Unless `code` names them, that is any which ran a kernel.

        What ran in each is added to `ran`.
        """
        chip = find_chip(cell.axes[AXIS])
        architecture = isa.architecture_of(chip)
        code = plan.chosen(ChosenEngine).engine.read_code(launches.folders(outcome.evidence), chip)
        counted, found = scope.of(cell, plan, outcome, code), {}
        for file in code.files.values():
            label, path = counted.shown(file.path), Path(file.path)
            if not path.is_absolute() or not path.is_file() or not is_binary(path):
                continue
            ran[label].append(file)
            runtime = runtimes.by_file(file.path)
            may_be_added = not (runtime or counted.is_own(label) or scope.named_globs(cell))
            if may_be_added and _ran_a_kernel(file, architecture):
                self._foreign.add(label)
            found[label] = path, runtime if label.startswith("/") else ""
        origins.list_as_own(self._foreign.copy(), outcome.evidence)
        counted = scope.of(cell, plan, outcome, code)
        return {label: path for label, (path, runtime) in found.items() if counted.takes(label, runtime)}


def _units(seen: Seen) -> Iterator[Unit]:
    for evidence in seen.values():
        if evidence and evidence.coverage:
            yield from evidence.coverage.units


def _without_idle_kernels(contents: Contents, ran: Sequence[RanFile]) -> Contents:
    addresses = []
    for file in ran:
        for place, _ in file.sites:
            if not isinstance(place, int):
                return contents
            addresses.append(address_in(contents.layout, place) or 0)
    addresses.sort()
    names = set()
    for kernel in contents.kernels:
        first, last = (kernel.function.start + end(kernel.offsets) for end in (min, max))
        if bisect_left(addresses, first) < bisect_left(addresses, last + 1):
            names.add(kernel.name)
    # The copies of a kernel share its name, and make one unit between them.
    return replace(contents, kernels=tuple(kernel for kernel in contents.kernels if kernel.name in names))


def _ran_a_kernel(file: RanFile, architecture: Architecture) -> bool:
    ran = Histogram(architecture=architecture)
    ran.add_totals(file.totals)
    return any(map(architecture.is_vector, ran.sets.keys() - architecture.ordinary_sets))


def _architecture_of(command: Sequence[str]) -> Architecture:
    """Return that of the first foreign program among the words, as in `env X=1 ./test`, or the host's."""
    for word in command:
        found = shutil.which(word)
        architecture = architecture_in(Path(found)) if found and is_binary(Path(found)) else None
        if isinstance(architecture, ForeignArchitecture):
            return architecture
    return next(each for each in isa.architectures().values() if not isinstance(each, ForeignArchitecture))
