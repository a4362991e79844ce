"""Implement the `Axis` protocol for chips."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.axes.abilities import AskMachine, Effect, Findings, LearnedWitnesses, ScanContext, ScanHelp
from orchestrator.axes.searching import Search
from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tier import emulators, isa, keys
from orchestrator.axes.tier.checks import CHECKS
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.coverage import keys as coverage_keys
from orchestrator.axes.tier.evidence import scope, witnesses
from orchestrator.errors import SettingError
from orchestrator.model import Cell, Evidence, Key, Outcome, Plan, Site
from orchestrator.units import MUST_CATCH, Coverage, Lead, Sabotage

# Planning, judging, learning and scanning are imported when asked for: listing a matrix needs none of them.


class TierAxis:
    name: str = AXIS
    keys: tuple[Key, ...] = keys.KEYS
    checks = CHECKS
    judged_keys: tuple[str, ...] = (scope.KEY, MUST_CATCH)
    scan_help = ScanHelp(files="ELF files and archives", answer="the chips that a binary has code for")

    def parse(self, value: str) -> str:
        return isa.find_chip(value).flag

    def witness_names(self) -> Collection[str]:
        return isa.witness_names()

    def applies_to(self, witness: str, values: Sequence[str]) -> bool:
        return any(witness in isa.architecture_of(isa.find_chip(value)).witness_names for value in values)

    def check(self, cell: Cell) -> None:
        if not (cell.settings.run or "").strip():
            hint = 'add one, such as run = "./my_test"'
            raise SettingError("run", f"{cell.id} has no command to run on its chip", hint)
        coverage_keys.check(cell)
        witnesses.check(self._chip(cell), cell.settings.witness.get(self.name, ()))

    def build_variant(self, cell: Cell) -> str:
        from orchestrator.axes.tier.isa.foreign import ForeignArchitecture

        architecture = isa.architecture_of(self._chip(cell))
        return architecture.name if isinstance(architecture, ForeignArchitecture) else ""

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        from orchestrator.axes.tier.planning import plan_chip

        return plan_chip(cell, self._chip(cell), plan, site)

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        from orchestrator.axes.tier.judge import judge

        return judge(cell, plan, outcome)

    def judge_again(
        self, cell: Cell, plan: Plan, outcome: Outcome, earlier: Evidence, keys: Mapping[str, Any]
    ) -> Evidence | None:
        from orchestrator.axes.tier.judge import judge_again

        return judge_again(cell, plan, outcome, earlier, keys)

    def with_mutant(
        self, plan: Plan, kind: str, sabotage: Sabotage | None, earlier: Evidence, seconds: float
    ) -> Plan:
        from orchestrator.axes.tier.mutating import with_mutant

        return with_mutant(plan, kind, sabotage, earlier, seconds)

    def effect_of(self, cell: Cell, plan: Plan, outcome: Outcome, sabotage: Sabotage | None) -> Effect:
        from orchestrator.axes.tier.mutating import effect_of

        return effect_of(self._chip(cell), plan, outcome, sabotage)

    def leads_in(self, cell: Cell, plan: Plan, outcome: Outcome) -> Callable[[Sabotage], Sequence[Lead]]:
        from orchestrator.axes.tier.mutating import leads_in

        return leads_in(self._chip(cell), plan, outcome)

    def learn(self, cell: Cell, evidence: Evidence, suite: Sequence[Cell]) -> LearnedWitnesses:
        from orchestrator.axes.tier.learning import learn

        must_run = cell.settings.options.get(coverage_keys.MUST_RUN, ())
        return learn(self._chip(cell), evidence, dict.fromkeys(map(self._chip, suite)), must_run)

    def values_to_add(self, seen: Sequence[Coverage], having: Sequence[str]) -> list[str]:
        from orchestrator.axes.tier.learning import chips_to_add

        return chips_to_add(seen, [isa.find_chip(flag) for flag in having])

    def title_of(self, value: str) -> str:
        return isa.find_chip(value).name

    def machine_of(self, value: str) -> str:
        return isa.architecture_of(isa.find_chip(value)).name

    def count_of(self, feature: str, evidence: Evidence) -> int | None:
        from orchestrator.axes.tier.emulators.histogram import SET_PREFIX

        return evidence.counts.get(SET_PREFIX + feature)

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]:
        return emulators.survey(site)

    def start(self, files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
        from orchestrator.axes.tier.starting import start

        return start(files, test_suites)

    def search(self, command: Sequence[str], named: Sequence[str], *, takes_all: bool) -> Search:
        from orchestrator.axes.tier.trying import ChipSearch

        return ChipSearch(command, named, takes_all=takes_all)

    def can_scan(self, path: Path) -> bool:
        from orchestrator.axes.tier.scan import is_binary

        return is_binary(path)

    def scan(self, files: Sequence[Path], context: ScanContext) -> Findings:
        from orchestrator.axes.tier.scan import scan

        return scan(files, context.fresh_records(), context.asker)

    def _chip(self, cell: Cell) -> isa.Chip:
        return isa.find_chip(cell.axes[self.name])
