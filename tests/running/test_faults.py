import os
import signal
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

from orchestrator.matrix import load_matrix
from orchestrator.reports import release
from orchestrator.running import Options, run_cells
from orchestrator.runtimes import host, leases
from orchestrator.runtimes.base import OutOfMemory
from orchestrator.support.progress import Progress
from tests.support import wait_for

# One stays in the group, one leaves it, and one also forgets its variables.
TREE = "sleep {0} & setsid sleep {0} & env -i setsid sleep {0} & sleep {0}"


@pytest.fixture
def nap():
    """A time that no other process sleeps for."""
    return f"600.{uuid.uuid4().int % 10**9}"


def sleepers(nap):
    def sleeps(path):
        try:
            return path.read_bytes() == f"sleep\0{nap}\0".encode()
        except OSError:
            return False

    return sum(map(sleeps, Path("/proc").glob("[0-9]*/cmdline")))


def test_a_timeout_ends_the_whole_tree(any_project, nap):
    any_project.matrix(f"[suite.s]\nrun = '{TREE.format(nap)}'\ntimeout = '4s'")
    process = any_project.start("run")
    wait_for(lambda: sleepers(nap) == 4)
    process.communicate()
    assert (process.returncode, sleepers(nap)) == (1, 0)


def test_a_daemon_does_not_outlive_its_run(any_project, nap):
    any_project.matrix(f"[suite.s]\nrun = 'setsid sleep {nap} >&- 2>&- & sleep 0.3'")
    any_project.run()
    wait_for(lambda: not sleepers(nap), 10)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_keeps_finished_records(any_project, nap, stop):
    any_project.matrix(f"[suite.quick]\nrun = 'true'\n[suite.slow]\nrun = '{TREE.format(nap)}'")
    process = any_project.start("run", "-j1")
    wait_for(lambda: sleepers(nap) == 4)
    process.send_signal(stop)
    process.communicate()
    assert (process.returncode, sleepers(nap)) == (130, 0)
    assert [cell["verdict"] for cell in any_project.junit().values()] == ["passed", "error"]


def test_the_next_run_removes_a_killed_runs_leftovers_and_no_live_ones(any_project, nap, tmp_path):
    any_project.env["PROOFMATRIX_CACHE"] = str(tmp_path / "cache")
    any_project.matrix(f"""
        suite.killed.run = '{TREE.format(nap)}'
        suite.live.run = 'sleep {nap}1'
        suite.next.run = 'true'
    """)
    killed, live = any_project.start("run", "killed"), any_project.start("run", "live")
    try:
        wait_for(lambda: (sleepers(nap), sleepers(f"{nap}1")) == (4, 1))
        killed.kill()
        killed.wait()
        assert sleepers(nap) == 4
        any_project.run("next")
        assert (sleepers(nap), sleepers(f"{nap}1")) == (0, 1)
        assert any_project.verdict("killed") == ("error", "did not finish")
    finally:
        for process in (killed, live):
            process.terminate()
            process.communicate()
    assert not list((tmp_path / "cache/runs").iterdir())


def test_the_memory_limit_is_named_even_where_the_suite_passes(docker_project):
    docker_project.matrix("[suite.s]\nmemory = '32M'\nrun = 'head -c 500M /dev/zero | tail || true'")
    docker_project.run(expect=1)
    verdict, reason = docker_project.verdict("s")
    assert verdict == "failed"
    assert "OOM killer" in reason
    assert "`memory` allows 32 MiB" in reason


def test_the_cpu_limit_reaches_the_container(docker_project):
    docker_project.matrix("""
        [suite.s]
        cpus = 0.5
        run = 'cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us'
    """)
    docker_project.run()
    assert "50000" in docker_project.log("s").split()


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_under_the_workspace_is_not_the_suites_fault(host_project, small_disk):
    host_project.matrix("[suite.s]\nrun = 'head -c 9M /dev/zero > big'")
    host_project.run(env={"TMPDIR": str(small_disk)}, expect=3)
    verdict, reason = host_project.verdict("s")
    assert verdict == "error"
    assert "is full" in reason


def test_a_full_disk_under_the_results_is_named(any_project, small_disk):
    any_project.matrix("[suite.s]\nrun = 'head -c 9M /dev/zero'")
    assert "No space left on device" in any_project.run("--results", small_disk / "results", expect=3)
    any_project.call("gate", small_disk / "results", expect=1)


def test_superseded_builds_go_and_others_stay(host_project, tmp_path):
    builds = tmp_path / "cache/builds"
    host_project.env["PROOFMATRIX_CACHE"] = str(builds.parent)
    for command in ("touch one", "touch two", "touch three"):
        host_project.matrix(f"defaults.run = 'true'\nsuite.a.build = '{command}'\nsuite.b.build = 'touch b'")
        host_project.run(*([] if command == "touch one" else ["a"]))
        assert len(list(builds.iterdir())) == 2
    (builds / ("0" * 24)).mkdir()
    os.utime(builds / ("0" * 24), (0, 0))
    assert "building" not in host_project.run()
    assert len(list(builds.iterdir())) == 2


def test_the_users_own_folders_in_the_cache_are_neither_pruned_nor_cleaned(host_project, tmp_path):
    cache = tmp_path / "scratch"
    theirs = [cache / "builds/last-year", cache / "projects/thesis"]
    for folder in theirs:
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))
    host_project.env |= {"PROOFMATRIX_CACHE": str(cache), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    host_project.matrix("suite.s = { build = 'true', run = 'true' }")
    host_project.run()
    assert len(list(cache.glob("builds/*"))) == 2
    host_project.call("clean", expect=0)
    assert sorted(cache.glob("*/*")) == theirs


@pytest.mark.parametrize("command", [["run"], ["shell", "s"], ["clean"]])
def test_a_cache_that_cannot_be_written_is_named(host_project, command):
    file = host_project.matrix("suite.s.run = 'true'")
    env = {"PROOFMATRIX_CACHE": str(file), "DOCKER_HOST": f"unix://{host_project.root}/none"}
    assert "Not a directory" in host_project.call(*command, env=env, expect=3)


def run_here(project):
    """In this process, so that a test can choose the moment of a fault."""
    matrix = load_matrix(project.root / "matrix.toml")
    options = Options(results=project.results, runtime="host")
    return run_cells(matrix, matrix.cells, options, Progress(), release.after_run(matrix, project.results))


def before_the_first(monkeypatch, owner, name, act):
    real = getattr(owner, name)

    def once(*args, **options):
        monkeypatch.setattr(owner, name, real)
        act()
        return real(*args, **options)

    monkeypatch.setattr(owner, name, once)


def terminate():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)


def test_a_signal_that_comes_twice_does_not_cut_the_cleaning_short(host_project, nap, monkeypatch):
    host_project.matrix(f"suite.s.run = 'kill -TERM {os.getpid()}; sleep {nap}'")
    before_the_first(monkeypatch, host.HostRuntime, "abort", terminate)
    before_the_first(monkeypatch, host.HostRuntime, "remove_leftovers", terminate)
    assert run_here(host_project).interrupted
    assert not sleepers(nap)


def test_an_interrupt_while_the_reports_are_written_leaves_no_earlier_green_one(host_project, monkeypatch):
    host_project.matrix("suite.s.run = 'true'")
    host_project.run()
    host_project.matrix("suite.s.run = 'false'")
    before_the_first(monkeypatch, release, "write_reports", terminate)
    assert run_here(host_project).interrupted
    assert host_project.junit()["s"]["verdict"] == "failed"


def test_a_cell_whose_files_went_in_an_interrupt_is_not_judged(host_project, monkeypatch):
    host_project.matrix("suite.s = { run = 'echo > r.xml', junit = 'r.xml' }")
    is_over, workers = threading.Event(), []

    def outlast_the_run():
        workers.append(threading.current_thread())
        terminate()
        is_over.wait()

    before_the_first(monkeypatch, host._Folder, "get", outlast_the_run)
    run_here(host_project)
    is_over.set()
    workers[0].join()
    assert host_project.verdict("s") == ("error", "did not finish")


def test_a_limit_that_the_host_does_not_apply_is_not_blamed(host_project, monkeypatch):
    def killed(*args):
        raise OutOfMemory

    host_project.matrix("suite.s = { run = 'true', memory = '64G' }")
    monkeypatch.setattr("orchestrator.running.attempt.execute", killed)
    (record,) = run_here(host_project).records
    assert (record.verdict, "this machine ran out of memory" in record.reason) == ("error", True)


def test_an_edit_as_a_run_starts_does_not_pass_for_the_file_before_it(host_project, monkeypatch):
    host_project.write("source", "bad!")
    host_project.matrix("suite.s = { build = 'cp source built', run = 'grep good built' }")
    before_the_first(monkeypatch, leases, "sweep", lambda: host_project.write("source", "good"))
    assert run_here(host_project).records[0].verdict == "passed"
    host_project.write("source", "bad!")
    assert "s: stale" in host_project.call("gate", expect=1)
    assert run_here(host_project).records[0].verdict == "failed"


def test_a_run_names_the_inputs_that_changed_under_it(host_project):
    host_project.matrix("suite.s.run = 'true'")
    assert "note:" not in host_project.run()
    with (host_project.root / "nohup.out").open("w") as log:
        assert host_project.start("run", stdout=log).wait() == 0
    assert "makes records stale: nohup.out\n" in (host_project.root / "nohup.out").read_text()
