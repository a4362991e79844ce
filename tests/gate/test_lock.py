"""`matrix.lock`, on records whose units are written here."""

import json
import shutil
import tomllib

import pytest

from orchestrator.errors import UsageError
from orchestrator.gate.lock import NEVER_RUNS, Entry, read_lock, text_of
from orchestrator.model import Verdict
from orchestrator.support.stable_paths import stable_path
from tests.gate.test_needs import LIBRARY, MATRIX, feature, give, kernel, project, ran, waiver  # noqa: F401

# ruff: noqa: F811


def locked(project):
    return tomllib.loads((project.root / "matrix.lock").read_text())["s"][LIBRARY]


def blockers(project, expect=1):
    found = json.loads(project.call("gate", "--json", expect=expect))["blockers"]
    return [(blocker["kind"], blocker["reason"]) for blocker in found]


def test_a_kernel_that_stops_running_on_one_value_is_lost_until_that_is_accepted(project):
    give(project, 8, kernel("add", at=8))
    give(project, 16, kernel("add", at=16))
    project.call("learn", expect=0)
    assert (locked(project), blockers(project, 0)) == ({"add": ["8", "16"]}, [])
    give(project, 16, kernel("add"))
    project.call("learn", expect=0)
    ((kind, reason),) = blockers(project)
    assert (kind, "add no longer runs on 16" in reason) == ("lost", True)
    project.matrix(MATRIX + waiver("features = 'add'"))
    assert blockers(project, 0) == []
    project.matrix(MATRIX)
    assert "accepted the loss of add" in project.call("learn", "--accept", expect=0)
    assert (locked(project), blockers(project, 0)) == ({"add": ["8"]}, [])


def test_a_kernel_a_value_or_a_suite_that_is_gone_is_lost_and_a_missing_cell_is_not(project):
    give(project, 8, kernel("add", at=8))
    give(project, 16, kernel("sub", at=16))
    project.call("learn", expect=0)
    shutil.rmtree(project.results / "cells/s-16")
    assert [kind for kind, _ in blockers(project)] == ["missing"]
    project.matrix(MATRIX.replace("8, 16", "8"))
    give(project, 8)
    ((_, reason),) = blockers(project)
    assert "add ran on 8, and is now gone" in reason
    assert "sub ran on 16, which the suite no longer has" in reason
    project.matrix(MATRIX.replace("suite.s", "suite.renamed"))
    assert blockers(project)[-1] == ("lost", "matrix.lock lists this suite, which the matrix no longer has")


def test_learn_by_itself_accepts_only_what_is_no_kernel(project):
    give(
        project,
        8,
        kernel("add_c", "OLD", incidental="a fallback"),
        kernel("dead"),
        features=(feature("OLD"),),
    )
    give(project, 16, kernel("main", at=16, incidental="a test's own loop"))
    assert "accepted (a fallback): add_c" in project.call("learn", expect=0)
    assert locked(project) == {"add_c": []}
    ((_, reason),) = blockers(project)
    assert ("dead" in reason, "add_c" in reason, "OLD" in reason) == (True, False, False)


def test_after_accept_the_gate_blocks_only_on_what_is_new_and_the_reports_count_the_rest(project):
    old = kernel("dead"), ran("thin", 8, range(3))
    give(project, 8, *old, features=(feature("RARE"),))
    project.call("learn", "--accept", expect=0)
    assert locked(project) == {"(RARE)": [], "dead": [], "thin": {"at": ["8"], "share": 0.3}}
    assert "accepts 2 kernels" in project.call("gate", expect=0)
    for report in ("report.html", "summary.md", "junit.xml"):
        assert "accepts 2" in (project.results / report).read_text()
    give(project, 8, old[0], ran("thin", 8, range(2)), kernel("new"))
    project.call("learn", expect=0)
    ((_, reason),) = blockers(project)
    assert ("new" in reason, "thin" in reason, "dead" in reason) == (True, True, False)
    give(project, 8, kernel("dead", at=8), ran("thin", 8, range(9)))
    project.call("learn", expect=0)
    assert locked(project) == {"dead": ["8"], "thin": ["8"]}


def test_nothing_is_accepted_while_a_cell_that_might_run_it_has_not_passed(project):
    give(project, 8, kernel("wide"))
    give(project, 16, kernel("wide"), verdict=Verdict.FAILED)
    assert "s(16)" in project.call("learn", "--accept", expect=1)
    assert not (project.root / "matrix.lock").exists()


def test_accepting_a_kernel_on_one_machine_does_not_accept_its_namesake(project):
    give(project, 8, kernel("add"), machine="amd64")
    project.call("learn", "--accept", expect=0)
    give(project, 16, kernel("add", "NEON"), machine="arm64")
    assert "NEON" in blockers(project)[0][1]
    give(project, 16, kernel("add", "NEON", at=16), machine="arm64")
    project.call("learn", "--accept", expect=0)
    assert (locked(project), blockers(project, 0)) == ({"add": ["16"], "add (amd64 WIDE)": []}, [])


def test_nameless_kernels_are_kept_as_counts_which_outlast_their_addresses(project):
    def nameless(base, live, dead):
        places = [8] * live + [None] * dead
        give(project, 8, *(kernel(f"k+{base + n:#x}", at=at, is_named=False) for n, at in enumerate(places)))

    nameless(0, live=2, dead=1)
    project.call("learn", "--accept", expect=0)
    assert locked(project) == {"(nameless WIDE)": {"ran": {"8": 2}, "accepted": 1}}
    nameless(64, live=2, dead=1)
    assert blockers(project, 0) == []
    nameless(64, live=1, dead=2)
    project.call("learn", expect=0)
    assert [kind for kind, _ in blockers(project)] == ["uncovered", "lost"]


def test_the_lock_is_no_input_and_a_conflict_stops_a_run_before_it_starts(host_project):
    host_project.matrix("suite.s.run = ':'")
    host_project.run()
    host_project.write("matrix.lock", "# empty\n")
    host_project.call("gate", expect=0)
    host_project.write("matrix.lock", "[s.t]\n<<<<<<< HEAD\na = []\n=======\n>>>>>>> other\n")
    for command in ("gate", "learn", "run"):
        output = host_project.call(command, expect=2)
        assert ("matrix.lock:2: the file has a merge conflict" in output, "running" in output) == (
            True,
            False,
        )


@pytest.mark.parametrize(
    "line",
    ["a = 3", "a = [1]", "a = {}", "a = { shar = 1 }", "a = { share = 7 }", "a = [", "ok = []", "\udcff"],
)
def test_a_damaged_line_is_named(tmp_path, line):
    (tmp_path / "matrix.lock").write_text(f"[s.t]\nok = []\n{line}\n", errors="surrogateescape")
    with pytest.raises(UsageError, match=r"matrix\.lock:3: "):
        read_lock(tmp_path / "matrix.lock")


def test_an_emptied_lock_does_not_pass_for_one_that_asks_nothing(tmp_path):
    (tmp_path / "matrix.lock").touch()
    with pytest.raises(UsageError, match="the file is empty"):
        read_lock(tmp_path / "matrix.lock")


def test_any_name_survives_the_file(tmp_path):
    names = ['a."b"\\', "ns::f<é, 😀>(int*)", "x\x7f", "<<<<<<< k", "a\nb"]
    entries = [NEVER_RUNS, Entry(at=frozenset({"a+b"})), Entry(ran={"a+b": 2}), Entry(accepted=1), NEVER_RUNS]
    lock = {"my.suite": {("dir/lib k.so", name): entry for name, entry in zip(names, entries, strict=True)}}
    (tmp_path / "matrix.lock").write_text(text_of(lock))
    again = read_lock(tmp_path / "matrix.lock")
    assert text_of(again) == text_of(lock)
    assert len(again["my.suite"]) == len(names)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("b/libk.so.1.2", "b/libk.so"),
        ("deps/k-0123456789abcdef", "deps/k-fedcba9876543210"),
        ("k-1.2.3/k.cpython-312-x86_64-linux-gnu.so", "k-1.3/k.cpython-313-x86_64-linux-gnu.so"),
        ("/tmp/go-build1/b001/k.test", "/tmp/go-build2/b007/k.test"),
    ],
)
def test_a_path_keeps_its_heading_over_versions_and_hashes(one, other):
    assert stable_path(one) == stable_path(other) != stable_path(one.replace("k", "j"))


def test_accept_keeps_what_ran_in_a_waived_cell_that_has_no_result_here(project):
    give(project, 8, kernel("add", at=8), kernel("sub", at=8))
    give(project, 16, kernel("add", at=16), kernel("wide", at=16), kernel("dead"))
    project.call("learn", "--accept", expect=0)
    shutil.rmtree(project.results / "cells/s-16")
    project.matrix(MATRIX + waiver("verdicts = ['missing']", cells="n=16"))
    give(project, 8, kernel("add", at=8))
    project.call("learn", "--accept", expect=0)
    assert locked(project) == {"add": ["8", "16"], "wide": ["16"], "dead": []}
    assert blockers(project, 0) == []


def test_learn_by_itself_keeps_the_lines_of_a_renamed_suite(project):
    give(project, 8, kernel("add", at=8), kernel("dead"))
    project.call("learn", "--accept", expect=0)
    project.matrix(MATRIX.replace("suite.s", "suite.renamed"))
    project.call("learn", expect=0)
    assert locked(project) == {"add": ["8"], "dead": []}
