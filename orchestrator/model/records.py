"""Define the stored result of a cell, and the waivers that may excuse it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from orchestrator.model.evidence import Case, Evidence, Verdict

#: The version of the rules that judge a cell. Raise it when a cell that passed may no longer do so.
RULES = 4


@dataclass(frozen=True, kw_only=True)
class Fingerprint:
    """The digests of what a record was made from. They are the same in any clone on any machine."""

    keys: str
    inputs: str
    #: This is the digest of the inputs that git ignores, or None if there are none.
    ignored: str | None = None

    def still_holds(self, now: Fingerprint) -> bool:
        """Say whether this fingerprint still matches `now`.

        Inputs that git ignores are compared only where they exist, since a fresh clone has none.
        """
        same_ignored = now.ignored is None or now.ignored == self.ignored
        return self.keys == now.keys and self.inputs == now.inputs and same_ignored


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An earlier run of a cell that failed."""

    started: str
    reason: str
    fingerprint: Fingerprint
    #: The facts that say in which image, and with which variables, it ran.
    facts: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Record:
    """The stored result of one cell."""

    id: str
    slug: str
    suite: str
    axes: Mapping[str, str]
    verdict: Verdict
    reason: str = ""
    fingerprint: Fingerprint
    #: The time is in UTC, in ISO 8601 format.
    started: str
    seconds: float = 0.0
    cases: tuple[Case, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    #: These say what produced the record: runtime, versions, image, host CPU and names of passed variables.
    facts: Mapping[str, str] = field(default_factory=dict)
    log_tail: str = ""
    #: This is false while the cell runs, and stays false if the run dies. The verdict is then `error`.
    finished: bool = True
    #: What the gate should tell its reader about this cell, without blocking.
    notes: tuple[str, ...] = ()
    #: The version of the rules that judged it. A record that names none was judged by the first.
    rules: int = 1
    failures: tuple[Failure, ...] = ()
    #: The SHA-256 of each file that `same` names, by its path in the workspace.
    digests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Waiver:
    #: These are the waiver's selectors, as the user wrote them.
    cells: tuple[str, ...]
    reason: str
    #: This is the last day on which the waiver holds.
    until: date
    verdicts: tuple[str, ...]
    #: The ids of the cells that it selects.
    covers: frozenset[str] = frozenset()
    #: Globs of the sets and units that it excuses for being uncovered. Without any, it excuses them all.
    features: tuple[str, ...] = ()
