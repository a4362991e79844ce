import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import NOXFILE

MATRIX = """
axes.n = [1, 2]
[suite.s]
over = "n"
pass_env = "FAIL"
run = 'test "$MATRIX_N" != "${FAIL:-}"'
"""
TODAY = datetime.now(UTC).date()


def waiver(more="", until=TODAY + timedelta(2)):
    return f"[[gate.waiver]]\ncells = 'n=2'\nreason = 'known fault'\nuntil = {until}\n{more}"


@pytest.fixture
def project(host_project):
    host_project.write("source", "one")
    host_project.matrix(MATRIX)
    return host_project


def blockers(project, *folders, expect=1, **options):
    decision = json.loads(project.call("gate", "--json", *folders, expect=expect, **options))
    return [(blocker["subject"], blocker["kind"]) for blocker in decision["blockers"]]


def rewrite(folder, slug, **changes):
    path = folder / "cells" / slug / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_missing_then_passed_then_stale(project):
    # It is an input, so it must be there before the cells run.
    project.write("noxfile.py", NOXFILE)
    project.run("n=1")
    assert "blocks: s(2): missing: it has no record\n  to clear: proofmatrix run 's(2)'" in project.call(
        "gate", expect=1
    )
    project.nox("-s", "gate", expect=1)
    project.run("n=2", env={"FAIL": "0"})
    output = project.nox("-s", "gate", env={"PROOFMATRIX_RUNTIME": "docker", "DOCKER_HOST": "unix:///absent"})
    assert "ran outside a container: s(1) and s(2)" in output
    assert "ran with passed variables: s(2) with FAIL" in output
    project.write("source", "two")
    assert blockers(project) == [("s(1)", "stale"), ("s(2)", "stale")]


def test_records_hold_in_another_clone(project, tmp_path):
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm a"):
        subprocess.run(["git", *command.split()], cwd=project.root, check=True)
    project.run()
    subprocess.run(["git", "clone", "-q", project.root, tmp_path / "clone"], check=True)
    decision = json.loads(project.call("gate", "--json", project.results, cwd=tmp_path / "clone", expect=0))
    assert decision["cells"][0]["fingerprint"] == project.record("s-1")["fingerprint"]


def test_a_waiver_waives_only_what_it_names_and_only_until_its_day(project):
    project.matrix(MATRIX + waiver())
    project.run("n=1")
    assert blockers(project) == [("s(2)", "missing")]
    project.matrix(MATRIX + waiver("verdicts = 'missing'"))
    assert "(known fault): waives s(2)" in project.call("gate", expect=0)
    project.run("n=2", env={"FAIL": "2"}, expect=1)
    assert blockers(project) == [("s(2)", "failed")]
    project.matrix(MATRIX + waiver())
    project.call("gate", expect=0)
    project.matrix(MATRIX + waiver(until=TODAY - timedelta(1)))
    assert blockers(project) == [("s(2)", "failed"), ("n=2", "expired")]


def test_an_idle_waiver_is_reported_and_an_empty_plan_blocks(project):
    project.matrix(MATRIX + waiver())
    project.run()
    assert "waives nothing" in project.call("gate", expect=0)
    project.matrix(MATRIX + "[gate]\ncells = []")
    assert blockers(project) == [("gate", "empty")]


def test_across_folders(project, tmp_path):
    here, there = tmp_path / "all/here", tmp_path / "all/there"
    project.run("--results", here)
    project.run("--results", there, env={"FAIL": "2"}, expect=1)
    rewrite(there, "s-1", verdict="unavailable")
    assert "flaky: s(2)\n" in project.call("gate", tmp_path / "all", expect=0)
    project.matrix(MATRIX + "[gate]\nflaky = 'block'")
    assert blockers(project, here, there) == [("s(2)", "flaky")]
    assert blockers(project, there) == [("s(1)", "unavailable"), ("s(2)", "failed")]
    (there / "cells/s-2/result.json").write_text("{")
    assert blockers(project, here, there) == [("s(2)", "damaged")]
    assert "no such folder" in project.call("gate", here, "absent", expect=2)


def test_reports_do_not_depend_on_the_order_of_the_folders(project, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    project.run("n=1", "--results", first)
    shutil.copytree(first, second)
    rewrite(second, "s-1", seconds=9.0)
    written = []
    for folders in ((first, second), (second, first)):
        project.call("report", *folders, expect=0)
        written.append(
            [(project.results / name).read_bytes() for name in ("junit.xml", "report.html", "summary.md")]
        )
    assert written[0] == written[1]
    assert project.junit()["s(2)"]["verdict"] == "missing"


def test_what_must_be_covered_counts_only_passing_cells(project):
    project.run()
    blank = {"axis": "tier", "verdict": "passed", "reason": "", "summary": "", "cases": []}
    blank |= {"witnesses": {}, "counts": {}, "facts": {}}

    def having_run(ran, of=("AVX2", "AMX_INT8")):
        features = [{"name": name, "required": True, "ran_at": ["spr"] * (name == ran)} for name in of]
        return [blank | {"coverage": {"features": features}}]

    rewrite(project.results, "s-1", evidence=having_run("AVX2"))
    assert "uncovered: no fresh, passing cell executed AMX_INT8\n" in project.call("gate", expect=1)
    rewrite(project.results, "s-2", evidence=having_run("AMX_INT8"))
    project.call("gate", expect=0)
    rewrite(project.results, "s-2", verdict="failed")
    project.matrix(MATRIX + waiver())
    assert blockers(project) == [("s", "uncovered")]
    rewrite(project.results, "s-1", evidence=having_run("AVX2", of=["AVX2"]))
    assert blockers(project) == [("s", "uncovered")], "only the waived cell's build held AMX_INT8"


def test_a_folder_inside_another_counts_but_a_partial_run_never_does(project, tmp_path):
    project.matrix(MATRIX.replace("run = '", """run = ': "$@"; """) + "[gate]\nflaky = 'block'")
    project.run("--", "only-one-case")
    assert blockers(project, project.root) == [("s(1)", "missing"), ("s(2)", "missing")]
    assert "partial runs" in project.call("gate", project.results / "partial", expect=2)
    project.run()
    project.run("--results", project.results / "other", env={"FAIL": "2"}, expect=1)
    assert "another run of the same inputs was failed" in project.call("gate", project.results, expect=1)


def test_the_remedy_for_a_damaged_record_clears_it(project, tmp_path):
    project.run()
    other = shutil.copytree(project.results, tmp_path / "from elsewhere")
    (other / "cells/s-2/result.json").write_text("{")
    (blocker,) = json.loads(project.call("gate", "--json", project.results, other, expect=1))["blockers"]
    removal, _, rerun = blocker["remedy"].partition(" && ")
    assert rerun == "proofmatrix run 's(2)'"
    subprocess.run(["sh", "-c", removal], cwd=project.root, check=True)
    project.call("gate", project.results, other, expect=0)


@pytest.mark.parametrize("where", [["--results", "all/a b"], ["all"]])
def test_the_remedies_clear_the_gate_that_gave_them(project, tmp_path, where):
    file = project.matrix(MATRIX + "[gate]\nflaky = 'block'")
    project.run("n=2", "--results", tmp_path / "all/a b", env={"FAIL": "2"}, expect=1)
    project.run("n=2", "--results", tmp_path / "all/a")
    gate = ["gate", "-f", file, *where]
    found = json.loads(project.call(*gate, "--json", cwd=tmp_path, expect=1))["blockers"]
    assert [blocker["kind"] for blocker in found] == ["missing", "flaky" if where == ["all"] else "failed"]
    for blocker in found:
        script = f'proofmatrix() {{ "$0" -m orchestrator "$@"; }}; {blocker["remedy"]}'
        subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, env=project.env, check=True)
    project.call(*gate, cwd=tmp_path, expect=0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[gate.waiver]]\ncells = 's'\nreason = 'x'", ":6: gate.waiver: a waiver needs the key until"),
        (waiver() + waiver(until="'soon'"), ":13: gate.waiver.until: expected a date"),
        (waiver("verdicts = ['damaged']"), ":10: gate.waiver.verdicts: unknown value"),
        ("[gate]\ncells = 'n=3'", ":7: gate.cells: selector 'n=3'"),
        ("[gate.waiver]\ncells = 's'", "[[gate.waiver]]"),
    ],
)
def test_a_wrong_gate_table(project, text, words):
    project.matrix(MATRIX + text)
    assert words in project.call("gate", expect=2)
