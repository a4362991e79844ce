"""A cell leaves nothing behind, and a run loses nothing that it should keep."""

from pathlib import Path

import pytest

from orchestrator.matrix import load_matrix
from orchestrator.model import Evidence, Verdict
from orchestrator.running import Options, planning, repeats, run_cells
from orchestrator.support.progress import Progress


@pytest.mark.slow
def test_a_deep_tree_breaks_neither_this_run_nor_the_next(host_project, tmp_path):
    host_project.env["TMPDIR"] = str(tmp_path)
    deep = "mkdir -p $(printf d/%.0s $(seq 2500))"
    host_project.matrix(f"[suite.s]\nrun = '{deep}'\nartifacts = '**/*.png'")
    host_project.run()
    assert not list(tmp_path.glob("proofmatrix-*"))
    host_project.run("--resume")


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="finding a daemon needs Linux")
def test_a_daemon_ends_with_its_cell_even_if_it_clears_its_variables(host_project, tmp_path):
    host_project.write(
        "t.sh",
        f"""
        cd {tmp_path}
        if [ -s pid ]; then sleep 0.2; ! grep -qs sleep /proc/$(cat pid)/cmdline; exit; fi
        env -i setsid sh -c 'echo $$ > {tmp_path}/pid; exec sleep 60' >/dev/null 2>&1 &
        until [ -s {tmp_path}/pid ]; do sleep 0.05; done
        """,
    )
    host_project.matrix("axes.n = [1, 2]\n[suite.s]\nover = 'n'\nrun = 'sh t.sh'")
    host_project.run("-j1")


def test_an_axis_may_be_named_sandbox(host_project):
    host_project.matrix("axes.sandbox = ['on']\n[suite.s]\nover = 'sandbox'\nrun = 'echo $MATRIX_SANDBOX'")
    host_project.run()
    assert host_project.log("s-on") == "on\n"


class ToyAxis:
    name = "toy"

    def __init__(self, *, verdict=Verdict.PASSED):
        self.verdict = verdict

    def plan(self, cell, plan, site):
        return plan

    def judge(self, cell, plan, outcome):
        return Evidence(axis="toy", verdict=self.verdict)


@pytest.fixture
def run_with(host_project, monkeypatch):
    def run(axis):
        for module in (repeats, planning):
            monkeypatch.setattr(module, "axes_of", lambda cell: [axis])
        matrix = load_matrix(host_project.matrix("[suite.s]\nrun = 'echo $$ | tee a'\nartifacts = 'a'"))
        options = Options(results=host_project.results, runtime="host")
        return run_cells(matrix, matrix.cells, options, Progress(), lambda project: None).records[0]

    return run


def stored(project):
    return {path: path.read_bytes() for path in project.results.rglob("*") if path.is_file()}


def test_a_cell_that_turns_out_unavailable_leaves_a_fresh_pass_with_all_its_files(host_project, run_with):
    run_with(ToyAxis())
    before = stored(host_project)
    assert run_with(ToyAxis(verdict=Verdict.UNAVAILABLE)).verdict is Verdict.UNAVAILABLE
    assert stored(host_project) == before
