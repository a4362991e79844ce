"""What was written against the first release keeps working. Its surface may only grow."""

import json
import shutil

import pytest

from orchestrator.model.records import RULES
from tests.needs import require_program
from tests.released import surface
from tests.support import UserProject, clean_environment

RELEASED = json.loads((surface.HERE / "surface.json").read_text())
STORED = {path.parent.name: json.loads(path.read_text()) for path in surface.HERE.glob("results/*/*/*.json")}


@pytest.fixture
def project(tmp_path):
    made = UserProject(tmp_path / "project", clean_environment())
    made.root.rmdir()
    surface.copy_project(tmp_path)
    return made


def judge_by_todays_rules(project):
    for path in project.results.glob("cells/*/result.json"):
        record = json.loads(path.read_text())
        record["facts"]["build"] = "clean"
        path.write_text(json.dumps(record | {"rules": RULES}))


@pytest.mark.parametrize("name", ["sessions", "cells"])
def test_names_are_as_released(project, name):
    assert sorted(surface.QUESTIONS[name](project.root)) == RELEASED[name]


@pytest.mark.parametrize(
    "name",
    [
        "schema",
        "gate",
        "github matrix",
        "scan of a binary",
        pytest.param("scan of a model", marks=pytest.mark.engine),
    ],
)
def test_no_key_has_gone_or_changed_its_type(project, name, request):
    if name == "scan of a model":
        request.getfixturevalue("engine")
    require_program("gcc", "gcc", "libc6-dev")
    judge_by_todays_rules(project)
    assert set(RELEASED[name]) - surface.QUESTIONS[name](project.root) == set()


def test_released_results_are_stale_only_because_of_their_rules(project):
    decision = json.loads(project.call("gate", "--json", expect=1))
    assert len(STORED) == 6
    assert [(found["kind"], "rules" in found["reason"]) for found in decision["blockers"]] == [
        ("stale", True)
    ] * 6
    judge_by_todays_rules(project)
    decision = json.loads(project.call("gate", "--json", expect=0))
    assert {cell["id"]: cell["fingerprint"] for cell in decision["cells"]} == {
        record["id"]: record["fingerprint"] for record in STORED.values()
    }


def test_released_results_go_stale_when_an_input_changes(project):
    project.write("sum.c", "int main(void) { return 1; }")
    assert "stale: its inputs changed" in project.call("gate", expect=1)


def test_released_results_open_whole_in_the_reports(project):
    project.call("report", expect=0)
    report = (project.results / "junit.xml").read_text()
    assert project.junit().keys() - {"gate"} == {record["id"] for record in STORED.values()}
    assert [case["name"] for case in STORED["cases"]["cases"] if case["name"] not in report] == []


def test_the_released_project_still_runs_green_with_the_same_fingerprints(project, engine):
    shutil.rmtree(project.results)
    project.run("sum", "cases", "models")
    for slug in STORED.keys() - {"lanes-32"}:
        record = project.record(slug)
        assert (record["verdict"], record["fingerprint"]) == ("passed", STORED[slug]["fingerprint"])
        assert STORED[slug].keys() <= record.keys()
