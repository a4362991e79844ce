"""Define a cell and its settings, as `matrix.toml` gives them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestrator.model.checks import CheckEntry


@dataclass(frozen=True, slots=True)
class Witness:
    """This names what a cell must run at least `least` times. If `least` is 0, it must never run it."""

    name: str
    least: int = 1
    #: A glob of the functions or shaders in which it counts. Without one, it counts everywhere.
    scope: str = ""

    @property
    def subject(self) -> str:
        """Return what is counted, which is the witness without its bound, such as `AVX2 in hash_*`."""
        return f"{self.name} in {self.scope}" if self.scope else self.name

    @property
    def is_positive(self) -> bool:
        return self.least > 0

    def holds(self, seen: int) -> bool:
        return seen >= self.least if self.is_positive else seen == 0

    def __str__(self) -> str:
        if not self.is_positive:
            return f"{self.subject} == 0"
        return self.subject if self.least == 1 else f"{self.subject} >= {self.least}"


@dataclass(frozen=True, kw_only=True)
class Key:
    """A key of `matrix.toml`. `parse` checks a TOML value and returns what the cell holds."""

    name: str
    doc: str
    parse: Callable[[object], Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """A cell's keys, after `[defaults]` and `when` are applied.

    Cells that match the same rules share one instance.
    """

    image: str = "debian:trixie-slim"
    #: This path is relative to the folder of the matrix file. Where it is set, `image` is not used.
    dockerfile: str | None = None
    apt: tuple[str, ...] = ()
    setup: str | None = None
    inputs: tuple[str, ...] | None = None
    build: str | None = None
    build_env: Mapping[str, str] = field(default_factory=dict)
    build_per: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    run: str | None = None
    #: Where `run` was written as a list, these are its steps, and `run` is all of their text.
    run_steps: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    pass_env: tuple[str, ...] = ()
    junit: tuple[str, ...] = ()
    min_cases: int = 1
    artifacts: tuple[str, ...] = ()
    same: tuple[str, ...] = ()
    #: The witnesses are listed by axis. An axis is absent if the user stated none for it.
    #: After `witness = []`, it has an empty tuple.
    witness: Mapping[str, tuple[Witness, ...]] = field(default_factory=dict)
    checks: tuple[CheckEntry, ...] = ()
    xfail: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 3600.0
    retries: int = 0
    cpus: float | None = None
    #: The unit is MiB.
    memory: int | None = None
    #: The keys that belong to an axis, as that axis parsed them.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: These are only the keys that the user set, as JSON values. They are what the fingerprint covers.
    stated: Mapping[str, Any] = field(default_factory=dict)
    #: For each key, a function returns a place such as `matrix.toml:14: suite.gemm.inputs`, either for one
    #: item of the value or for the whole value.
    places: Mapping[str, Callable[[str | None], str]] = field(default_factory=dict, repr=False)

    def place(self, key: str, item: str | None = None) -> str:
        """Return where `key` was set, in the form that begins an error message."""
        return self.places[key](item) if key in self.places else key


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Cell:
    """One suite at one value of each of its axes."""

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    settings: Settings
