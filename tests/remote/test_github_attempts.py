"""Re-runs of the generated workflow, in which a cell passes only the second time."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.remote.actions_runner import Runner, commands_in, commit_all, git
from tests.remote.test_github_runs import INSTALL

pytestmark = pytest.mark.slow

JOBS = "/repos/owner/project/actions/runs/7/attempts/1/jobs?per_page=100"


@pytest.fixture
def api():
    """GitHub's list of an attempt's jobs. `pages` holds the jobs by path, and any other path is refused."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.path in server.pages and self.headers["Authorization"] == "Bearer of-the-job"
            self.send_response(200 if is_known else 403)
            if (following := f"{self.path}&page=2") in server.pages:
                self.send_header("Link", f'<{server.url}{following}>; rel="next"')
            self.end_headers()
            self.wfile.write(json.dumps({"jobs": server.pages.get(self.path)}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.pages = f"http://127.0.0.1:{server.server_port}", {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(host_project, tmp_path, api):
    """Return a runner whose only cell passes once the file `mended`, outside the project, exists."""

    def start(gate=""):
        host_project.matrix(f"[suite.s]\nrun = 'test -e {tmp_path}/mended'\n[github]\n{INSTALL}\n{gate}")
        git(host_project.root, "init", "-q")
        host_project.call("github", "workflow", expect=0)
        commit_all(host_project.root)
        env = host_project.env | {"GITHUB_API_URL": api.url, "no_proxy": "127.0.0.1"}
        return Runner(host_project.root, tmp_path / "runner", env)

    return start


def attempt(runner):
    runner.cells()
    return runner.job("gate")


def job(conclusion):
    return {"name": "1. s", "steps": [{"name": "Run the cells", "conclusion": conclusion}]}


@pytest.mark.parametrize("all_jobs", [True, False])
def test_a_failure_outlasts_every_rerun_but_not_a_new_run(start, tmp_path, all_jobs):
    runner = start()
    assert not attempt(runner).passed
    (tmp_path / "mended").touch()
    for _ in range(2):
        runner.run_again(all_jobs=all_jobs)
        gate = attempt(runner)
        (annotation,) = commands_in(gate.console)
        assert not gate.passed and annotation.startswith("::error title=s%3A flaky::"), gate.console
        assert "start a new run" in annotation and "start a new run" in gate.summary
    runner.run_again(all_jobs=True)
    runner.github |= {"run_id": 70, "run_attempt": 1}
    assert attempt(runner).passed


def test_a_rerun_of_cells_that_passed_passes_and_keeps_no_record(start, tmp_path):
    runner = start()
    (tmp_path / "mended").touch()
    assert attempt(runner).passed
    runner.run_again(all_jobs=True)
    assert attempt(runner).passed
    assert not list(runner.caches.rglob("result.json"))


def test_github_is_asked_about_an_attempt_that_left_nothing(start, tmp_path, api):
    runner = start()
    (tmp_path / "mended").touch()
    runner.run_again(all_jobs=True)
    runner.cells()
    gate = runner.job("gate")
    assert not gate.passed and "did not say whether a cell failed" in gate.console
    api.pages = {JOBS: [job("success")], f"{JOBS}&page=2": [job("failure")]}
    gate = runner.job("gate")
    assert not gate.passed and "attempt 1" in gate.console and "'1. s' did not pass" in gate.console
    # A fork's first attempt only waits for approval, and has no jobs.
    for jobs in ([], [job("success"), job("skipped")]):
        api.pages = {JOBS: jobs}
        assert runner.job("gate").passed


def test_a_job_whose_upload_was_lost_is_asked_about_and_no_other(start, tmp_path, api):
    runner = start("[suite.t]\nrun = 'true'\nbuild = 'true'")
    assert [each.passed for each in runner.cells()] == [False, True]
    shutil.rmtree(next(runner.artifacts.glob("job-*-1-attempt-1")))
    assert not runner.job("gate").passed
    (tmp_path / "mended").touch()
    runner.run_again(all_jobs=False)
    api.pages = {JOBS: [job("failure")]}
    assert "'1. s' did not pass" in attempt(runner).console
    api.pages = {JOBS: [job(None), job("failure") | {"name": "caller / 2. t"}]}
    assert runner.job("gate").passed


def test_a_project_that_allows_flaky_cells_passes_with_or_without_the_cache(start, tmp_path):
    runner = start('[gate]\nflaky = "allow"')
    assert not attempt(runner).passed
    (tmp_path / "mended").touch()
    runner.run_again(all_jobs=True)
    gate = attempt(runner)
    assert gate.passed and "flaky" in gate.summary
    for cache in list(runner.caches.iterdir()):
        shutil.rmtree(cache)
    assert runner.job("gate").passed
