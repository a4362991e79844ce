"""Implement the `Axis` protocol for subgroup sizes."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.axes.abilities import AskMachine, LearnedWitnesses
from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.wave import checks, devices, judge, learning, planning, sizes, witnesses
from orchestrator.axes.wave.devices import Device
from orchestrator.axes.wave.planning import DRIVER, LAYER, SOFTWARE_SIZES
from orchestrator.errors import SettingError, UsageError
from orchestrator.model import Cell, Check, Evidence, Image, Key, Outcome, Plan, Settings, Site
from orchestrator.support import globs, values

_GPU_NODES = ("dri/renderD*", "nvidiactl")
_WITH_GPU_DRIVERS = Image(base=Settings.image, apt=("libegl1", "mesa-vulkan-drivers"), tools=(LAYER,))


@values.takes(values.globs.schema)
def _shader_files(value: object) -> tuple[str, ...]:
    found = values.globs(value)
    if found and all(map(globs.excludes, found)):
        hint = 'start the list with a glob that matches shaders, such as "**/*.spv"'
        raise UsageError("these globs only exclude files, so they ask for no shader", hint)
    return found


class WaveAxis:
    name: str = sizes.AXIS
    checks: tuple[Check, ...] = checks.CHECKS
    judged_keys: tuple[str, ...] = ("shaders",)
    keys: tuple[Key, ...] = (
        Key(
            name="device",
            parse=values.text,
            doc='The Vulkan device: "software" (the default), "gpu", or part of a device\'s name.',
        ),
        Key(
            name="shaders",
            parse=_shader_files,
            doc="Globs of SPIR-V files. Each file must be dispatched, or the cell is unproven.",
        ),
    )

    def parse(self, value: str) -> str:
        return sizes.parse(value)

    def witness_names(self) -> Collection[str]:
        return (*witnesses.KINDS, *witnesses.SIZES)

    def check(self, cell: Cell) -> None:
        if "tier" in cell.axes:
            cause = "tier cannot be crossed with wave, since the Vulkan driver's code would count as yours"
            raise SettingError("over", cause, "make two suites, one over tier and one over wave")
        if not cell.settings.run:
            raise SettingError(
                "run", f"{cell.id} has no command to run", 'add one, such as run = "./my_test"'
            )
        witnesses.check(cell)

    def plan(self, cell: Cell, plan: Plan, site: Site) -> Plan:
        return planning.plan_sizes(cell, plan, site)

    def judge(self, cell: Cell, plan: Plan, outcome: Outcome) -> Evidence:
        device = plan.chosen(Device)
        devices.keep(device, outcome.evidence)
        return judge.judge(cell, device, outcome)

    def judge_again(
        self, cell: Cell, plan: Plan, outcome: Outcome, earlier: Evidence, keys: Mapping[str, Any]
    ) -> Evidence | None:
        device = devices.kept_in(outcome.evidence)
        # The run may not have listed the files that `shaders` now names.
        if device is None or planning.lists_every_file(cell) or planning.lacks_matrices(cell, device):
            return None
        return judge.judge(cell, device, outcome)

    def learn(self, cell: Cell, evidence: Evidence, suite: Sequence[Cell]) -> LearnedWitnesses:
        return learning.learn(cell, evidence)

    def start(self, files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
        from orchestrator.axes.wave.starting import start

        return start(files, test_suites)

    def survey(self, site: Site, ask: AskMachine) -> Mapping[str, str]:
        software = f"{', '.join(map(str, SOFTWARE_SIZES))} on the software driver"
        if not site.in_container and not os.access(DRIVER.folder, os.X_OK):
            software = "none, since the software driver needs --runtime docker"
        gpus = "none"
        if any(any(Path("/dev").glob(node)) for node in _GPU_NODES):
            gpus = devices.describe_gpus(ask(_WITH_GPU_DRIVERS, f"{LAYER.folder}/probe 32"))
        return {"wave sizes": software, "GPUs": gpus}
