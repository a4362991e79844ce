"""Find the cells that `--resume` still has to run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.gate.standing import FLAKY, is_fresh, lacks_clean_build
from orchestrator.inputs.project import Project
from orchestrator.model import Cell, Image, Record, Verdict
from orchestrator.results.failures import failures_against
from orchestrator.results.store import Store
from orchestrator.running.again import judge_again
from orchestrator.running.facts import BASE_IMAGE_ID, image_stages, passed_env_facts
from orchestrator.running.planning import Options, plan_cell
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Runtime


def pending(
    cells: Sequence[Cell],
    project: Project,
    options: Options,
    *,
    runs_here: bool = True,
    blocks_flaky: bool | None = None,
    judged: dict[Cell, Record] | None = None,
) -> list[Cell]:
    """Return the cells to run. With `resume`, those whose pass is still valid are left out.

    With `judged`, so are those whose last run can answer their edited keys. It takes their new records.
    """
    if not options.resume:
        return list(cells)
    store, images = Store(options.results), _Images(options.runtime, project, runs_here=runs_here)

    def ran_as_it_would_now(record: Record, cell: Cell) -> bool:
        if not options.incremental and lacks_clean_build(record, cell):
            return False
        return _has_same_variables(record, cell) and not images.have_changed(record, cell)

    def is_done(cell: Cell) -> bool:
        if (record := store.read(cell.slug)) is None:
            return False
        if is_fresh(record, cell, project, [store]):
            is_a_pass = record.verdict is Verdict.PASSED and not _blocks_as_flaky(record, blocks_flaky)
            return is_a_pass and ran_as_it_would_now(record, cell)
        # A failure may have come by chance, so it is always run again.
        if judged is None or options.args or record.verdict is Verdict.FAILED:
            return False
        if ran_as_it_would_now(record, cell) and (new := judge_again(cell, project, store)):
            judged[cell] = new
        return cell in judged

    return [cell for cell in cells if not is_done(cell)]


def _blocks_as_flaky(record: Record, blocks_flaky: bool | None) -> bool:
    if blocks_flaky is False:
        return False
    return bool(failures_against(record, record)) or (bool(blocks_flaky) and FLAKY in record.facts)


def _has_same_variables(record: Record, cell: Cell) -> bool:
    """Return whether the passed variables are unchanged.

    A seal from another machine cannot be compared, and so counts as a change.
    """
    now = passed_env_facts({name: os.environ[name] for name in cell.settings.pass_env if name in os.environ})
    return now.items() <= record.facts.items() if now else "passed_env" not in record.facts


class _Images:
    """Compares the images that records name with those that the container engine has now."""

    def __init__(self, runtime: str, project: Project, *, runs_here: bool) -> None:
        self._runtime_name, self._project, self._runs_here = runtime, project, runs_here
        self._ids: dict[Image, str | None] = {}

    @cached_property
    def _runtime(self) -> Runtime:
        return open_runtime(self._runtime_name)

    def have_changed(self, record: Record, cell: Cell) -> bool:
        """Return whether the cell's image has changed since the record was made.

        An image that is not on this machine counts as unchanged, since we would have to pull it to know.
        """
        if "image_id" not in record.facts or not self._runtime.in_container:
            return False
        try:
            image = plan_cell(cell, self._runtime, (), self._project).image
        except UnavailableError:
            return False
        for fact, stage in image_stages(image).items():
            # Each machine installs the packages for itself, so only the base is the same on another.
            if fact.startswith(BASE_IMAGE_ID) or self._runs_here:
                then = record.facts.get(fact, record.facts["image_id"] if stage == image else None)
                if then and self._find(stage) not in (None, then):
                    return True
        return False

    def _find(self, image: Image) -> str | None:
        if image not in self._ids:
            try:
                self._ids[image] = self._runtime.find_image(image)
            except (BrokenError, UnavailableError):
                self._ids[image] = None
        return self._ids[image]
