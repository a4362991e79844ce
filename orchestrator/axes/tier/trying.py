"""Choose the chips and the files for `proofmatrix try`, from what the command is seen to run."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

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
from orchestrator.axes.tier.scan.machines import architecture_in
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Evidence, Outcome, Plan

#: What each chip that has been tried showed. It is None for a chip on which nothing could be run.
Seen = Mapping[str, Evidence | None]


class ChipSearch:
    """Names the chips to try, a round at a time. Each round follows from what the earlier ones ran."""

    axis = AXIS

    def __init__(self, command: Sequence[str], named: Sequence[str], *, takes_all: bool) -> None:
        self._named = list(dict.fromkeys(find_chip(value).flag for value in named))
        self._takes_all = takes_all
        self._architecture = _architecture_of(command)
        chips = self._architecture.chips().values()
        self._chips = [chip for chip in chips if chip.flag in emulators.free_flags()]
        #: The files that count although a cell would take them for other people's.
        self._foreign: set[str] = set()

    def next_round(self, seen: Seen) -> list[str]:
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
        """Return the chips that a matrix needs, whatever the command did on them."""
        return self._named or self._called_for(seen)

    def keys_to_keep(self, code: Sequence[str], seen: Seen) -> dict[str, list[str]]:
        """Return the suite keys with which a cell would count the same files."""
        if not code and not self._foreign:
            return {}
        scanned = set()
        for evidence in seen.values():
            for unit in evidence.coverage.units if evidence and evidence.coverage else ():
                if unit.size:
                    scanned.add(scope.file_glob(unit.file))
        keys = {scope.KEY: list(code) or sorted(scanned), MUST_COVER: sorted(scanned)}
        return {key: globs for key, globs in keys.items() if globs}

    def in_place(self, cell: Cell, plan: Plan) -> Plan:
        return files.in_place(plan, partial(self._binaries, cell, plan))

    def _called_for(self, seen: Seen) -> list[str]:
        sets: set[str] = set()
        for evidence in seen.values():
            for unit in evidence.coverage.units if evidence and evidence.coverage else ():
                sets.update(unit.sets)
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

    def _binaries(self, cell: Cell, plan: Plan, outcome: Outcome) -> dict[str, Path]:
        """Return the files that ran and count. Unless `code` names them, that is any which ran a kernel."""
        chip = find_chip(cell.axes[AXIS])
        architecture = isa.architecture_of(chip)
        code = plan.chosen(ChosenEngine).engine.read_code(launches.folders(outcome.evidence), chip)
        counted, found = scope.of(cell, plan, outcome, code), {}
        for file in code.files.values():
            label, path = counted.shown(file.path), Path(file.path)
            if not path.is_absolute() or not path.is_file() or not is_binary(path):
                continue
            runtime = runtimes.by_file(file.path)
            may_be_added = not (runtime or counted.is_own(label) or scope.named_globs(cell))
            if may_be_added and _ran_a_kernel(file, architecture):
                self._foreign.add(label)
            found[label] = path, runtime if label.startswith("/") else ""
        origins.list_as_own(self._foreign.copy(), outcome.evidence)
        counted = scope.of(cell, plan, outcome, code)
        return {label: path for label, (path, runtime) in found.items() if counted.takes(label, runtime)}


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
