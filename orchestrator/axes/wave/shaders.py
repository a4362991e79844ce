"""Name the shaders that a cell created, and say what became of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from orchestrator.axes.wave import witnesses
from orchestrator.axes.wave.dispatches import Shader, Tally
from orchestrator.units import Unit

#: Parts the name of an entry point from the start of its module's hash.
HASH_MARK = "#"


class Names:
    def __init__(self, files: Mapping[str, set[str]]) -> None:
        self._paths: dict[str, list[str]] = defaultdict(list)
        for path, hashes in files.items():
            for digits in hashes:
                self._paths[digits].append(path)

    def paths(self, shader: Shader) -> list[str]:
        """Return the files of the workspace that hold the shader."""
        return self._paths.get(shader.hash, [])

    def of(self, shader: Shader) -> str:
        """Name it by its file in the workspace, or else by its debug information, or else by its hash."""
        entry = "" if shader.entry == "main" else shader.entry
        if file := next(iter(self.paths(shader)), _source_of(shader)):
            return f"{file}:{entry}" if entry else file
        if entry and shader.hash:
            # Unrelated modules often give their entry points the same name.
            return f"{entry}{HASH_MARK}{shader.hash[:8]}"
        return shader.hash or "(a driver's binary)"

    def matches(self, shader: Shader, glob: str) -> bool:
        names = (self.of(shader), *self.paths(shader), _source_of(shader), shader.entry, shader.hash)
        return any(fnmatchcase(name, glob) for name in names if name)


def dispatches_in_words(count: int) -> str:
    return f"{count} dispatch{'' if count == 1 else 'es'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def units(tallies: Sequence[Tally], names: Names, sizes: Sequence[int], missed: Sequence[str]) -> list[Unit]:
    """Return a unit for each shader, and for each of the `missed` files that no shader was made from."""
    by_name = defaultdict(list)
    for tally in tallies:
        by_name[names.of(tally.shader)].append(tally)
    created = {path for tally in tallies for path in names.paths(tally.shader)}
    found = [_unit(name, group, sizes) for name, group in by_name.items()]
    found += [Unit(name=path, remark="never created") for path in missed if path not in created]
    return sorted(found, key=lambda unit: unit.name)


def barrier_notes(barriers: Mapping[str, set[int]], tallies: Sequence[Tally], names: Names) -> Iterator[str]:
    for digits, offsets in barriers.items():
        # The driver does not tell the entry points of a module apart.
        ran = [tally.shader for tally in tallies if tally.dispatches and tally.shader.hash == digits]
        # The driver runs shaders of its own too, which the layer never sees.
        if ran:
            yield (
                f"{' or '.join(sorted(set(map(names.of, ran))))} has a divergent barrier: "
                f"only some subgroups of a workgroup reached {_barriers_in_words(ran[0], offsets)}. "
                "Vulkan leaves that undefined, and a GPU may hang there"
            )


def _source_of(shader: Shader) -> str:
    """An absolute path is cut to its last part, since a record must be the same on any machine."""
    path = PurePosixPath(shader.source.replace("\\", "/"))
    return path.name if path.is_absolute() else shader.source


def _unit(name: str, tallies: Sequence[Tally], sizes: Sequence[int]) -> Unit:
    ran = [tally for tally in tallies if tally.dispatches and tally.size in sizes]
    at_size = {size: [tally for tally in ran if tally.size == size] for size in sizes}
    remarks = [_remark(size, group) for size, group in at_size.items() if group]
    idle = "dispatched only at another size" if witnesses.count("dispatches", tallies) else "never dispatched"
    return Unit(
        name=name,
        ran_at=tuple(str(size) for size, group in at_size.items() if group),
        counts={kind: count for kind in witnesses.KINDS if (count := witnesses.count(kind, ran))},
        remark="; ".join(remarks) or f"created, and {idle}",
    )


def _remark(size: int, tallies: Sequence[Tally]) -> str:
    lanes = max(tally.lanes_filled for tally in tallies) or "an unknown number"
    return f"{dispatches_in_words(witnesses.count('dispatches', tallies))}, {lanes} of {size} lanes"


def _barriers_in_words(shader: Shader, offsets: set[int]) -> str:
    found = [
        f"barrier {number} of {len(shader.barriers)} "
        + (f"(line {line})" if line else f"(byte {offset:#x} of the SPIR-V)")
        for number, (offset, line) in enumerate(shader.barriers, start=1)
        if offset in offsets
    ]
    return listed(found) or "one of its barriers"
