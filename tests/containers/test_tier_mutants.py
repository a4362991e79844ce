"""Mutants expose each kind of weak test, and raise nothing about a good one."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import UserProject

PROGRAMS = Path(__file__).with_name("mutated_programs")
MATRIX = """
axes.tier = ["hsw", "spr"]

[defaults]
over = ["tier"]
only = ["tier=hsw"]
apt = ["g++", "make"]
build = '''
gcc -O2 -mavx2 -mfma -shared -fPIC kernels.c -o libkernels.so
for test in tests traps; do gcc -O1 $test.c ./libkernels.so -o $test; done
gcc -O1 generated.c templates.S -o generated
'''
witness = []
must_run = []

[suite]
good = { run = "env -i ./tests good", only = ["tier=*"], must_catch = ["*"] }
benchmark = { run = "./tests benchmark", must_catch = ["*", "!scale"] }
stale.run = "./tests stale"
nan.run = "./tests nan"
constant = { run = "./tests constant", must_catch = ["matmul", "scale"] }
generated.run = "./generated"
numbered.run = "./generated kernel"
twins.run = "./generated twins"
checked-twins.run = "./generated twins both"
unflushed.run = "./generated unflushed"
nameless.run = "./generated nameless"
hang = { run = "./traps hang", must_catch = ["*"] }
crash = { run = "./traps crash", must_catch = ["*"] }
xfail = { run = "./traps xfail >out.tap", junit = "out.tap", xfail = { "*known" = "it always fails" } }
order.run = "./traps order"
"""
EVERY_MUTANT = {
    "matmul": ["value", "drop", "nan"],
    "scale": ["value", "drop", "nan"],
    "dot": ["value", "nan"],
    "is_ascii": ["value"],
}


@pytest.fixture(scope="module")
def mutated(shared_docker_project):
    for source in PROGRAMS.iterdir():
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run("good", "benchmark")
    first = shared_docker_project.record("benchmark-hsw")
    shared_docker_project.run("--resume", "--mutate", "benchmark", "stale", "nan", "xfail", "order")
    shared_docker_project.run(
        "--mutate", "generated", "numbered", "twins", "checked-twins", "nameless", "unflushed"
    )
    shared_docker_project.run("constant", "hang", "crash")
    return shared_docker_project, first


@pytest.fixture(scope="module")
def kernels(mutated):
    found = {}
    for row in json.loads(mutated[0].call("coverage", "--json", expect=0)):
        found.setdefault(row["suite"], {})[row["function"]] = row
    return found


@pytest.fixture
def project(mutated, tmp_path):
    copy = UserProject(tmp_path / "copy", mutated[0].env)
    shutil.copytree(mutated[0].root, copy.root, dirs_exist_ok=True)
    return copy


def fates(rows):
    return {name: row["mutants"] for name, row in rows.items() if row["mutants"]}


def tried(record):
    units = record["evidence"][0]["coverage"]["units"]
    return {unit["name"]: unit["mutants"] for unit in units if "mutants" in unit}


@pytest.mark.parametrize(("suite", "fate"), [("good", "caught"), ("benchmark", "missed")])
def test_every_way_out_of_a_kernel_has_its_mutants(kernels, suite, fate):
    assert fates(kernels[suite]) == {name: dict.fromkeys(kinds, fate) for name, kinds in EVERY_MUTANT.items()}


@pytest.mark.parametrize(("suite", "kind"), [("stale", "drop"), ("nan", "nan")])
def test_a_subtler_weakness_misses_only_its_own_mutant(kernels, suite, kind):
    assert fates(kernels[suite]) == {
        "matmul": dict.fromkeys(EVERY_MUTANT["matmul"], "caught") | {kind: "missed"}
    }


def test_only_constant_inputs_are_uniform(kernels):
    uniform = [(suite, name) for suite in kernels for name, row in kernels[suite].items() if row["uniform"]]
    assert sorted(uniform) == [("constant", "matmul"), ("constant", "scale")]


def test_generated_kernels_are_found_again_and_told_apart(kernels):
    found = {
        name.partition(".")[0]: mutants["value"] for name, mutants in fates(kernels["generated"]).items()
    }
    assert found == {"add": "caught", "subtract": "missed"}


@pytest.mark.parametrize(
    ("suite", "expected"),
    [("numbered", ["caught", "missed"]), ("twins", ["missed"]), ("checked-twins", ["caught"])],
)
def test_a_checked_kernel_does_not_hide_another_of_its_name_and_size(kernels, suite, expected):
    assert sorted(mutants["value"] for mutants in fates(kernels[suite]).values()) == expected


@pytest.mark.parametrize("suite", ["nameless", "unflushed"])
def test_nameless_kernels_are_not_taken_for_checked(project, suite):
    project.matrix(MATRIX + f'{suite}.must_catch = ["*"]\nchecked-twins.must_catch = ["*"]')
    project.run("--resume", suite, "checked-twins")
    found, *others = [line for line in blockers(project) if "benchmark" not in line]
    assert all(f"{suite}: unchecked" in line for line in (found, *others))
    assert "all at once" in found


@pytest.mark.parametrize(
    ("suite", "fate"), [("hang", "timeout"), ("crash", "crashed"), ("xfail", "missed"), ("order", "missed")]
)
def test_a_failure_that_is_no_check_catches_nothing(kernels, suite, fate):
    assert fates(kernels[suite]) == {"is_ascii": {"value": fate}}


def test_a_kernel_is_sabotaged_on_one_chip(mutated):
    names = [name for chip in ("hsw", "spr") for name in tried(mutated[0].record(f"good-{chip}"))]
    assert sorted(names) == sorted(EVERY_MUTANT)


def test_resume_keeps_the_mutants_that_are_done_and_mutants_leave_the_rest_alone(mutated):
    project, first = mutated
    now = project.record("benchmark-hsw")
    assert tried(now).keys() - tried(first).keys() == {"scale"}
    assert {name: tried(now)[name] for name in tried(first)} == tried(first)
    assert {**now, "evidence": None} == {**first, "evidence": None}


def blockers(project, expect=1):
    return [line for line in project.call("gate", expect=expect).splitlines() if line.startswith("blocks: ")]


def test_only_a_missed_kernel_of_must_catch_blocks_until_it_is_accepted(project):
    found = blockers(project)
    assert len(found) == 3
    for line, name in zip(found, ("dot", "is_ascii", "matmul"), strict=True):
        assert [
            word for word in ("benchmark: unchecked", name, "./tests benchmark") if word not in line
        ] == []
    project.call("learn", "benchmark", expect=0)
    assert blockers(project) == found
    project.call("learn", "--accept", "benchmark", expect=0)
    assert '"dot (mutants)" = { unchecked = ["nan", "value"] }' in (project.root / "matrix.lock").read_text()
    project.call("learn", "benchmark", expect=0)
    said = project.call("gate", expect=0)
    for words in (
        "dot gave wrong results",
        "matmul stored nothing",
        "matmul gave NaNs",
        "matmul and scale stored",
    ):
        assert words in said
    assert "good:" not in said


def test_an_edit_to_must_catch_is_judged_without_a_run(project):
    project.matrix(MATRIX.replace('["*", "!scale"]', '["scale", "scael"]'))
    assert "judged again" in (said := project.run("--resume", "benchmark"))
    assert "trying" not in said
    missed, unmatched = blockers(project)
    assert "scale gave wrong results" in missed
    assert "'scael' matches no kernel" in unmatched


def test_a_mutant_that_was_never_tried_blocks(project):
    for path in project.results.glob("cells/good-*/result.json"):
        path.write_text(path.read_text().replace('"kind": "drop"', '"kind": "value"'))
    assert any("good: unchecked" in line and "matmul and scale" in line for line in blockers(project))


def test_junit_shows_the_missed_kernels(mutated):
    project, _ = mutated
    report = ElementTree.parse(project.results / "junit.xml")
    cases = {case.get("name"): case for case in report.iter("testcase")}
    assert "./tests stale" in cases["missed drop of matmul: stale"].find("skipped").get("message")
    assert "dot gave wrong results" in cases["unchecked: benchmark"].find("failure").get("message")
