"""Run a cell's tests against one mutant, and say whether they noticed it."""

from __future__ import annotations

import re
import shlex
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.axes.abilities import Effect, Mutates
from orchestrator.errors import BrokenError
from orchestrator.model import CaseStatus, Cell, Outcome, Plan, Record
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.verdict import judge
from orchestrator.runtimes.base import OutOfMemory
from orchestrator.runtimes.build_path import BuildPathDisturbed
from orchestrator.runtimes.execute import execute
from orchestrator.runtimes.leases import temporary_prefix
from orchestrator.runtimes.log import LOG
from orchestrator.runtimes.secrets import Secrets
from orchestrator.testreports.drivers import shortcuts
from orchestrator.testreports.drivers.shortcuts import Shortcut
from orchestrator.units import Fate, Mutant, Sabotage

T = TypeVar("T")

#: A shorter run takes little longer than its sandbox, so it gains nothing from trying one test first.
_SHORTEST_WORTH_A_SHORTCUT = 2.0
_MOST_SHORTCUTS = 2
_LEADS_SHOWN = 3
_DRIVERS_TIMEOUT = re.compile(r"\bTimeout|test timed out|due to timeout|Reached timeout")
_STATUS_OF_TIMEOUT, _STATUS_OF_A_SIGNAL = 124, 128


class Trials:
    """Runs the mutants of one cell, each in sandboxes of its own, from which nothing is kept."""

    def __init__(
        self, cell: Cell, record: Record, axis: Mutates, prepared: Prepared, preparation: Preparation
    ) -> None:
        self._cell, self._record, self._axis = cell, record, axis
        self._prepared, self._runtime = prepared, preparation.runtime
        self._evidence = next(each for each in record.evidence if each.axis == axis.name)
        self._passed = [case.full_name for case in record.cases if case.status is CaseStatus.PASSED]
        self._known: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def of(self, kind: str, sabotage: Sabotage) -> Mutant:
        """Raise `BrokenError` if the emulator fails."""
        started = time.monotonic()
        fate, case = self._fate(kind, sabotage)
        leads = dict.fromkeys(lead.test or lead.command for lead in sabotage.leads)
        return Mutant(
            kind=kind,
            fate=fate,
            case=case,
            reached_by=tuple(filter(None, leads))[:_LEADS_SHOWN],
            seconds=round(time.monotonic() - started, 3),
        )

    def require_a_pass(self) -> None:
        """Tests that fail here anyway would seem to catch every mutant."""
        if self._seconds_unspoiled(Shortcut()) is None:
            hint = "start from a folder that holds all that the tests reach by relative paths"
            raise BrokenError("the tests fail in a copy of the folder, even with no mutant", hint)

    def _fate(self, kind: str, sabotage: Sabotage) -> tuple[Fate, str]:
        for shortcut in self._shortcuts(sabotage):
            # A test may fail only because it runs alone.
            if (seconds := self._seconds_unspoiled(shortcut)) is not None:
                fate, case = self._try(shortcut, kind, sabotage, seconds)
                if fate not in (Fate.MISSED, Fate.UNCHANGED):
                    return fate, case
        # An expected failure would stop the run too.
        stop = (
            Shortcut()
            if self._cell.settings.xfail
            else shortcuts.stopping_early(self._cell.settings.run or "")
        )
        return self._try(stop, kind, sabotage, is_whole=True)

    def _shortcuts(self, sabotage: Sabotage) -> list[Shortcut]:
        if self._record.seconds < _SHORTEST_WORTH_A_SHORTCUT:
            return []
        plan = self._prepared.plan.result()
        can_skip = not plan.wrap and len({case.classname for case in self._record.cases}) > 1
        found: dict[Shortcut, None] = {}
        for lead in sabotage.leads:
            shortcut = shortcuts.only(lead, plan.run or "", self._printed, can_skip_programs=can_skip)
            if shortcut:
                found[shortcut] = None
        return list(found)[:_MOST_SHORTCUTS]

    def _printed(self, args: tuple[str, ...]) -> str:
        def ask() -> str:
            with self._outcome(self._plan(Shortcut(args=args))) as outcome:
                return outcome.log.read_text("utf-8", "replace")

        return self._once(args, ask)

    def _seconds_unspoiled(self, shortcut: Shortcut) -> float | None:
        """Return the CPU time of a shortcut without any mutant, or None if its tests do not pass."""

        def measure() -> float | None:
            plan = self._plan(shortcut)
            with self._outcome(plan) as outcome:
                effect = self._axis.effect_of(self._cell, plan, outcome, self._evidence)
                fate, _ = self._judged(plan, outcome, effect, is_whole=False)
            return effect.seconds if fate is Fate.UNCHANGED else None

        return self._once(shortcut, measure)

    def _once(self, key: object, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = work()
            answer: T = self._known[key]
            return answer

    def _try(
        self, shortcut: Shortcut, kind: str, sabotage: Sabotage, seconds: float = 0, *, is_whole: bool = False
    ) -> tuple[Fate, str]:
        plan = self._plan(shortcut, kind, sabotage, seconds)
        try:
            with self._outcome(plan) as outcome:
                effect = self._axis.effect_of(self._cell, plan, outcome, self._evidence)
                fate, case = self._judged(plan, outcome, effect, is_whole=is_whole)
        except OutOfMemory:
            return Fate.CRASHED, ""
        if fate is Fate.TIMEOUT:
            return fate, case
        if effect.fault and is_whole:
            raise BrokenError(f"the emulator failed: {effect.fault}", "try the mutant again with --resume")
        if effect.has_changed:
            return fate, case
        if is_whole and fate is not Fate.UNCHANGED:
            raise BrokenError("the tests failed although the mutant changed nothing", "mend the flaky test")
        return Fate.UNCHANGED, ""

    def _judged(self, plan: Plan, outcome: Outcome, effect: Effect, *, is_whole: bool) -> tuple[Fate, str]:
        if outcome.timed_out or effect.timed_out or outcome.status == _STATUS_OF_TIMEOUT:
            return Fate.TIMEOUT, ""
        if effect.has_crashed:
            return Fate.CRASHED, ""
        cases = Secrets(plan.passed_env).mask_in(judge(self._cell, plan, outcome, ())).cases
        passed_before = set(self._passed)
        failed = [case for case in cases if case.status.is_failure and case.full_name in passed_before]
        for case in failed:
            if case.crashed and _DRIVERS_TIMEOUT.search(case.message):
                continue
            is_a_signal = case.crashed or (not self._cell.settings.junit and _is_fatal(outcome.status))
            if not is_a_signal or effect.has_crashed is not None:
                return Fate.CAUGHT, case.full_name
        if failed:
            return Fate.TIMEOUT if _DRIVERS_TIMEOUT.search(failed[0].message) else Fate.CRASHED, ""
        # A step with no report of its own is a test too, unless its status may be an expected failure's.
        if outcome.status and not self._cell.settings.xfail:
            return (Fate.CRASHED, "") if outcome.status > _STATUS_OF_A_SIGNAL else (Fate.CAUGHT, "run")
        if is_whole and sum(case.status is CaseStatus.PASSED for case in cases) < len(self._passed):
            return Fate.CRASHED, ""
        return Fate.MISSED if effect.has_changed else Fate.UNCHANGED, ""

    def _plan(
        self, shortcut: Shortcut, kind: str = "", sabotage: Sabotage | None = None, seconds: float = 0
    ) -> Plan:
        plan = self._axis.with_mutant(self._prepared.plan.result(), kind, sabotage, self._evidence, seconds)
        launcher = plan.launcher
        if shortcut.program:
            launcher = f'[ "${{1##*/}}" = {shlex.quote(shortcut.program)} ] || exit 0\n{launcher}'
        # The axis limits CPU time. This limit is for a mutant that waits for ever.
        patience = 60 + 20 * self._record.seconds + (sabotage.runs / 1e5 if sabotage else 0)
        return replace(
            plan,
            launcher=launcher,
            run=plan.run and plan.run.replace(shortcut.without, ""),
            steps=tuple(step.replace(shortcut.without, "") for step in plan.steps),
            args=shortcut.args,
            env={**plan.env, **dict(shortcut.env)},
            timeout=min(plan.timeout, patience),
            after=(),
            inspections={},
            collect=(self._cell.settings.junit,),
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


def _is_fatal(status: int | None) -> bool:
    return (status or 0) > _STATUS_OF_A_SIGNAL and status != _STATUS_OF_A_SIGNAL + signal.SIGABRT
