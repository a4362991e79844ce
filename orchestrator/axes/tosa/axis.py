"""Implement the `Axis` protocol for TOSA targets. Modules that only runs or scans need are imported late."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.abilities import AskMachine, Findings, LearnedWitnesses, ScanContext, ScanHelp
from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tosa import operators, run_writes, targets, toolchains
from orchestrator.axes.tosa.keys import (
    GIVE_INPUTS,
    KEYS,
    asks_for_whole_target,
    check_keys,
    executes,
    runs_twice,
)
from orchestrator.model import Ask, Cell, Evidence, Key, Outcome, Plan, RunAgain, Site, Witness
from orchestrator.support.text import listed


class TosaAxis:
    name: str = "tosa"
    keys: tuple[Key, ...] = KEYS
    scan_help = ScanHelp(
        files=".mlir, .mlirbc and .tosa models",
        answer="the smallest target that accepts a TOSA model",
        options={"toolchain": "the program that validates the models, as in matrix.toml"},
    )

    def parse(self, value: str) -> str:
        return str(targets.parse(value))

    def witness_names(self) -> Collection[str]:
        return [*map(targets.witness_name, targets.PROFILES), *targets.rules(), *operators.names()]

    def check(self, cell: Cell) -> None:
        check_keys(cell, self._target(cell))

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        options, target = cell.settings.options, self._target(cell)
        toolchain = toolchains.find(options.get("toolchain"), site, executes=executes(cell))

        def inspection(outcome: Outcome, ask: Ask) -> object:
            from orchestrator.axes.tosa.inspection import inspect

            return inspect(cell, target, toolchain, outcome, ask)

        def supply(before: Outcome, ask: Ask) -> Mapping[str, bytes]:
            from orchestrator.axes.tosa.inspection import seeded_inputs

            return seeded_inputs(cell, target, toolchain, before, ask)

        def second_run(outcome: Outcome, ask: Ask, run_again: RunAgain) -> object:
            from orchestrator.axes.tosa.second_run import follow_up

            return follow_up(cell, target, outcome, ask, run_again)

        if options.get(GIVE_INPUTS):
            plan = replace(plan, supplies=(*plan.supplies, supply))
        if runs_twice(cell):
            plan = replace(plan, follow_ups={**plan.follow_ups, self.name: second_run})
        return replace(
            plan,
            image=replace(plan.image, tools=(*plan.image.tools, *toolchain.tools)),
            env={**plan.env, "MATRIX_TOSA_OPTIONS": target.options},
            collect=(*plan.collect, options["models"], run_writes.vector_globs(cell, "*.npy")),
            remove=run_writes.to_remove(cell, plan.remove),
            inspections={**plan.inspections, self.name: inspection},
        )

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        from orchestrator.axes.tosa.judge import judge

        return judge(cell, self._target(cell), outcome)

    def learn(self, cell: Cell, evidence: Evidence, suite: Sequence[Cell]) -> LearnedWitnesses:
        """Propose what the models exercise, with a tenth of their number as the minimum."""
        target = self._target(cell)
        exercised = [name for name in target.features if evidence.counts.get(name)]
        unused = [name for name in target.features if name not in exercised]
        # A list of only the others would replace the default witness, and so turn the cell green.
        if not exercised or (unused and asks_for_whole_target(cell)):
            note = f"no model needs {listed(unused)}; add a model that does, or use a smaller target"
            return LearnedWitnesses(note=note)
        if not target.extensions:
            return LearnedWitnesses(note="its target has no extension, so it needs no witness", settled=True)
        witnesses = (
            Witness(targets.witness_name(name), max(1, evidence.counts[name] // 10)) for name in exercised
        )
        return LearnedWitnesses(witnesses=tuple(witnesses))

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]:
        return {"TOSA toolchains": toolchains.describe_available(site)}

    def start(self, files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
        from orchestrator.axes.tosa.starting import start

        return start(files)

    def can_scan(self, path: Path) -> bool:
        return path.suffix.lower() in (".mlir", ".mlirbc", ".tosa")

    def scan(self, files: Sequence[Path], context: ScanContext) -> Findings:
        from orchestrator.axes.tosa.scan import scan

        return scan(files, context)

    def _target(self, cell: Cell) -> targets.Target:
        return targets.parse(cell.axes[self.name])
