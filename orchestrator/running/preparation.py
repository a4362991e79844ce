"""Prepare what cells share: snapshots of the inputs, tools, images and builds. Each of them is one task."""

from __future__ import annotations

import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.axes import machines_of
from orchestrator.inputs.project import Inputs
from orchestrator.model import Cell, Image, Plan, Tool
from orchestrator.running.facts import image_stages
from orchestrator.running.pool import Pool, Task
from orchestrator.runtimes.base import Job, Runtime
from orchestrator.runtimes.builds import Builder, Sources
from orchestrator.runtimes.execute import Asker
from orchestrator.runtimes.workspace import BuiltWorkspace, Workspace
from orchestrator.support.cache import content_key
from orchestrator.support.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    inputs: Workspace
    image: Task[str]
    #: The images that `image` is built on, keyed by the name of the fact that records each id.
    image_stages: Mapping[str, Task[str]]
    #: The final plan, after its probes have checked the image. It raises what the image or a probe raised.
    plan: Task[Plan]
    workspace: Task[Workspace]

    @property
    def built(self) -> BuiltWorkspace | None:
        """Return the workspace, if the cell has a build and that has succeeded."""
        workspace = self.workspace.result() if self.workspace.succeeded else None
        return workspace if isinstance(workspace, BuiltWorkspace) else None


class Preparation:
    def __init__(
        self,
        pool: Pool,
        runtime: Runtime,
        scratch: Path,
        progress: Progress,
        *,
        clean: bool = False,
        incremental: bool = False,
    ) -> None:
        """`clean` and `incremental` mean what they do in `Options`."""
        self.runtime, self.scratch, self.progress = runtime, scratch, progress
        self._pool, self._clean, self._incremental = pool, clean, incremental
        self._tasks: dict[Hashable, Task[Any]] = {}
        self._sources: dict[Inputs, Sources] = {}
        #: The machines that each suite is built for in this run.
        self._machines: dict[str, set[str]] = defaultdict(set)

    def prepare(self, cell: Cell, plan: Plan, inputs: Inputs) -> Prepared:
        sources, image = self.snapshot(cell, inputs), self._image(plan.image)
        stages = {fact: self._image(stage) for fact, stage in image_stages(plan.image).items()}
        return Prepared(
            sources.workspace,
            image,
            stages,
            self._admitted(plan, image),
            self._workspace(cell, plan, sources),
        )

    def snapshot(self, cell: Cell, inputs: Inputs) -> Sources:
        """Copy the inputs at once, and not in a task, since the user may edit files while images build."""
        if inputs not in self._sources:
            path = self.scratch / f"inputs-{len(self._sources)}.tar"
            self._sources[inputs] = Sources(
                workspace=Workspace.of_inputs(inputs.root, inputs.files, path),
                identity=content_key(str(inputs.root), cell.settings.inputs),
                digest=content_key(inputs.digests),
            )
        return self._sources[inputs]

    def distrust(self, inputs: Inputs) -> None:
        """Keep the build of these inputs from being reused, since the snapshot may not match the digests."""
        self._sources[inputs] = replace(self._sources[inputs], digest=os.urandom(12).hex())

    def _task(self, key: Hashable, work: Callable[[], T], needs: Sequence[Task[Any]] = ()) -> Task[T]:
        if key not in self._tasks:
            # These come before any cell, since cells wait for them.
            self._tasks[key] = self._pool.add(work, needs, weight=math.inf)
        return self._tasks[key]

    def _tool(self, tool: Tool, platform: str | None) -> Task[str]:
        return self._task((tool, platform), partial(self.runtime.build_tool, tool, platform, self.progress))

    def _image(self, image: Image) -> Task[str]:
        earlier = [stage for stage in image_stages(image).values() if stage != image]
        needs = [*map(self._image, earlier), *(self._tool(tool, image.platform) for tool in image.tools)]

        def build() -> str:
            for need in needs:
                need.result()
            return self.runtime.build_image(image, self.progress)

        return self._task(image, build, needs)

    def _admitted(self, plan: Plan, image: Task[str]) -> Task[Plan]:
        def answer(question: str) -> str:
            return self._answer(question, image.result(), gpu=plan.gpu)

        answers = [
            self._task((image, p.script, plan.gpu), partial(answer, p.script), [image]) for p in plan.probes
        ]

        def admit() -> Plan:
            image.result()
            return _admit(plan, (answered.result() for answered in answers))

        return self._pool.add(admit, [image, *answers], weight=math.inf)

    def _answer(self, question: str, image: str, *, gpu: bool) -> str:
        return Asker(self.runtime, Job(image=image, env={}, network=False, gpu=gpu))(question, {})

    def _workspace(self, cell: Cell, plan: Plan, sources: Sources) -> Task[Workspace]:
        if not (step := plan.build):
            return self._task(sources, lambda: sources.workspace)
        image = self._image(replace(plan.image, tools=step.tools))
        self._machines[cell.suite].update(machines_of(cell.axes).values())

        def build() -> Workspace:
            builder = Builder(self.runtime, step, image.result(), plan.passed_env, sources, cell.suite)
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            return builder.workspace(
                folder,
                self._build_title(cell),
                self.progress,
                clean=self._clean,
                incremental=self._incremental,
            )

        key = content_key(step.command, step.env, step.timeout, step.keep, plan.passed_env)
        return self._task((sources, image, key), build, [image])

    def _build_title(self, cell: Cell) -> str:
        """Name a cell's build by its suite, and by whatever tells it apart from the suite's other builds."""
        machines = machines_of(cell.axes).values() if len(self._machines[cell.suite]) > 1 else ()
        per = ", ".join([*(cell.axes[axis] for axis in cell.settings.build_per), *machines])
        return f"{cell.suite} for {per}" if per else cell.suite


def _admit(plan: Plan, answers: Iterable[str]) -> Plan:
    for probe, answer in zip(plan.probes, answers, strict=True):
        plan = probe.admit(plan, answer)
    return plan
