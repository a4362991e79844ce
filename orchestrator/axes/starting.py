"""Define what an axis may offer to `init`: the values to start with, and the suites to run over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Protocol, runtime_checkable

OLD_RUST = (
    "Debian's cargo is Rust 1.85. For a newer one, change `apt` from cargo to cargo-web, "
    "and for other architectures from libstd-rust-dev to libstd-rust-web-dev."
)


class ProjectFiles(Protocol):
    """The files that belong to the project itself."""

    def named(self, *globs: str) -> list[PurePosixPath]:
        """Return the files, in any folder, whose names match one of the globs."""

    def text(self, path: str | PurePosixPath) -> str:
        """Return the text of a file, or an empty string if it cannot be read."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A guess at one suite of the first matrix."""

    name: str
    #: What `init` found in the project that led to this guess, such as "CMake, ctest".
    found: str
    #: The suite's keys. Those whose value is empty are left out of the matrix.
    keys: Mapping[str, str | bool | Sequence[str]] = field(default_factory=dict)
    #: Warnings and advice about the guess, which `init` shows to the user.
    notes: Sequence[str] = ()

    @property
    def is_complete(self) -> bool:
        """Return False if the suite needs a `run` command and none was found."""
        return self.keys.get("run") != ""

    def with_newer_rust(self) -> Suite:
        """Return the suite with Debian's newest Rust, if it has the default one."""
        packages = self.keys.get("apt")
        if not isinstance(packages, list) or "cargo" not in packages:
            return self
        apt = ["cargo-web" if name == "cargo" else name for name in packages]
        notes = [note for note in self.notes if note != OLD_RUST]
        return replace(self, keys={**self.keys, "apt": apt}, notes=notes)


@dataclass(frozen=True, kw_only=True)
class Start:
    """One axis of the first matrix."""

    axis: str
    values: tuple[str, ...]
    suites: Sequence[Suite]
    #: The comment above the values.
    comment: str
    #: What the user should do before the first run.
    advice: str
    #: The comment above each suite.
    remark: str = ""
    #: This is false if nothing in the project calls for the axis, so that its values are only the usual ones.
    has_signs: bool = True


@runtime_checkable
class Starts(Protocol):
    """An axis that `init` can put into a first matrix."""

    def start(self, files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
        """Return the suites to run over this axis, which may be none.

        `test_suites` are those that the project's build system suggests. An axis may use them, and
        it may also find suites of its own among `files`.
        """
