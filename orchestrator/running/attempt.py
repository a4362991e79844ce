"""Make one attempt at a cell: carry out its plan, judge the outcome, and keep the files that are results."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Outcome, Plan, Verdict
from orchestrator.results.store import RECORD, refuse_full_results
from orchestrator.running import again
from orchestrator.running.preparation import Preparation, Prepared
from orchestrator.running.repeats import judge_all_runs
from orchestrator.running.verdict import Judgement, describe_ending
from orchestrator.runtimes.base import OutOfMemory
from orchestrator.runtimes.build_path import BuildPathDisturbed
from orchestrator.runtimes.builds import BuildFailed
from orchestrator.runtimes.execute import execute
from orchestrator.runtimes.log import BUILD_LOG, LOG
from orchestrator.runtimes.masked_files import folder_for_output
from orchestrator.runtimes.secrets import Secrets
from orchestrator.runtimes.workspace import BuiltWorkspace
from orchestrator.support import globs
from orchestrator.support.files import copy_file, remove_tree
from orchestrator.support.progress import Listener

_ATTEMPT = "attempt-"
_DISCARDED = "discarded"


class Attempt:
    def __init__(
        self, cell: Cell, plan: Plan, prepared: Prepared, preparation: Preparation, folder: Path
    ) -> None:
        """`folder` is the cell's own folder in the results."""
        self._cell, self._prepared, self._preparation = cell, prepared, preparation
        self._plan, self._folder, self._log = plan, folder, folder / LOG
        self.secrets = Secrets(plan.passed_env)
        #: The image in which the cell runs. It is empty on the host, and where no image could be built.
        self.image_id = "" if prepared.image.error else prepared.image.result()

    def make(self) -> Judgement:
        try:
            return self._run_undisturbed()
        except OutOfMemory:
            # The limit applies only to `run`, and only in a container.
            is_limited = self._prepared.workspace.succeeded and self._preparation.runtime.in_container
            return _out_of_memory(self._plan.memory if is_limited else None)
        except BuildFailed as failure:
            copy_file(failure.log, self._log)
            copy_file(failure.log, self._folder / BUILD_LOG)
            return Judgement(Verdict.FAILED, f"build {describe_ending(failure.status, self._plan.timeout)}")
        except UnavailableError as error:
            return Judgement(Verdict.UNAVAILABLE, str(error))
        except BrokenError as error:
            with self._log.open("ab") as log:
                log.write(self.secrets.masked(error.output))
            return Judgement(Verdict.ERROR, str(error))
        except OSError as error:
            refuse_full_results(error, self._folder)
            return Judgement(Verdict.ERROR, f"the cell could not be run on this machine: {error}")

    def set_aside(self, number: int) -> None:
        """Move this attempt's files away, so that the next one has only its own."""
        self._move_files_to(f"{_ATTEMPT}{number}")

    def _run_undisturbed(self) -> Judgement:
        """Run the cell again if it may have seen another cell's files. That is no fault of its tests."""
        while True:
            try:
                return self._run_and_judge()
            except BuildPathDisturbed:
                self._preparation.progress.note(
                    f"{self._cell.id} runs again by itself, because a test wrote into the build folder "
                    "that host cells share"
                )
                self._discard_files()

    def _run_and_judge(self) -> Judgement:
        plan = self._prepared.plan.result()
        self._prepared.workspace.result()
        with self._preparation.progress.doing(f"running {self._cell.id}", is_cell=True) as listener:
            run = partial(self._outcome, listener=listener)
            keep = partial(again.keep, self._cell, plan, folder=self._folder)
            return judge_all_runs(self._cell, plan, run, keep, self._discard_files)

    @contextmanager
    def _outcome(self, plan: Plan, listener: Listener) -> Iterator[Outcome]:
        workspace = self._prepared.workspace.result()
        if isinstance(workspace, BuiltWorkspace):
            copy_file(workspace.log, self._folder / workspace.log.name)
        runtime = self._preparation.runtime
        with folder_for_output(self._folder, self.secrets, runtime.owner, plan.mask_line) as folder:
            outcome = execute(runtime, plan, self.image_id, workspace, folder, self._log, listener)
            try:
                yield outcome
            finally:
                self._keep_only_results(outcome)

    def _keep_only_results(self, outcome: Outcome) -> None:
        """Delete the files that were fetched only for an axis to judge, such as models and libraries."""
        settings = self._cell.settings
        matchers = [globs.matcher(kept) for kept in (settings.junit, settings.artifacts, settings.same)]
        for path in outcome.paths():
            if not any(is_kept(path) for is_kept in matchers):
                (outcome.files / path).unlink()

    def _discard_files(self) -> None:
        self._move_files_to(_DISCARDED)
        remove_tree(self._folder / _DISCARDED)

    def _move_files_to(self, name: str) -> None:
        paths = [p for p in self._folder.iterdir() if p.name != RECORD and not p.name.startswith(_ATTEMPT)]
        (self._folder / name).mkdir()
        for path in paths:
            path.rename(self._folder / name / path.name)


def _out_of_memory(limit: int | None) -> Judgement:
    if limit:
        reason = f"run ran out of memory, and the OOM killer ended a process: `memory` allows {limit} MiB"
        return Judgement(Verdict.FAILED, reason)
    hint = "run fewer cells at once with -j, or give the machine more memory"
    return Judgement(
        Verdict.ERROR, f"this machine ran out of memory, and its OOM killer ended a process\nhint: {hint}"
    )
