"""The `Axis` protocol, for TOSA targets."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.axes.abilities import AskMachine, Findings, ScanContext, ScanHelp
from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tosa import targets, toolchains
from orchestrator.errors import SettingError
from orchestrator.model import Ask, Cell, Evidence, Key, Outcome, Plan, Site
from orchestrator.support import values


class TosaAxis:
    name: str = "tosa"
    keys: tuple[Key, ...] = (
        Key(name="toolchain", parse=toolchains.parse, doc="A release of tosa-tools, mlir-22, or a path."),
        Key(name="models", parse=values.globs, doc="Globs of the models to validate."),
        Key(name="rejects", parse=values.globs, doc="Globs of those models that the target must refuse."),
    )
    scan_help = ScanHelp(
        files=".mlir, .mlirbc and .tosa models",
        answer="the least target that accepts a TOSA model",
        options={"toolchain": "the validator of models, as in matrix.toml"},
    )

    def parse(self, value: str) -> str:
        return str(targets.parse(value))

    def witness_names(self) -> Collection[str]:
        return targets.rules().keys()

    def check(self, cell: Cell) -> None:
        if all(glob.startswith("!") for glob in cell.settings.options.get("models", ())):
            raise SettingError(
                "models", f"{cell.id} has no models to validate", 'add models = "models/*.mlir"'
            )
        target = self._target(cell)
        for witness in cell.settings.witness.get(self.name, ()):
            if witness.is_positive and witness.name not in target.extensions:
                hint = f'ask for it only where it is: when."tosa=*{witness.name}*".witness'
                raise SettingError("witness", f"{target} has no {witness.name}", hint, item=witness.name)

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        toolchain = toolchains.find(cell.settings.options.get("toolchain"), site)
        return replace(
            plan,
            image=replace(plan.image, tools=(*plan.image.tools, *toolchain.tools)),
            env={**plan.env, "MATRIX_TOSA_OPTIONS": self._target(cell).options},
            collect=(*plan.collect, cell.settings.options["models"]),
            inspections={
                **plan.inspections,
                self.name: partial(_inspect, cell, self._target(cell), toolchain),
            },
        )

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        from orchestrator.axes.tosa.judge import judge

        return judge(cell, self._target(cell), outcome)

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]:
        return {"TOSA toolchains": toolchains.at_hand(site)}

    def start(self, files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
        from orchestrator.axes.tosa.starting import start

        return start(files)

    def can_scan(self, path: Path) -> bool:
        return path.suffix.lower() in (".mlir", ".mlirbc", ".tosa")

    def scan(self, files: Sequence[Path], context: ScanContext) -> Findings:
        from orchestrator.axes.tosa.least import scan

        return scan(files, context)

    def _target(self, cell: Cell) -> targets.Target:
        return targets.parse(cell.axes[self.name])


def _inspect(
    cell: Cell, target: targets.Target, toolchain: toolchains.Toolchain, outcome: Outcome, ask: Ask
) -> object:
    # Imported here, since loading a matrix needs none of it.
    from orchestrator.axes.tosa.inspection import inspect

    return inspect(cell, target, toolchain, outcome, ask)
