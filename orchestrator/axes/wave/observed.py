"""Sort the dispatches of one run into those that count as evidence for its cell and those that do not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from orchestrator.axes.wave import dispatches, operations, shaders, sizes, witnesses
from orchestrator.axes.wave.devices import Device
from orchestrator.axes.wave.dispatches import Shader, Tally
from orchestrator.axes.wave.notes import Notes, Operation
from orchestrator.model import Cell, Outcome, Witness
from orchestrator.support import globs


class Observed:
    def __init__(self, cell: Cell, device: Device, outcome: Outcome) -> None:
        """Read the evidence of the cell's runs, or raise `DamagedTally`."""
        first, *repeats = outcome.evidence_of_runs()
        self.device = device
        self.sizes = sizes.of_cell(cell)
        self.sizes_to_prove = witnesses.sizes_to_prove(cell)
        self.files = dispatches.read_files(first)
        self.notes = Notes([first, *repeats])
        self.everywhere = self._tallies_in(first)
        for repeat in repeats:
            # The other pipelines only did again what they had done.
            self.everywhere += [tally for tally in self._tallies_in(repeat) if tally.is_free]
        self.names = shaders.Names(self.files)
        reachable = [tally for tally in self.everywhere if tally.device == device.identity]
        self.on_device = self._as_executed(reachable)
        #: Only the dispatches on the probed device and at one of the cell's sizes are evidence.
        self.counted = [tally for tally in self.on_device if tally.dispatches and tally.size in self.sizes]
        #: An operation on equal values proves nothing, but a witness that forbids it must still see it.
        self._forbiddable = self._as_executed(
            [t for t in reachable if t.size in self.sizes], even_uniform=True
        )

    def _tallies_in(self, run: Path) -> list[Tally]:
        return self.notes.without_empty_dispatches(run, dispatches.read(run))

    def _as_executed(self, tallies: list[Tally], *, even_uniform: bool = False) -> list[Tally]:
        if not self.device.is_ours:
            return tallies
        return [
            operations.as_executed(t, self.notes.operations_of(t), even_uniform=even_uniform) for t in tallies
        ]

    def at(self, size: int) -> list[Tally]:
        return [tally for tally in self.counted if tally.size == size]

    def within(self, witness: Witness, tallies: Sequence[Tally]) -> list[Tally]:
        """Return those of the tallies whose shader the witness names."""
        return [t for t in tallies if not witness.scope or self.names.matches(t.shader, witness.scope)]

    def count_by_size(self, witness: Witness) -> dict[tuple[int, ...], int]:
        """Return the counts that must each satisfy the witness, keyed by the sizes that they cover."""
        tallies = self.within(witness, self.counted if witness.is_positive else self._forbiddable)
        if witness.name in witnesses.SIZES:
            return {(witnesses.SIZES[witness.name],): witnesses.count(witness.name, tallies)}
        if not witness.is_positive:
            return {self.sizes: witnesses.count(witness.name, tallies)}
        return {
            (size,): witnesses.count(witness.name, (tally for tally in tallies if tally.size == size))
            for size in self.sizes_to_prove
        }

    def least_count(self, witness: Witness) -> int:
        return min(self.count_by_size(witness).values())

    def elsewhere(self) -> Counter[str]:
        """Count the dispatches that prove nothing, by where they ran."""
        found: Counter[str] = Counter()
        for tally in sorted(self.everywhere, key=lambda tally: (tally.device, tally.size)):
            is_probed = tally.device == self.device.identity
            if tally.dispatches and not (is_probed and tally.size in self.sizes):
                at = f"at size {tally.size}" if tally.size else "at a size of the driver's choice"
                found[at if is_probed else f"{at} on {tally.device}"] += tally.dispatches
        return found

    def sizes_that_free_pipelines_missed(self) -> list[int]:
        """Return the sizes at which no pipeline that allows any size ran, if there is such a pipeline."""
        ran_at = {tally.size for tally in self.counted if tally.is_free}
        return [size for size in self.sizes if size not in ran_at] if ran_at else []

    def operations_in(self, tallies: Sequence[Tally]) -> dict[tuple[str, int, int], Operation]:
        """Return the subgroup and matrix operations of the variants of one shader."""
        return operations.merged((tally.shader.hash, self.notes.operations_of(tally)) for tally in tallies)

    def shortfalls(self, tallies: Sequence[Tally]) -> list[str]:
        """Name the operations of these tallies' shaders that never ran, or ran only on equal values."""
        by_name: dict[str, list[Tally]] = defaultdict(list)
        for tally in tallies:
            by_name[self.names.of(tally.shader)].append(tally)
        found = []
        for name, variants in sorted(by_name.items()):
            for shortfall in operations.shortfalls(self.operations_in(variants).values()):
                found.append(f"in {name}, {shortfall}")
        return found

    def files_never_created(self) -> list[Shader]:
        """Return the workspace's shaders of which no pipeline was made, in any of their versions."""
        created = {self.names.of(tally.shader) for tally in self.on_device}
        listed = (shader for in_file in self.files.values() for shader in in_file)
        return [shader for shader in listed if self.names.of(shader) not in created]

    def missed_files(self, wanted: Sequence[str]) -> list[str]:
        """Return the shader files that match the globs and were never dispatched at the cell's sizes."""
        ran = {tally.shader.hash for tally in self.counted}
        matches = globs.matcher(wanted)
        missed = []
        for path, in_file in self.files.items():
            if matches(path) and ran.isdisjoint(shader.hash for shader in in_file):
                missed.append(path)
        return missed
