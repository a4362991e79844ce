"""Read the files that the layer and `list-shaders` leave in a cell's evidence folder."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

FOLDER = "wave"
TALLIES, FILES, NOTES = (f"{FOLDER}/{name}" for name in ("dispatches", "files", "notes"))

_NUMBER = "([0-9]{1,20})"
_TALLY = re.compile(
    rf"{_NUMBER}\t([^\t]*)\t{_NUMBER}\t{_NUMBER}\t{_NUMBER}\t([01])\t([01])\t([01])\t([01])"
    r"\t([0-9a-f]{16}|)\t([^\t]*)\t([^\t]*?) *"
)


@dataclass(frozen=True, kw_only=True)
class Shader:
    """One entry point of one SPIR-V module."""

    #: The module's hash. It is empty if the program gave the driver a compiled binary and no SPIR-V.
    hash: str
    entry: str
    #: The source file that its debug information names, if any.
    source: str


@dataclass(frozen=True, kw_only=True)
class Tally:
    """A count of one shader's dispatches with the same settings. It is 0 if the shader never ran."""

    shader: Shader
    dispatches: int
    device: str
    #: The subgroup size at which they ran, or 0 where that is not known.
    size: int
    #: A subgroup size that the shader required and the device does not offer, or else 0.
    unsupported_size: int
    #: The invocations in each workgroup, or 0 where that is not known.
    workgroup: int
    #: Whether the cell has a range, and the pipeline allows the device to choose any size from it.
    is_free: bool
    subgroup_ops: bool
    matrix_ops: bool
    subgroup_index: bool
    #: One more than the highest lane whose subgroup work is evidence. Only the software driver tells.
    active_lanes: int | None = None

    @property
    def uses_subgroups(self) -> bool:
        return self.subgroup_ops or self.matrix_ops or self.subgroup_index

    @property
    def lanes_filled(self) -> int:
        return min(self.workgroup, self.size)

    @property
    def lanes_proven(self) -> int:
        if self.active_lanes is None:
            return self.lanes_filled if self.uses_subgroups else 0
        # The driver's count covers every pipeline of the shader, and this one may have smaller workgroups.
        return min(self.active_lanes, self.workgroup or self.size)


class DamagedTally(Exception):
    """A line of the layer's file does not have the expected format."""


def read(evidence: Path) -> list[Tally]:
    tallies = []
    for number, line in enumerate(text_of(evidence / TALLIES).split("\n"), start=1):
        if found := _TALLY.fullmatch(line):
            tallies.append(_tally(*found.groups()))
        elif line:
            raise DamagedTally(f"{TALLIES}:{number} is not a valid line of dispatch counts")
    return tallies


def read_files(evidence: Path) -> dict[str, set[Shader]]:
    """Return each shader file of the workspace, with its entry points from before and after `run`."""
    shaders = defaultdict(set)
    # What follows the last NUL is empty, or was cut short by a timeout.
    for record in text_of(evidence / FILES).split("\0")[:-1]:
        match record.split("\t", 3):
            case [digits, entry, source, path]:
                shaders[path].add(Shader(hash=digits, entry=entry, source=source.rstrip(" ")))
    return dict(sorted(shaders.items()))


def text_of(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""


def _tally(*fields: str) -> Tally:
    count, device, size, missing, workgroup, free, subgroup, matrix, index, digits, entry, source = fields
    return Tally(
        shader=Shader(hash=digits, entry=entry, source=source),
        dispatches=int(count),
        device=device,
        size=int(size),
        unsupported_size=int(missing),
        workgroup=int(workgroup),
        is_free=free == "1",
        subgroup_ops=subgroup == "1",
        matrix_ops=matrix == "1",
        subgroup_index=index == "1",
    )
