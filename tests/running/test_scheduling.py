import json
import threading
import time

import pytest

from orchestrator.running.pool import Pool
from orchestrator.support.locks import locked
from tests.support import wait_for


@pytest.fixture
def order(tmp_path):
    """A file outside every workspace, to which host cells append."""
    return tmp_path / "order"


def note(order, then="true"):
    return f"""run = 'echo $MATRIX_N >> "{order}"; {then}'"""


def test_the_longest_start_first_and_the_unknown_before_them(host_project, order):
    host_project.matrix(f"axes.n = ['a', 'b', 'c', 'new']\n[suite.s]\nover = 'n'\n{note(order)}")
    host_project.write("matrix-durations.json", json.dumps({"s(a)": 1, "s(b)": 300, "s(c)": 20}))
    host_project.run("-j1")
    assert order.read_text().split() == ["new", "b", "c", "a"]
    for name, seconds in {"a": 50, "b": 1, "c": 90, "new": 5}.items():
        record = host_project.record(f"s-{name}") | {"seconds": seconds}
        (host_project.results / f"cells/s-{name}/result.json").write_text(json.dumps(record))
    host_project.run("-j1")
    assert order.read_text().split()[4:] == ["c", "a", "new", "b"]


def test_a_cell_that_another_run_holds_does_not_hold_up_the_rest(host_project, order):
    host_project.matrix(f"axes.n = [1, 2]\n[suite.s]\nover = 'n'\n{note(order)}")
    (host_project.results / ".locks/cells").mkdir(parents=True)
    with locked(host_project.results / ".locks/cells/s-1"):
        process = host_project.start("run", "-j1")
        wait_for(lambda: order.exists() and order.read_text() == "2\n")
    process.communicate()
    assert (process.returncode, order.read_text()) == (0, "2\n1\n")


def test_a_worker_that_stepped_aside_keeps_to_the_bound_when_it_returns(tmp_path):
    pool, events = Pool(1), []
    holder = locked(tmp_path / "lock")
    holder.__enter__()

    def waits():
        with locked(tmp_path / "lock"):
            events.append("waiter")

    def other():
        holder.__exit__(None, None, None)
        wait_for(lambda: pool._returning)
        events.append("other")

    pool.add(waits, weight=3)
    pool.add(other, weight=2)
    pool.add(lambda: events.append("last"), weight=1)
    pool.run(on_interrupt=lambda: None)
    assert events == ["other", "waiter", "last"]


def test_fail_fast_starts_no_more_cells(host_project, order):
    host_project.matrix(f"axes.n = [1, 2, 3]\n[suite.s]\nover = 'n'\n{note(order, 'test $MATRIX_N != 2')}")
    assert "1 of 3 cells did not run" in host_project.run("-j1", "--fail-fast", expect=1)
    assert order.read_text().split() == ["1", "2"]
    assert "s(3): missing" in host_project.call("gate", expect=1).replace("  ", " ")


def test_resume_runs_what_has_no_fresh_pass(host_project, order):
    host_project.write("source", "one")
    run = note(order, f"test ! -e {order}.bad-$MATRIX_N")
    host_project.matrix(f"axes.n = [1, 2, 3]\n[suite.s]\nover = 'n'\n{run}")
    order.with_suffix(".bad-2").touch()
    host_project.run("-j1", "n=1", "n=2", expect=1)
    order.with_suffix(".bad-2").unlink()

    def resumed():
        order.write_text("")
        output = host_project.run("--resume")
        return sorted(order.read_text().split()), output

    ran, output = resumed()
    assert ran == ["2", "3"]
    assert "[2/2]" in output
    # The gate blocks this pass as flaky, unless it is told to allow that.
    assert resumed()[0] == ["2"]
    host_project.matrix((host_project.root / "matrix.toml").read_text() + "\n[gate]\nflaky = 'allow'")
    (host_project.results / "junit.xml").unlink()
    assert resumed()[0] == []
    assert set(host_project.junit()) == {"s(1)", "s(2)", "s(3)"}
    host_project.write("source", "two")
    assert resumed()[0] == ["1", "2", "3"]


def test_a_pass_after_a_retry_is_flaky_and_starts_clean(host_project, order):
    matrix = f"""
        [suite.s]
        retries = 2
        run = '''
        test ! -e mine
        touch mine
        echo x >> "{order}"
        wc -l < "{order}"
        test $(wc -l < "{order}") = 2
        '''
    """
    host_project.matrix(matrix)
    host_project.run()
    facts = host_project.record("s")["facts"]
    assert (facts["attempts"], facts["flaky"]) == ("2", "attempt 1: failed: run exited with status 1")
    assert host_project.log("s") == "2\n"
    assert (host_project.results / "cells/s/attempt-1/log.txt").read_text() == "1\n"
    host_project.call("gate", expect=0)
    host_project.matrix(
        matrix
        + """    [gate]
        flaky = "block"
    """
    )
    assert "flaky" in host_project.call("gate", expect=1)


def test_retries_end_and_an_earlier_attempts_report_does_not_count(host_project, order):
    host_project.matrix(f"""
        [suite.s]
        retries = 2
        junit = "r.xml"
        run = '''
        echo x >> "{order}"
        test $(wc -l < "{order}") = 1 || exit 0
        echo '<testsuite><testcase name="a"/></testsuite>' > r.xml
        exit 1
        '''
    """)
    host_project.run(expect=1)
    assert host_project.verdict("s") == ("failed", "run wrote no report that matches 'r.xml'")
    assert order.read_text() == "x\n" * 3


def test_two_runs_and_nox_share_one_results_folder(host_project):
    host_project.matrix("axes.n = [1, 2, 3, 4]\n[suite.s]\nover = 'n'\nbuild = 'touch b'\nrun = 'test -e b'")
    host_project.write("noxfile.py", "import orchestrator\norchestrator.register_sessions()")
    runs = [host_project.start("run"), host_project.start("run"), host_project.start("-j2", module="nox")]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], outputs
    assert [cell["verdict"] for cell in host_project.junit().values()] == ["passed"] * 4


def test_workers_that_all_want_one_lock_do_not_wait_for_each_other(tmp_path):
    def hold():
        with locked(tmp_path / "lock"):
            time.sleep(0.002)

    pool = Pool(2)
    tasks = [pool.add(hold) for _ in range(200)]
    threading.Thread(target=pool.run, args=(pool.stop,), daemon=True).start()
    wait_for(lambda: all(task.succeeded for task in tasks), seconds=20)
