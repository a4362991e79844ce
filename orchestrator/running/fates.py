"""Say from one run of the tests whether they noticed a mutant."""

from __future__ import annotations

import signal
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from orchestrator.axes.abilities import Effect
from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.drivers import tells_of_timeout
from orchestrator.units import Fate

_SIGNALLED = 128
#: These are the statuses of `timeout`, and of the signals by which time limits end a process.
_TIMEOUTS = {
    124,
    *(_SIGNALLED + each for each in (signal.SIGALRM, signal.SIGKILL, signal.SIGTERM, signal.SIGXCPU)),
}
#: An abort is how `assert` fails.
_CRASHES = {_SIGNALLED + each for each in signal.valid_signals() if each != signal.SIGABRT}


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What one run of the tests showed, with a mutant or without."""

    effect: Effect
    #: The exit status. It is 0 if `xfail` explains it, and None if the run timed out.
    status: int | None = 0
    #: The cases of its reports. It is None if the suite has no reports.
    cases: tuple[Case, ...] | None = None
    log_tells_of_timeout: bool = False
    is_out_of_memory: bool = False
    #: Whether our launcher skipped programs after a failure.
    was_stopped: bool = False
    #: These are of the files that `same` names.
    digests: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> set[str]:
        return {case.full_name for case in self.cases or () if case.status is CaseStatus.PASSED}

    @property
    def was_cut_off(self) -> bool:
        """Say whether it was ended from outside, so that the emulator could write nothing."""
        return self.status is None or self.is_out_of_memory


def fate_of(seen: Seen, passed_before: Set[str], usual_crashes: Set[object]) -> tuple[Fate, str]:
    """Return the fate, and the case that caught the mutant. It is `missed` wherever the tests passed."""
    if seen.status is None or seen.effect.timed_out:
        return Fate.TIMEOUT, ""
    if seen.is_out_of_memory or seen.effect.crashes - usual_crashes:
        return Fate.CRASHED, ""
    failed = [case for case in seen.cases or () if case.status.is_failure and case.full_name in passed_before]
    for case in failed:
        # Some drivers say only in their log why a test failed.
        is_late = case.crashed and (seen.log_tells_of_timeout or tells_of_timeout(case.message + case.detail))
        if not is_late:
            return Fate.CAUGHT, case.full_name
    if failed or seen.status in _TIMEOUTS or (seen.status and seen.log_tells_of_timeout):
        return Fate.TIMEOUT, ""
    if seen.status in _CRASHES:
        return Fate.CRASHED, ""
    # A step with no report of its own is a test too.
    if seen.status:
        return Fate.CAUGHT, "run"
    return Fate.CRASHED if seen.cases == () else Fate.MISSED, ""
