from dataclasses import replace

from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.model import Verdict
from orchestrator.remote.slurm.ledger import Ledger
from orchestrator.results.store import Store


def test_a_lost_task_keeps_earlier_failures_and_adds_none(host_project, tmp_path):
    matrix = load_matrix(host_project.matrix("[suite.s]\nrun = 'exit 7'"))
    host_project.run(expect=1)
    store, (cell,) = Store(host_project.results), matrix.cells
    ledger = Ledger([cell], Project(matrix.root, matrix.path, store.folder), store, store.folder / "slurm")
    ledger.withdraw()
    store.write(replace(store.read("s"), verdict=Verdict.FAILED, reason="killed by SIGTERM", finished=True))
    (tmp_path / "task.log").touch()
    lost = ledger.lose(cell, "the task was cancelled", tmp_path / "task.log")
    assert [failure.reason for failure in lost.failures] == ["run exited with status 7"]
