"""The work that cells share: snapshots of the inputs, tools, images and builds. Each is one task."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.inputs.project import Inputs
from orchestrator.model import Cell, Image, Plan, Tool
from orchestrator.running.pool import Pool, Task
from orchestrator.runtimes.base import Job, Runtime
from orchestrator.runtimes.builds import Builder, Sources
from orchestrator.runtimes.execute import Asker
from orchestrator.runtimes.workspace import Workspace
from orchestrator.support.cache import content_key
from orchestrator.support.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    inputs: Workspace
    image: Task[str]
    #: The plan once its probes have admitted it. It raises what the image or a probe raised.
    plan: Task[Plan]
    workspace: Task[Workspace]


class Preparation:
    def __init__(self, pool: Pool, runtime: Runtime, scratch: Path, progress: Progress) -> None:
        self._pool, self._runtime, self._scratch, self._progress = pool, runtime, scratch, progress
        self._tasks: dict[Hashable, Task[Any]] = {}
        self._sources: dict[Inputs, Sources] = {}

    def prepare(self, cell: Cell, plan: Plan, inputs: Inputs) -> Prepared:
        sources = self.snapshot(cell, inputs)
        image = self._image(plan.image)
        return Prepared(
            sources.workspace, image, self._admitted(plan, image), self._workspace(cell, plan, sources)
        )

    def snapshot(self, cell: Cell, inputs: Inputs) -> Sources:
        """Taken at once, and not as a task: the user may edit files while images build."""
        if inputs not in self._sources:
            path = self._scratch / f"inputs-{len(self._sources)}.tar"
            self._sources[inputs] = Sources(
                workspace=Workspace.of_inputs(inputs.root, inputs.files, path),
                identity=content_key(str(inputs.root), cell.settings.inputs),
                digest=content_key(inputs.digests),
            )
        return self._sources[inputs]

    def distrust(self, inputs: Inputs) -> None:
        """Its snapshot may not be what its digests say, so its build must equal no other."""
        self._sources[inputs] = replace(self._sources[inputs], digest=os.urandom(12).hex())

    def _task(self, key: Hashable, work: Callable[[], T], needs: Sequence[Task[Any]] = ()) -> Task[T]:
        if key not in self._tasks:
            # Before any cell, since cells wait on these.
            self._tasks[key] = self._pool.add(work, needs, weight=math.inf)
        return self._tasks[key]

    def _tool(self, tool: Tool, platform: str | None) -> Task[str]:
        return self._task((tool, platform), partial(self._runtime.build_tool, tool, platform, self._progress))

    def _image(self, image: Image) -> Task[str]:
        needs = [self._tool(tool, image.platform) for tool in image.tools]
        if needs:
            needs.insert(0, self._image(replace(image, tools=())))

        def build() -> str:
            for need in needs:
                need.result()
            return self._runtime.build_image(image, self._progress)

        return self._task(image, build, needs)

    def _admitted(self, plan: Plan, image: Task[str]) -> Task[Plan]:
        def answer(question: str) -> str:
            return Asker(self._runtime, Job(image=image.result(), env={}, network=False, gpu=plan.gpu))(
                question, {}
            )

        answers = [
            self._task((image, p.script, plan.gpu), partial(answer, p.script), [image]) for p in plan.probes
        ]

        def admit() -> Plan:
            image.result()
            admitted = plan
            for probe, answered in zip(plan.probes, answers, strict=True):
                admitted = probe.admit(admitted, answered.result())
            return admitted

        return self._pool.add(admit, [image, *answers], weight=math.inf)

    def _workspace(self, cell: Cell, plan: Plan, sources: Sources) -> Task[Workspace]:
        if not (step := plan.build):
            return self._task(sources, lambda: sources.workspace)
        # Without the tools, so that suites over different axes share a build.
        image = self._image(replace(plan.image, tools=()))
        per = ", ".join(cell.axes[axis] for axis in cell.settings.build_per)
        title = f"{cell.suite} for {per}" if per else cell.suite

        def build() -> Workspace:
            builder = Builder(self._runtime, step, image.result(), plan.passed_env, sources)
            return builder.workspace(Path(tempfile.mkdtemp(dir=self._scratch)), title, self._progress)

        key = content_key(step.command, step.env, step.timeout, plan.passed_env)
        return self._task((sources, image, key), build, [image])
