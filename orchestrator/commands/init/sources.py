"""List and read the files of a project, leaving out vendored code and build output."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from orchestrator.support.text import text_of

_VENDORED = frozenset(
    ("third_party", "thirdparty", "3rdparty", "extern", "external", "vendor", "node_modules", "googletest")
)
#: Meson keeps its dependencies here.
_VENDORED |= {"subprojects"}
#: Each of these files shows that a tool made its folder.
_GENERATED = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG")
_NATIVE = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.s", "*.S", "*.asm")
_READ_BYTES = 4 << 20


class Sources:
    def __init__(self, root: Path, inputs: Iterable[str]) -> None:
        self._root = root
        paths = list(map(PurePosixPath, inputs))
        generated = {path.parent for path in paths if path.name in _GENERATED} - {PurePosixPath()}
        #: The folders of builds and virtual environments that are among the inputs.
        self.generated = sorted(folder for folder in generated if generated.isdisjoint(folder.parents))
        self._paths = [
            path
            for path in paths
            if _VENDORED.isdisjoint(map(str.lower, path.parts[:-1])) and generated.isdisjoint(path.parents)
        ]

    def named(self, *globs: str) -> list[PurePosixPath]:
        """Return the files, in any folder, whose names match one of the globs."""
        return [path for path in self._paths if any(fnmatchcase(path.name, glob) for glob in globs)]

    def at_top(self, *names: str) -> list[str]:
        """Return those of these paths that exist. They are relative to the project's top folder."""
        return [name for name in names if PurePosixPath(name) in self._paths]

    @property
    def has_native_code(self) -> bool:
        return bool(self.named(*_NATIVE))

    def text(self, path: str | PurePosixPath) -> str:
        """Return the text of a file. It is empty if the file cannot be read, since a guess can do without."""
        try:
            with (self._root / path).open("rb") as file:
                return text_of(file.read(_READ_BYTES))
        except OSError:
            return ""

    def toml(self, path: str | PurePosixPath) -> dict[str, Any] | None:
        """Return the content of a TOML file, or None if it is not valid. Its own tool will name the fault."""
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return None


def table_in(parent: dict[str, Any], name: str) -> dict[str, Any]:
    """Return a table of a TOML file, or an empty one if the name is absent or holds something else."""
    found = parent.get(name)
    return found if isinstance(found, dict) else {}
