"""Name the shaders that a cell created, and say at which sizes each one was dispatched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from orchestrator.axes.wave import witnesses
from orchestrator.axes.wave.dispatches import Shader, Tally
from orchestrator.support.text import listed
from orchestrator.units import Unit

#: This separates the name of an entry point from the start of its module's hash.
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
        """Return the shader's file in the workspace, or else the name of its source, or else its hash."""
        entry = _entry_of(shader)
        if file := next(iter(self.paths(shader)), _source_of(shader)):
            return f"{file}:{entry}" if entry else file
        if entry and shader.hash:
            # Unrelated modules often give their entry points the same name.
            return f"{entry}{HASH_MARK}{shader.hash[:8]}"
        return shader.hash or "(a precompiled shader)"

    def matches(self, shader: Shader, glob: str) -> bool:
        """Return whether the glob matches one of the shader's names.

        `main` is not a name, and the hash of a named shader must be given whole. Otherwise a glob such as
        `m*` or `add*` would match them by accident.
        """
        names = (self.of(shader), *self.paths(shader), _source_of(shader), _entry_of(shader))
        return glob == shader.hash or any(fnmatchcase(name, glob) for name in names if name)


def dispatches_in_words(count: int) -> str:
    return f"{count} dispatch{'' if count == 1 else 'es'}"


def units(tallies: Sequence[Tally], names: Names, sizes: Sequence[int], missed: Sequence[str]) -> list[Unit]:
    """Return a unit for each shader at each size that it ran at, and one for each shader that never ran."""
    by_name = defaultdict(list)
    for tally in tallies:
        by_name[names.of(tally.shader)].append(tally)
    created = {path for tally in tallies for path in names.paths(tally.shader)}
    found = [unit for name, group in by_name.items() for unit in _units_of(name, group, sizes)]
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


def _entry_of(shader: Shader) -> str:
    return "" if shader.entry == "main" else shader.entry


def _source_of(shader: Shader) -> str:
    """Return the source's path, or only its name if the path is absolute and so differs between machines."""
    path = PurePosixPath(shader.source.replace("\\", "/"))
    return path.name if path.is_absolute() else shader.source


def _units_of(name: str, tallies: Sequence[Tally], sizes: Sequence[int]) -> list[Unit]:
    at_size = {size: [t for t in tallies if t.dispatches and t.size == size] for size in sizes}
    ran = [_unit_at(name, size, group) for size, group in at_size.items() if group]
    idle = "dispatched only at another size" if witnesses.count("dispatches", tallies) else "never dispatched"
    return ran or [Unit(name=name, remark=f"created, and {idle}")]


def _unit_at(name: str, size: int, tallies: Sequence[Tally]) -> Unit:
    counts = {kind: count for kind in witnesses.KINDS if (count := witnesses.count(kind, tallies))}
    lanes = max(tally.lanes_proven or tally.lanes_filled for tally in tallies) or "an unknown number"
    remark = f"{dispatches_in_words(counts['dispatches'])}, {lanes} of {size} lanes"
    return Unit(name=name, ran_at=(str(size),), counts=counts, remark=remark)


def _barriers_in_words(shader: Shader, offsets: set[int]) -> str:
    found = [
        f"barrier {number} of {len(shader.barriers)} "
        + (f"(line {line})" if line else f"(byte {offset:#x} of the SPIR-V)")
        for number, (offset, line) in enumerate(shader.barriers, start=1)
        if offset in offsets
    ]
    return listed(found, most=5) or "one of its barriers"
