"""Tell from debug information whether a person wrote some vector code, or a compiler made it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from orchestrator.axes.tier.constants import PACKAGE_FOLDERS
from orchestrator.axes.tier.scan.kernels import Author
from orchestrator.axes.tier.scan.lines import INTRINSICS, TOOLCHAIN_FOLDERS, Frame, Origin

#: Its hash tables call intrinsics, and are inlined into ordinary code.
_RUSTS_LIBRARY = re.compile(r"^/rustc/|^/rust/deps/|^/usr/src/rustc-|/rustlib/src/")
_DEPENDENCIES = re.compile(f"/({'|'.join(map(re.escape, PACKAGE_FOLDERS))})/")
#: A statement of inline assembly is one row of the line table. A compiler's rows are shorter on average.
_ASSEMBLY_ROW = 3


def is_the_projects(frame: Frame) -> bool:
    path = frame.line.path
    patterns = (INTRINSICS, _RUSTS_LIBRARY, _DEPENDENCIES)
    is_foreign = path.startswith(TOOLCHAIN_FOLDERS) or any(each.search(path) for each in patterns)
    return bool(frame.symbol) and not is_foreign


def is_by_hand(frames: Sequence[Frame]) -> bool:
    """Say whether a person wrote the instruction that these frames lead to as vector code."""
    return frames[-1].knows_of_vectors or handles_vectors(frames)


def handles_vectors(frames: Sequence[Frame]) -> bool:
    """Say whether these frames hold a vector variable, or lead to an intrinsic."""
    caller = ""
    for frame in frames:
        if INTRINSICS.search(frame.line.path):
            return not _RUSTS_LIBRARY.search(caller)
        if frame.has_vector_variable:
            return True
        caller = frame.line.path
    return False


def author_of(origins: Sequence[Origin | None]) -> Author:
    """Judge a function by the origin of each of its vector instructions."""
    known = [origin for origin in origins if origin]
    if any(is_by_hand(origin.frames) for origin in known):
        return Author.PERSON
    is_shown = all(origin.is_complete for origin in known) and looks_compiled(origins)
    return Author.COMPILER if is_shown else Author.UNKNOWN


def looks_compiled(origins: Sequence[Origin | None]) -> bool:
    """Say whether each of these instructions has an origin, and none shows intrinsics or inline assembly."""
    known = [origin for origin in origins if origin and not is_by_hand(origin.frames)]
    rows = {origin.row for origin in known}
    return len(known) == len(origins) and (not known or len(known) < _ASSEMBLY_ROW * len(rows))
