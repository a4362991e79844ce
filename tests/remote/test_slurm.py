"""`run --on slurm`, against a real Slurm with one node of two cores."""

import os
import re
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.errors import UsageError
from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.model import Verdict
from orchestrator.remote.slurm.array import read_options
from orchestrator.remote.slurm.ledger import Ledger
from orchestrator.results.store import Store
from tests.remote.slurm_node import NoSlurm, install, private_slurm
from tests.support import wait_for

# A cell hangs while $FLAGS/hang-N exists, and fails while $FLAGS/fail-N does.
MATRIX = """
    [axes]
    n = [1, 2, 3, 4]
    [suite.s]
    over = "n"
    pass_env = "FLAGS"
    run = '''
    echo "begun $MATRIX_N"
    if [ -e "$FLAGS/hang-$MATRIX_N" ]; then echo $$ >"$FLAGS/pid-$MATRIX_N"; exec sleep 600; fi
    [ ! -e "$FLAGS/fail-$MATRIX_N" ]
    '''
"""


@pytest.fixture(scope="module")
def slurm():
    try:
        install()
    except NoSlurm as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))
    with private_slurm() as variables:
        yield variables


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "flags").mkdir()
    return tmp_path / "flags"


@pytest.fixture
def project(host_project, slurm, flags):
    host_project.env |= {**slurm, "FLAGS": str(flags)}
    host_project.matrix(MATRIX)
    yield host_project
    ask(host_project, "scancel", "--partition=main")


def ask(project, *command):
    return subprocess.run(command, env=project.env, check=True, capture_output=True, text=True).stdout


def hanging(flags, *numbers):
    """The processes of these cells, once they have begun."""
    paths = [flags / f"pid-{n}" for n in numbers]
    return [int(wait_for(lambda path=path: path.exists() and path.read_text())) for path in paths]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def verdicts(project):
    return [project.verdict(f"s-{n}")[0] for n in (1, 2, 3, 4)]


def test_an_array_takes_the_users_options_and_writes_the_same_reports(project, flags):
    (flags / "fail-3").touch()
    project.results = project.root / "100%a"
    options = ["--tasks", 2, "--sbatch=--comment='a b' -t 5", "--sbatch=-Jmine", "--results", project.results]
    output = project.run("--on", "slurm", *options, expect=1, env={"SQUEUE_NAMES": "x"})
    assert verdicts(project) == ["passed", "passed", "failed", "passed"]
    assert project.junit()["s(3)"]["verdict"] == "failed" and "| begun 3" in output
    assert "[4/4]" in output and not list(project.results.glob("slurm/*"))
    array = re.search(r"the array (\d+)", output)[1]
    listed = ask(project, "squeue", "-hr", "-tall", f"-j{array}", "-o%j/%k/%l/%T")
    assert listed.splitlines() == ["mine/a b/5:00/COMPLETED"] * 2


def test_resume_submits_a_passed_cell_whose_mutants_are_untried(project, engine):
    project.write(
        "k.c", "#include <immintrin.h>\nint mask(__m256i_u *a) { return _mm256_movemask_epi8(*a); }"
    )
    project.write("t.c", "int mask(char *); int main(void) { char a[32] = {-1}; return mask(a) != 1; }")
    matrix = "axes.tier = ['hsw']\n[suite.s]\nover = 'tier'\nwitness = []\nrun = './t'\n"
    matrix += "build = 'gcc -O1 -mavx2 k.c t.c -o t'\n"
    project.matrix(matrix)
    project.run()
    project.matrix(matrix + "must_catch = ['mask']")
    project.call("learn", "s", expect=0)
    assert "have not been tried" in project.call("gate", expect=1)
    assert "submitted" in project.run("--on", "slurm", "--resume")
    assert "submitted" not in project.run("--on", "slurm", "--resume")
    project.call("gate", expect=0)


def test_cells_of_a_killed_or_unstarted_task_are_errors_and_resume_submits_only_those(project, flags):
    project.run()
    for n in (2, 3):
        (flags / f"hang-{n}").touch()
    process = project.start("run", "--on", "slurm")
    array = re.search(r"the array (\d+)", process.stdout.readline())[1]
    hanging(flags, 2, 3)
    assert project.verdict("s-4") == ("error", "did not finish")
    ask(project, "scancel", f"{array}_4")
    ask(project, "scancel", array)
    output, _ = process.communicate()
    assert process.returncode == 3, output
    assert verdicts(project) == ["passed", "error", "error", "error"]
    assert all(f"{array}_{n} is CANCELLED" in project.junit()[f"s({n})"]["reason"] for n in (2, 3, 4))
    assert "begun 2" in project.log("s-2") and "begun" not in project.log("s-4")

    for n in (2, 3):
        (flags / f"hang-{n}").unlink()
    assert "cells: 3, tasks: 1" in project.run("--on", "slurm", "--resume", "--tasks", 1)
    assert "submitted" not in project.run("--on", "slurm", "--resume")
    project.call("gate", expect=0)


def test_ctrl_c_cancels_the_array(project, flags):
    for n in (1, 2):
        (flags / f"hang-{n}").touch()
    process = project.start(
        "run", "--on", "slurm", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    cells = hanging(flags, 1, 2)
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate()
    assert process.returncode == 130, output
    assert not ask(project, "squeue", "-h") and not any(map(is_alive, cells))
    assert {suite["verdict"] for suite in project.junit().values()} == {"error"}


def test_fail_fast_cancels_the_rest(project, flags):
    for name in ("fail-1", "hang-2"):
        (flags / name).touch()
    project.run("n=[12]", "--on", "slurm", "--fail-fast", expect=1)
    assert [project.verdict(slug)[0] for slug in ("s-1", "s-2")] == ["failed", "error"]


def test_a_refused_job_leaves_the_records_and_one_that_cannot_start_does_not(project):
    project.run("n=1")
    assert "Slurm refused the job" in project.run("--on", "slurm", "--sbatch=-p nowhere", expect=2)
    assert list(project.junit()) == ["s(1)"] and project.verdict("s-1")[0] == "passed"
    project.run("n=1", "--on", "slurm", "--sbatch=--output=/nowhere/log", expect=3)
    assert "is FAILED" in project.verdict("s-1")[1]


def test_a_task_runs_its_cells_in_containers(docker_project, slurm):
    docker_project.matrix('[suite.s]\nrun = "test $PWD = /project"')
    docker_project.run("--on", "slurm", env=slurm)
    assert docker_project.record("s")["facts"]["runtime"] == "docker"


def test_a_node_that_lacks_a_chip_does_not_replace_a_fresh_result(host_project, tmp_path):
    matrix = load_matrix(host_project.matrix('[suite.s]\nrun = "echo kept | tee a"\nartifacts = "a"'))
    host_project.run()
    store = Store(host_project.results)
    passed = store.read("s")
    ledger = Ledger(matrix.cells, Project(matrix.root, matrix.path, store.folder), store, tmp_path)
    ledger.withdraw()
    assert ledger.finished(matrix.cells[0]) is None
    store.write(replace(passed, verdict=Verdict.UNAVAILABLE))
    store.reset("s")
    assert ledger.accept(matrix.cells[0], store.read("s")).verdict is Verdict.UNAVAILABLE
    assert store.read("s") == passed
    assert host_project.log("s") == (host_project.results / "cells/s/files/a").read_text() == "kept\n"


def test_a_task_that_slurm_purged_between_two_polls_keeps_its_record(project, flags):
    (flags / "fail-1").touch()
    # Slurm purges a job minutes after its end. This squeue waits for the end, and answers as it would then.
    squeue = f"""
        #!/bin/sh
        until [ -z "$({shutil.which("squeue")} -h)" ]; do sleep 0.2; done
        echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1
    """
    folder = project.write("../bin/squeue", squeue, mode=0o755).parent
    project.run("n=1", "--on", "slurm", expect=1, env={"PATH": f"{folder}:{project.env['PATH']}"})
    assert project.verdict("s-1") == ("failed", "run exited with status 1")


def test_wrong_calls_are_refused(host_project):
    host_project.matrix('[suite.s]\nrun = "true"')
    assert "sbatch is not on PATH" in host_project.run("--on", "slurm", expect=2, env={"PATH": "/nowhere"})
    assert "add --on slurm" in host_project.run("--sbatch=-t1", expect=2)
    for options in ("--array=1-2", "-a3", "-p x --wait", "'open"):
        with pytest.raises(UsageError, match="--sbatch"):
            read_options([options])
    assert read_options(["--wait-all-nodes=1 -A x"]) == ["--wait-all-nodes=1", "-A", "x"]
