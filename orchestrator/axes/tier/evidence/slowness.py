"""Say where a slow cell's time went, from the profile that a launcher keeps while its command runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.isa import Architecture
from orchestrator.model import Evidence, Outcome, Verdict
from orchestrator.support.text import listed

_PROFILE = "profile.tsv"
_MOST_NAMED = 3
#: Less time than this on slow instructions is not worth a note, whatever its share.
_LEAST_SECONDS = 1
#: An instruction with a smaller share of the time is not named as slow.
_LEAST_SHARE = 0.05
#: A run with fewer vector instructions was busy with something else, or was waiting.
_LEAST_COUNT = 1_000_000


@dataclass
class _Profile:
    seconds: float = 0
    vector_counts: Counter[str] = field(default_factory=Counter)
    slow_seconds: dict[str, float] = field(default_factory=dict)

    def add(self, line: str, architecture: Architecture) -> None:
        match line.split("\t"):
            case ["seconds", seconds]:
                self.seconds += float(seconds)
            case [mnemonic, sets, count, seconds]:
                self.slow_seconds[mnemonic] = self.slow_seconds.get(mnemonic, 0) + float(seconds)
                for name in sets.split(","):
                    if name and architecture.is_vector(architecture.without_width(name)):
                        self.vector_counts[mnemonic] += int(count)
                        break

    def slowest(self) -> list[str]:
        names = []
        for mnemonic, seconds in sorted(self.slow_seconds.items(), key=lambda item: -item[1]):
            if seconds > _LEAST_SHARE * max(self.seconds, _LEAST_SECONDS):
                names.append(mnemonic)
        return names[:_MOST_NAMED]


def explained(evidence: Evidence, outcome: Outcome, architecture: Architecture) -> Evidence:
    """Name the instructions in the reason of a cell that timed out, and in a note of one that was slow."""
    profile = _read(outcome, architecture)
    if outcome.timed_out:
        return _after_timeout(evidence, profile)
    slowest, slow_seconds = profile.slowest(), sum(profile.slow_seconds.values())
    if slowest and slow_seconds > max(_LEAST_SECONDS, profile.seconds / 2):
        note = f"most of the time went into {listed(slowest)}, which the emulator runs slowly"
        return replace(evidence, notes=(*evidence.notes, note))
    return evidence


def _after_timeout(evidence: Evidence, profile: _Profile) -> Evidence:
    if slowest := profile.slowest():
        shares = [f"{name} ({profile.slow_seconds[name]:.1f} s)" for name in slowest]
        cause = f"the run's time went into {listed(shares)}, which the emulator runs slowly"
    elif profile.vector_counts.total() >= _LEAST_COUNT:
        counts = [f"{name} ({count:,})" for name, count in profile.vector_counts.most_common(_MOST_NAMED)]
        cause = f"no instruction was slow to emulate, and the commonest vector ones were {listed(counts)}"
    else:
        return evidence
    # A timeout fails the cell, which then shows only the reasons of evidence that has failed.
    if evidence.verdict in (Verdict.PASSED, Verdict.UNPROVEN):
        return replace(evidence, verdict=Verdict.FAILED, reason=cause)
    return evidence


def _read(outcome: Outcome, architecture: Architecture) -> _Profile:
    profile = _Profile()
    for folder in launches.folders(outcome.evidence):
        for line in (launches.read_note(folder / _PROFILE) or "").splitlines():
            try:
                profile.add(line, architecture)
            except ValueError:
                # The tests could have written over it, and it is no evidence.
                return _Profile()
    return profile
