"""Carry failures from one attempt of a workflow run to the next, since "Re-run all jobs" drops the artifacts.

The gate job keeps a folder in GitHub's cache. It holds the records that would cast doubt on a later pass, and
a mark for each job and whole attempt that they account for. A cache or an upload can be lost, and an attempt
may end before its gate, so GitHub is asked about the jobs that have no mark.
"""

from __future__ import annotations

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

import requests

from orchestrator.errors import BrokenError
from orchestrator.gate.standing import casts_doubt, find_stores
from orchestrator.model import Record
from orchestrator.results.store import RECORD, Store

NEW_RUN = "start a new run of the workflow, for example with a new commit; a re-run keeps earlier failures"
#: These are the workflow's names for the step that runs cells, for a job's results, and for the job.
CELLS_STEP = "Run the cells"
_JOB_FOLDER = re.compile(r"-(?P<job>[0-9]+)-attempt-(?P<attempt>[0-9]+)$")
_JOB_NAME = re.compile(r"(?:^| / )([0-9]+)\. ")
_SECONDS_TO_ANSWER = 60


class EarlierAttempts:
    def __init__(self, kept: Path, downloaded: Path) -> None:
        self._kept, self._stores = kept, find_stores([downloaded])
        self._attempt = int(os.environ.get("GITHUB_RUN_ATTEMPT", "1"))

    def keep(self, planned: Set[str]) -> None:
        """Add the downloaded results to the kept folder. `planned` has the slugs of all the cells."""
        self._kept.mkdir(parents=True, exist_ok=True)
        slugs: dict[int, set[str]] = defaultdict(set)
        for store in self._stores:
            self._keep_doubts(store)
            if found := _JOB_FOLDER.search(store.folder.name):
                self._mark(int(found["attempt"]), found["job"]).touch()
                slugs[int(found["attempt"])].update(store.slugs())
        # A re-run of some jobs leaves the artifacts of the others in place.
        lacking = set(planned)
        for attempt in range(1, self._attempt + 1):
            lacking -= slugs[attempt]
            if not lacking:
                self._mark(attempt).touch()

    def dropped_results(self) -> list[Path]:
        """Return the kept folders of the jobs whose artifacts are gone."""
        present = {store.folder.name for store in self._stores}
        return [store.folder for store in find_stores([self._kept]) if store.folder.name not in present]

    def refuse_lost_failures(self) -> None:
        for attempt in range(1, self._attempt):
            if not self._mark(attempt).exists() and (doubt := self._doubt_about(attempt)):
                cause = f"GitHub lacks results of attempt {attempt} of this run, and {doubt}"
                raise BrokenError(cause, NEW_RUN)

    def _keep_doubts(self, store: Store) -> None:
        for found in store.records():
            # A damaged record may have been a failure.
            if not isinstance(found, Record) or casts_doubt(found):
                folder = Store(self._kept / store.folder.name).cell_folder(found.slug)
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(store.cell_folder(found.slug) / RECORD, folder / RECORD)

    def _mark(self, attempt: int, job: str = "all") -> Path:
        return self._kept / f"attempt-{attempt}-{job}.seen"

    def _doubt_about(self, attempt: int) -> str:
        """Return why a cell may have failed unseen. An attempt that only waited for approval has no jobs."""
        try:
            for job in _jobs_of(attempt):
                number = _JOB_NAME.search(job["name"])
                if number and self._mark(attempt, number[1]).exists():
                    continue
                for step in job.get("steps") or ():
                    if step["name"] == CELLS_STEP and step["conclusion"] == "failure":
                        return f"its job {job['name']!r} did not pass"
        except requests.RequestException as error:
            return f"did not say whether a cell failed in it: {error}"
        return ""


def _jobs_of(attempt: int) -> Iterator[dict[str, Any]]:
    run = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    url: str | None = f"{run}/attempts/{attempt}/jobs?per_page=100"
    token = os.environ.get("GITHUB_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    while url:
        answer = requests.get(url, headers=headers, timeout=_SECONDS_TO_ANSWER)
        answer.raise_for_status()
        yield from answer.json()["jobs"]
        url = answer.links.get("next", {}).get("url")
