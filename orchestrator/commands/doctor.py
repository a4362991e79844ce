"""Report what this machine can provide, and which planned cells it cannot run."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from orchestrator.axes import BUILT_IN
from orchestrator.axes.abilities import Surveys
from orchestrator.errors import BrokenError, ExitCode, ProofmatrixError, UnavailableError
from orchestrator.inputs.project import Project
from orchestrator.model import Cell, Image
from orchestrator.running.planning import plan_cell, unbuilt_dockerfiles
from orchestrator.runtimes.base import Job, Runtime
from orchestrator.runtimes.execute import Asker
from orchestrator.support.cache import cache_root
from orchestrator.support.progress import Progress
from orchestrator.support.text import listed

_READY, _UNBUILT = "ready", "ready, as far as can be told before their images are built"
_CELLS_NAMED = 5


class Doctor:
    def __init__(self, runtime: Runtime, progress: Progress, *, may_build: bool) -> None:
        self._runtime, self._progress, self._may_build = runtime, progress, may_build
        self._fault: BrokenError | None = None
        self._image = cache(self._image_id)
        self._answer = cache(self._ask)
        self.exit_code = ExitCode.OK

    def machine(self) -> Iterator[tuple[str, str]]:
        try:
            yield from self._runtime.check().items()
        except BrokenError as error:
            self._fault, self.exit_code = error, ExitCode.BROKEN
            yield "engine", str(error)
        folder = next(place for place in (cache_root(), *cache_root().parents) if place.exists())
        yield "cache", f"{shutil.disk_usage(folder).free / 1e9:.1f} GB free for {cache_root()}"
        for axis in BUILT_IN.values():
            if isinstance(axis, Surveys):
                try:
                    yield from axis.survey(self._runtime, self._ask_with_gpus).items()
                except ProofmatrixError as error:
                    yield axis.name, str(error)

    def cells(self, cells: Sequence[Cell], project: Project) -> Iterator[str]:
        """Yield lines that count the cells that are ready, and group the others by what stops them."""
        groups: dict[str, list[str]] = defaultdict(list)
        for cell in cells:
            groups[self._readiness(cell, project)].append(cell.id)
        for readiness, ids in sorted(groups.items(), key=lambda group: not group[0].startswith(_READY)):
            yield f"{len(ids)} of {len(cells)} cells: {readiness}"
            if not readiness.startswith(_READY):
                yield f"  {listed(ids, most=_CELLS_NAMED)}"
        yield from unbuilt_dockerfiles(cells, self._runtime)
        if _UNBUILT in groups:
            yield "`proofmatrix doctor --build` builds the images, and checks them too"

    def _readiness(self, cell: Cell, project: Project) -> str:
        try:
            plan = plan_cell(cell, self._runtime, (), project)
            if self._fault:
                return "error: they need the container engine"
            if (image := self._image(plan.image)) is None:
                return _UNBUILT
            for probe in plan.probes:
                plan = probe.admit(plan, self._answer(image, probe.script, plan.gpu))
        except UnavailableError as error:
            return f"unavailable: {error}"
        except ProofmatrixError as error:
            self.exit_code = ExitCode.BROKEN
            return f"error: {error}"
        return _READY

    def _image_id(self, image: Image) -> str | None:
        if self._fault or not (self._may_build or self._runtime.find_image(image) is not None):
            return None
        return self._runtime.build_image(image, self._progress)

    def _ask(self, image: str, script: str, gpu: bool) -> str:
        return Asker(self._runtime, Job(image=image, env={}, network=False, gpu=gpu))(script, {})

    def _ask_with_gpus(self, image: Image, script: str) -> str | None:
        built = self._image(image)
        return None if built is None else self._answer(built, script, True)
