import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.runtimes.secrets import Secrets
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
    any_project.matrix(f"[suite.s]\nrun = '{TREE.format(nap)}'\ntimeout = '2s'")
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
    docker_project.matrix("[suite.s]\nmemory = '32M'\nrun = 'head -c 500M /dev/zero | tail; true'")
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
    any_project.matrix("[suite.s]\nrun = 'yes | head -c 9M'")
    assert "No space left on device" in any_project.run("--results", small_disk / "results", expect=3)
    any_project.call("gate", small_disk / "results", expect=1)


def test_passed_values_stay_out_of_the_results_and_the_cache(any_project, tmp_path):
    any_project.write(
        "t.sh",
        """
        echo "log $TOKEN"
        echo "<testsuite><testcase name='n $TOKEN'><failure message='$TOKEN'/></testcase></testsuite>" > r.xml
    """,
    )
    any_project.matrix(
        "[suite.s]\npass_env = 'TOKEN'\nbuild = 'echo $TOKEN'\nrun = 'sh t.sh'\njunit = 'r.xml'"
    )
    secret = uuid.uuid4().hex
    output = any_project.run(env={"TOKEN": secret, "PROOFMATRIX_CACHE": str(tmp_path / "cache")}, expect=1)
    assert secret not in output
    assert any_project.log("s") == "log ***\n"
    assert any_project.record("s")["cases"][0]["name"] == "n ***"
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


@given(st.lists(st.sampled_from([b"secret", b"sec", b"ret", b"secret-two", b"\n", b"x"])), st.integers(1, 13))
def test_a_value_is_masked_however_the_output_is_cut(words, size):
    data = b"".join(words)
    secrets = Secrets({"A": "secret", "B": "secret-two", "SHORT": "x"})
    pieces = [secrets.stream(data[start : start + size]) for start in range(0, len(data), size)]
    assert b"".join(pieces) + secrets.rest() == data.replace(b"secret-two", b"***").replace(b"secret", b"***")


def test_superseded_builds_go_and_others_stay(host_project, tmp_path):
    builds = tmp_path / "cache/builds"
    host_project.env["PROOFMATRIX_CACHE"] = str(builds.parent)
    for command in ("touch one", "touch two", "touch three"):
        host_project.matrix(f"defaults.run = 'true'\nsuite.a.build = '{command}'\nsuite.b.build = 'touch b'")
        host_project.run(*([] if command == "touch one" else ["a"]))
        assert len(list(builds.iterdir())) == 2
    (builds / "forgotten").mkdir()
    os.utime(builds / "forgotten", (0, 0))
    assert "building" not in host_project.run()
    assert len(list(builds.iterdir())) == 2
