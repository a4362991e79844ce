"""Find the mutants that the passing cells have yet to try, and choose the cells to try each in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.axes import BUILT_IN, axes_of
from orchestrator.axes.abilities import Mutates
from orchestrator.errors import UsageError
from orchestrator.model import Cell, Record, Verdict
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.units import KINDS, Fate, Sabotage, Unit

UNNOTICED = (Fate.MISSED, Fate.UNCHANGED)


@dataclass(frozen=True, eq=False)
class Target:
    """One kernel in one cell."""

    cell: Cell
    record: Record
    axis: Mutates
    #: Its copies, each with what a mutant of it needs.
    copies: Sequence[tuple[Unit, Sabotage]]

    def sabotage(self, kind: str) -> Sabotage | None:
        parts = [part for _, part in self.copies]
        if not (able := [part for part in parts if kind in part.kinds]):
            return None
        leads = sorted((lead for part in parts for lead in part.leads), key=lambda lead: not lead.test)
        return Sabotage(
            kinds=max(able, key=lambda part: part.runs).kinds,
            places=tuple(sorted({place for part in parts for place in part.places})),
            runs=sum(part.runs for part in parts),
            leads=tuple(dict.fromkeys(leads)),
        )

    def fate_of(self, kind: str) -> Fate | None:
        """Return None if the mutant is untried, or if it did not find its code."""
        for unit, part in self.copies:
            for mutant in unit.mutants:
                if (mutant.kind, mutant.digest) == (kind, part.digest) and mutant.was_found:
                    return mutant.fate
        return None

    @property
    def thoroughness(self) -> tuple[float, int]:
        share = max(unit.share_that_ran or 0 for unit, _ in self.copies)
        return share, sum(part.runs for _, part in self.copies)

    @property
    def tests(self) -> tuple[object, ...]:
        """Return what is equal for two cells that run the same tests, on whichever chips."""
        others = [value for name, value in self.cell.axes.items() if name != self.axis.name]
        return (*others, self.cell.settings.run, *sorted(self.cell.settings.env.items()))


@dataclass(frozen=True)
class Untried:
    kind: str
    #: It is tried in each of these, until one notices.
    targets: Sequence[Target]
    #: The cells that passed without running the kernel.
    bystanders: Sequence[Cell]

    def is_compared(self, cell: Cell) -> bool:
        """Say whether the gate compares the cell's files of `same` with some that the kernel did not make."""
        own = [(axis, value) for axis, value in cell.axes.items() if axis not in BUILT_IN]
        for other in self.bystanders if cell.settings.same else ():
            is_alike = other.suite == cell.suite and other.axes.items() >= set(own)
            if is_alike and other.settings.same == cell.settings.same:
                return True
        return False


@dataclass
class Survey:
    store: Store
    is_fresh: Callable[[Record, Cell], bool]
    #: Whether to take every kernel, and not only those of `must_catch`.
    takes_all: bool
    #: Why some cells could not be read.
    faults: list[str] = field(default_factory=list)

    def untried(self, cells: Sequence[Cell]) -> list[Untried]:
        kernels: dict[object, list[Target]] = defaultdict(list)
        ran: dict[Cell, set[str]] = {}
        for cell in cells:
            record = self.store.read(cell.slug)
            if record and record.verdict is Verdict.PASSED and self.is_fresh(record, cell):
                for axis, machine, units in self._units(cell, record):
                    ran.setdefault(cell, set()).update(unit.name for unit in units if unit.ran_at)
                    for copies in _copies(units):
                        if self.takes_all or any(unit.must_catch for unit, _ in copies):
                            digests = frozenset(part.digest for _, part in copies)
                            key = cell.suite, machine, copies[0][0].likeness, digests
                            kernels[key].append(Target(cell, record, axis, copies))
        found = []
        for targets in kernels.values():
            bystanders = [cell for cell in ran if targets[0].copies[0][0].name not in ran[cell]]
            found += [Untried(kind, chosen, bystanders) for kind, chosen in _undone(targets)]
        # The value mutants say most, and the run may be interrupted.
        return sorted(found, key=lambda each: KINDS.index(each.kind))

    def _units(self, cell: Cell, record: Record) -> Iterator[tuple[Mutates, str, Sequence[Unit]]]:
        axes = {axis.name: axis for axis in axes_of(cell) if isinstance(axis, Mutates)}
        for evidence in record.evidence:
            if evidence.axis not in axes or not evidence.coverage:
                continue
            try:
                coverage = details.load(evidence.coverage, self.store.cell_folder(cell.slug))
            except UsageError as error:
                self.faults.append(f"{cell.id}: {error}")
                continue
            yield axes[evidence.axis], coverage.machine, coverage.units


def _copies(units: Sequence[Unit]) -> Iterator[list[tuple[Unit, Sabotage]]]:
    """Group the copies of each kernel. The tests may check the one in a program, and only use a library's."""
    alike: dict[object, list[tuple[Unit, Sabotage]]] = defaultdict(list)
    for unit in units:
        if unit.sabotage and unit.sabotage.variants:
            yield from ([(unit, variant)] for variant in unit.sabotage.variants)
        elif unit.sabotage:
            alike[unit.likeness].append((unit, unit.sabotage))
    for group in alike.values():
        digests = {unit.digest for unit, _ in group} - {""}
        # A library's kernel has no digest of its own, so namesakes in two libraries may be different code.
        libraries = {part.digest for unit, part in group if unit.size and not unit.digest}
        if len(digests) <= 1 and len(libraries) <= 1:
            yield group
        else:
            for digest in dict.fromkeys(part.digest for _, part in group):
                yield [(unit, part) for unit, part in group if part.digest == digest]


def _undone(targets: Sequence[Target]) -> Iterator[tuple[str, list[Target]]]:
    """Yield each mutant of a kernel with the cells to try it in. One chip is enough."""
    for kind in dict.fromkeys(kind for target in targets for _, part in target.copies for kind in part.kinds):
        fates = {target: fate for target in targets if (fate := target.fate_of(kind))}
        if any(fate not in UNNOTICED for fate in fates.values()):
            continue
        tried, chosen = {target.tests for target in fates}, []
        for target in sorted(targets, key=lambda each: each.thoroughness, reverse=True):
            if target.tests not in tried and target.sabotage(kind):
                tried.add(target.tests)
                chosen.append(target)
        if chosen:
            yield kind, chosen
