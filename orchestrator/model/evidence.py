"""Define verdicts, test cases, and what an axis makes of an outcome."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from orchestrator.model.checks import Trip
from orchestrator.units import Coverage, Unit


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNPROVEN = "unproven"
    UNAVAILABLE = "unavailable"
    ERROR = "error"

    @property
    def is_failure(self) -> bool:
        """Say whether this verdict fails a run. `unavailable` does not, since the gate decides on that."""
        return self not in (Verdict.PASSED, Verdict.UNAVAILABLE)


class CaseStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    NOT_RUN = "notrun"
    XFAILED = "xfailed"

    @property
    def is_failure(self) -> bool:
        return self in (CaseStatus.FAILED, CaseStatus.ERROR)


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    """One test case."""

    name: str
    classname: str = ""
    status: CaseStatus
    seconds: float = 0.0
    message: str = ""
    detail: str = ""
    #: The driver says that the case died by a signal, timed out or had no executable. No `xfail` excuses it.
    crashed: bool = False
    #: It passed, but only when the driver tried it again.
    flaky: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.classname}.{self.name}" if self.classname else self.name


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One axis's judgement of an outcome. The reports and the gate read only this."""

    axis: str
    verdict: Verdict
    reason: str = ""
    #: This is a short text for a table, such as `TDPBUSD 64` or `no evidence asked`.
    summary: str = ""
    #: This says how often each witness that the cell names was seen.
    witnesses: Mapping[str, int] = field(default_factory=dict)
    #: These are all the counts that were seen, whether or not a witness names them.
    counts: Mapping[str, int] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    #: The features, kernels or shaders that the axis saw, which of them ran, and which must run.
    coverage: Coverage | None = None
    #: What the gate should tell its reader about this cell, without blocking.
    notes: tuple[str, ...] = ()
    #: The checks that tripped. `with_trips` adds them.
    trips: tuple[Trip, ...] = ()

    @property
    def features(self) -> tuple[Unit, ...]:
        return self.coverage.features if self.coverage else ()

    @property
    def covered(self) -> tuple[str, ...]:
        """Return the features of the axis value that ran, in whatever file."""
        return tuple(each.name for each in self.features if each.ran_at and not each.required)

    @property
    def uncovered(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.features if not each.ran_at and not each.required)

    @property
    def required(self) -> tuple[str, ...]:
        """Return the features that the suite's cells must run between them."""
        return tuple(sorted({each.name for each in self.features if each.required}))

    @property
    def names_units(self) -> bool:
        """Say whether the axis could tell units apart. An emulator that gives only totals cannot."""
        return bool(self.coverage and self.coverage.noun)

    def with_features(self, value: str, offered: Iterable[str], ran: Collection[str]) -> Evidence:
        """Add to the coverage the features that an axis value offers, and mark those that ran."""
        added = [Unit(name=name, ran_at=(value,) if name in ran else ()) for name in offered]
        coverage = self.coverage or Coverage(values=(value,))
        return replace(self, coverage=replace(coverage, features=(*coverage.features, *added)))

    def with_trips(self, trips: Sequence[Trip]) -> Evidence:
        """Fail for the checks that tripped. A fault of ours, or an earlier failure, keeps its reason."""
        if not trips or self.verdict in (Verdict.ERROR, Verdict.UNAVAILABLE):
            return self
        if self.verdict is Verdict.FAILED:
            return replace(self, trips=tuple(trips))
        first, others = trips[0], len(trips) - 1
        reason, summary = first.headline, f"{first.check} in {first.function}"
        if others:
            reason += f", and there {'is 1 more finding' if others == 1 else f'are {others} more findings'}"
            summary += f", and {others} more"
        return replace(self, verdict=Verdict.FAILED, reason=reason, summary=summary, trips=tuple(trips))
