"""Name the shaders that a cell created."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from orchestrator.axes.wave.dispatches import Shader

#: This separates the name of an entry point from the start of its module's hash.
HASH_MARK = "#"


class Names:
    def __init__(self, files: Mapping[str, set[Shader]]) -> None:
        self._paths: dict[str, list[str]] = defaultdict(list)
        for path, shaders in files.items():
            for digits in {shader.hash for shader in shaders}:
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

    def is_lasting(self, shader: Shader) -> bool:
        """Say whether the shader's name outlives a change to its code, as one with a hash in it does not."""
        return bool(self.paths(shader) or shader.source)

    def spellings(self, shader: Shader) -> list[str]:
        """Return the names on which a glob is tried.

        `main` is not a name, and neither is the hash of a named shader. Otherwise a glob such as `m*` or
        `add*` would match them by accident.
        """
        names = (self.of(shader), *self.paths(shader), _source_of(shader), _entry_of(shader))
        return [name for name in names if name]

    def matches(self, shader: Shader, glob: str) -> bool:
        return glob == shader.hash or any(fnmatchcase(name, glob) for name in self.spellings(shader))


def dispatches_in_words(count: int) -> str:
    return f"{count} dispatch{'' if count == 1 else 'es'}"


def _entry_of(shader: Shader) -> str:
    return "" if shader.entry == "main" else shader.entry


def _source_of(shader: Shader) -> str:
    """Return the source's path, or only its name if the path is absolute and so differs between machines."""
    path = PurePosixPath(shader.source.replace("\\", "/"))
    return path.name if path.is_absolute() else shader.source
