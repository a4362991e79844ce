"""Sort the dispatches of one run into those that count as evidence for its cell and those that do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from orchestrator.axes.wave import dispatches, operations, shaders, sizes, witnesses
from orchestrator.axes.wave.devices import Device
from orchestrator.axes.wave.dispatches import Tally
from orchestrator.model import Cell, Witness
from orchestrator.support import globs


class Observed:
    def __init__(self, cell: Cell, device: Device, evidence: Path) -> None:
        """Read the cell's evidence folder, or raise `DamagedTally`."""
        self.device = device
        self.sizes = sizes.of_cell(cell)
        self.sizes_to_prove = witnesses.sizes_to_prove(cell)
        self.files = dispatches.read_files(evidence)
        self.names = shaders.Names(self.files)
        self.driver_notes = dispatches.read_notes(evidence)
        self.everywhere = dispatches.read(evidence)
        self.on_device = [tally for tally in self.everywhere if tally.device == device.identity]
        self.operations = operations.Operations(dispatches.text_of_notes(evidence))
        reachable = self.on_device
        if device.is_ours:
            self.on_device = [self.operations.as_executed(tally) for tally in self.on_device]
        #: Only the dispatches on the probed device and at one of the cell's sizes are evidence.
        self.counted = [tally for tally in self.on_device if tally.dispatches and tally.size in self.sizes]
        #: An operation on equal values proves nothing, but a witness that forbids it must still see it.
        self._forbiddable = [tally for tally in reachable if tally.size in self.sizes]
        if device.is_ours:
            self._forbiddable = [self.operations.as_executed(t, even_uniform=True) for t in self._forbiddable]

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

    def barrier_notes(self) -> list[str]:
        return list(shaders.barrier_notes(self.driver_notes.divergent_barriers, self.everywhere, self.names))

    def shortfalls(self, tallies: Sequence[Tally]) -> list[str]:
        """Name the operations of these tallies' shaders that never ran, or ran only on equal values."""
        found = []
        for tally in tallies:
            for shortfall in operations.shortfalls(self.operations.of(tally)):
                found.append(f"in {self.names.of(tally.shader)}, {shortfall}")
        return sorted(set(found))

    def missed_files(self, wanted: Sequence[str]) -> list[str]:
        """Return the shader files that match the globs and were never dispatched at the cell's sizes."""
        ran = {tally.shader.hash for tally in self.counted}
        matches = globs.matcher(wanted)
        return [path for path, hashes in self.files.items() if matches(path) and hashes.isdisjoint(ran)]
