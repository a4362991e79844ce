"""Run a cell's tests against one mutant, by the shortest way whose answer can be trusted."""

from __future__ import annotations

import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.axes.abilities import Effect, Mutates
from orchestrator.errors import BrokenError
from orchestrator.model import CaseStatus, Cell, Outcome, Plan, Record, Verdict
from orchestrator.running.cases import as_run
from orchestrator.running.fates import Seen, fate_of
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.verdict import judge
from orchestrator.runtimes.base import OutOfMemory
from orchestrator.runtimes.build_path import BuildPathDisturbed
from orchestrator.runtimes.execute import execute
from orchestrator.runtimes.leases import temporary_prefix
from orchestrator.runtimes.log import LOG
from orchestrator.runtimes.secrets import Secrets
from orchestrator.support import globs
from orchestrator.testreports.drivers import tells_of_timeout
from orchestrator.testreports.drivers.shortcuts import STOPPED, Shortcut, Shortcuts
from orchestrator.testreports.reading import plain_text
from orchestrator.units import DROP, IDLE, Fate, Lead, Mutant, Sabotage

T = TypeVar("T")

#: A shorter run takes little longer than its sandbox, so it gains nothing from trying one test first.
_SHORTEST_WORTH_A_SHORTCUT = 2.0
_MOST_SHORTCUTS = 2
#: After this many single tests have failed their control, and none has passed, no more are tried.
_MOST_USELESS = 3
_LEADS_SHOWN = 3
#: A mutant that acts this often slows the tests by about a second, which their own time limits may notice.
_SLOWING_RUNS = 5_000_000
_REPORTS_READ, _BYTES_READ = 8, 1 << 16
_AS_IT_IS = Shortcut()


@dataclass(frozen=True, kw_only=True)
class Challenge:
    kind: str
    sabotage: Sabotage
    #: Whether the gate will rely on a catch, which must then happen twice.
    is_required: bool = False
    #: Whether the gate compares the files of `same` with those of a cell that does not run this kernel.
    is_compared: bool = False


class Trials:
    """Runs the mutants of one cell, each in sandboxes of its own, from which nothing is kept.

    A failure counts only if the same run passes without the mutant. That run is its control.
    """

    def __init__(
        self,
        cell: Cell,
        record: Record,
        folder: Path,
        axis: Mutates,
        prepared: Prepared,
        preparation: Preparation,
    ) -> None:
        """`folder` holds the log and the files of the cell's ordinary run."""
        self._cell, self._record, self._axis = cell, record, axis
        self._prepared, self._runtime = prepared, preparation.runtime
        self._evidence = next(each for each in record.evidence if each.axis == axis.name)
        self._passed = {case.full_name for case in record.cases if case.status is CaseStatus.PASSED}
        self._is_flaky = bool(record.failures) or any(case.flaky for case in record.cases)
        self._shortcuts = Shortcuts(_printed(cell, folder), self._output_of)
        self._known: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}
        self._partial_controls: list[bool] = []

    def of(self, challenge: Challenge) -> Mutant:
        """Raise `BrokenError` if the emulator fails, or if the tests fail without the mutant."""
        # Generated code may have the same contents under several serial numbers.
        key = challenge.kind, challenge.sabotage.places, challenge.is_required, challenge.is_compared
        return self._once(key, partial(self._by_the_shortest_way, challenge))

    def _by_the_shortest_way(self, challenge: Challenge) -> Mutant:
        started = time.monotonic()
        leads = self._leads(challenge.sabotage)
        # An earlier test may leave the answer in the output, which is just what `drop` should find.
        needs_all_tests = challenge.kind == DROP and challenge.is_required
        for shortcut in self._ways(() if needs_all_tests else leads):
            if mutant := self._try(shortcut, challenge):
                names = dict.fromkeys(lead.test or lead.command for lead in leads)
                reached_by = self._secrets().mask_in(tuple(filter(None, names))[:_LEADS_SHOWN])
                return replace(mutant, reached_by=reached_by, seconds=round(time.monotonic() - started, 3))
        hint = "mend the flaky test, or start from a folder that holds all that the tests reach"
        raise BrokenError("the tests fail in a new copy of the folder, even with no mutant", hint)

    def run_without_a_mutant(self) -> None:
        self._control(_AS_IT_IS)

    def _leads(self, sabotage: Sabotage) -> Sequence[Lead]:
        naming = self._shortcuts.naming_tests()
        if not naming or self._record.seconds < _SHORTEST_WORTH_A_SHORTCUT:
            return sabotage.leads

        def scout() -> Callable[[Sabotage], Sequence[Lead]]:
            plan = self._plan(naming)
            with self._outcome(plan) as outcome:
                return self._axis.leads_in(self._cell, plan, outcome)

        return self._once("leads", scout)(sabotage) or sabotage.leads

    def _ways(self, leads: Sequence[Lead]) -> Iterator[Shortcut]:
        is_useless = len(self._partial_controls) >= _MOST_USELESS and not any(self._partial_controls)
        if self._record.seconds >= _SHORTEST_WORTH_A_SHORTCUT and not is_useless:
            found = dict.fromkeys(filter(None, map(self._shortcuts.only, leads)))
            yield from list(found)[:_MOST_SHORTCUTS]
        # An expected failure would stop the run too.
        if not self._cell.settings.xfail:
            yield self._shortcuts.stopping_early()
        yield _AS_IT_IS

    def _try(self, shortcut: Shortcut, challenge: Challenge) -> Mutant | None:
        """Return None if this way of running the tests gives no answer."""
        # The control of a whole run is dear, so it waits until a failure needs it.
        seconds = 0.0
        if shortcut.is_partial or shortcut in self._known:
            if (control := self._control(shortcut)) is None:
                return None
            seconds = control.effect.seconds if shortcut.is_partial else 0
        is_in_doubt = challenge.is_required or self._is_flaky
        for _ in range(1 + max(self._cell.settings.retries, is_in_doubt)):
            seen = self._see(shortcut, challenge.kind, challenge.sabotage, seconds)
            mutant = self._mutant(shortcut, challenge, seen)
            if mutant is None or mutant.fate is not Fate.CAUGHT:
                return mutant
        if challenge.sabotage.runs >= _SLOWING_RUNS and not self._control(shortcut, challenge.sabotage):
            return None if shortcut.is_partial else Mutant(kind=challenge.kind, fate=Fate.TIMEOUT)
        return mutant

    def _mutant(self, shortcut: Shortcut, challenge: Challenge, seen: Seen) -> Mutant | None:
        effect, kind, is_last = seen.effect, challenge.kind, shortcut == _AS_IT_IS
        if effect.fault and not seen.was_cut_off:
            if is_last:
                raise BrokenError(f"the emulator failed: {effect.fault}", "try it again with --resume")
            return None
        fate, case = self._fate(shortcut, challenge, seen, None)
        if fate is not Fate.MISSED:
            if (control := self._control(shortcut)) is None:
                return None
            fate, case = self._fate(shortcut, challenge, seen, control)
        if fate is Fate.MISSED:
            if not is_last and not self._is_whole(shortcut, seen):
                return None
            fate = Fate.MISSED if effect.has_changed and effect.was_found else Fate.UNCHANGED
            return Mutant(kind=kind, fate=fate, was_found=effect.was_found)
        if effect.has_changed or seen.was_cut_off:
            return Mutant(kind=kind, fate=fate, case=case)
        if is_last:
            cause = "the tests failed or ran out of time although the mutant changed nothing"
            raise BrokenError(cause, "try it again with --resume, and mend the test if it is flaky")
        return None

    def _fate(
        self, shortcut: Shortcut, challenge: Challenge, seen: Seen, control: Seen | None
    ) -> tuple[Fate, str]:
        fate, case = fate_of(seen, self._passed, control.effect.crashes if control else frozenset())
        usual = self._record.digests
        is_repeatable = control is None or control.digests == usual
        if fate is Fate.MISSED and challenge.is_compared and not shortcut.is_partial and is_repeatable:
            for path in sorted(usual):
                if seen.digests.get(path) != usual[path]:
                    return Fate.CAUGHT, f"`same` of {path}"
        return fate, case

    def _is_whole(self, shortcut: Shortcut, seen: Seen) -> bool:
        has_all_cases = seen.cases is None or len(seen.passed) >= len(self._passed)
        return has_all_cases and not shortcut.is_partial and not seen.was_stopped

    def _control(self, shortcut: Shortcut, idle: Sabotage | None = None) -> Seen | None:
        """Return a run that spoils nothing, if it passes. `idle` makes it as slow as a mutant."""

        def run() -> Seen | None:
            for _ in range(1 + self._cell.settings.retries):
                seen = self._see(shortcut, IDLE, idle, 0)
                fate, _ = fate_of(seen, self._passed, seen.effect.crashes)
                has_passed = fate is Fate.MISSED and not seen.effect.fault
                if is_sound := has_passed and self._is_fair(shortcut, seen):
                    break
            if shortcut.is_partial:
                self._partial_controls.append(is_sound)
            return seen if is_sound else None

        return self._once((shortcut, idle.places) if idle else shortcut, run)

    def _is_fair(self, shortcut: Shortcut, control: Seen) -> bool:
        """Say whether a shortcut ran what it should. Its filter may replace the suite's, or be lost."""
        if not shortcut.is_partial:
            return shortcut == _AS_IT_IS or self._is_whole(shortcut, control)
        if control.cases is None:
            return not shortcut.test or all(map(shortcut.test.startswith, control.effect.tests))
        was_ignored = shortcut.program_args and len(control.passed) == len(self._passed) > 1
        return control.passed <= self._passed and not was_ignored

    def _see(self, shortcut: Shortcut, kind: str, sabotage: Sabotage | None, seconds: float) -> Seen:
        plan = self._plan(shortcut, kind, sabotage, seconds)
        try:
            with self._outcome(plan) as outcome:
                # A run with arguments is not asked for `min_cases`, nor for each of its expected failures.
                judgement = judge(self._cell, replace(plan, args=plan.args or ("",)), outcome, ())
                is_excused = outcome.status and judgement.verdict is not Verdict.FAILED
                return Seen(
                    effect=self._axis.effect_of(self._cell, plan, outcome, sabotage),
                    status=0 if is_excused else outcome.status,
                    cases=self._secrets().mask_in(judgement.cases) if self._cell.settings.junit else None,
                    log_tells_of_timeout=bool(outcome.status) and tells_of_timeout(as_run(plan, outcome).log),
                    was_stopped=(outcome.evidence / STOPPED).exists(),
                    digests=judgement.digests,
                )
        except OutOfMemory:
            return Seen(effect=Effect(), is_out_of_memory=True)

    def _output_of(self, shortcut: Shortcut) -> str:
        def ask() -> str:
            with self._outcome(self._plan(shortcut)) as outcome:
                return outcome.log.read_text("utf-8", "replace")

        return self._once(("output", shortcut), ask)

    def _secrets(self) -> Secrets:
        return self._once(Secrets, lambda: Secrets(self._prepared.plan.result().passed_env))

    def _once(self, key: object, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = work()
            answer: T = self._known[key]
            return answer

    def _plan(
        self, shortcut: Shortcut, kind: str = IDLE, sabotage: Sabotage | None = None, seconds: float = 0
    ) -> Plan:
        plan = self._axis.with_mutant(self._prepared.plan.result(), kind, sabotage, self._evidence, seconds)
        # The axis limits CPU time. This limit is for a mutant that waits for ever.
        patience = 60 + 20 * self._record.seconds + (sabotage.runs / 1e5 if sabotage else 0)
        return replace(
            shortcut.applied_to(plan),
            timeout=min(plan.timeout, patience),
            after=(),
            inspections={},
            follow_ups={},
            collect=(self._cell.settings.junit, self._cell.settings.same),
        )

    @contextmanager
    def _outcome(self, plan: Plan) -> Iterator[Outcome]:
        image, workspace = self._prepared.image.result(), self._prepared.workspace.result()
        while True:
            with tempfile.TemporaryDirectory(prefix=temporary_prefix(self._runtime.owner)) as name:
                folder = Path(name)
                try:
                    outcome = execute(
                        self._runtime, plan, image, workspace, folder, folder / LOG, lambda _: None
                    )
                except BuildPathDisturbed:
                    continue
                yield outcome
                return


def _printed(cell: Cell, folder: Path) -> str:
    """Return the log of a cell's ordinary run, and the beginnings of some of its reports."""
    files, is_report = folder / "files", globs.matcher(cell.settings.junit)
    reports = [path for path in files.rglob("*") if is_report(path.relative_to(files).as_posix())]
    parts = [(folder / LOG).read_bytes()] if (folder / LOG).is_file() else []
    for path in filter(Path.is_file, reports[:_REPORTS_READ]):
        with path.open("rb") as report:
            parts.append(report.read(_BYTES_READ))
    return plain_text(b"\n".join(parts).decode(errors="replace"))
