"""Mutants expose each kind of weak test on Arm and RISC-V, and raise nothing about a good one."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("mutated_programs")
TESTS = Path(__file__).parents[1] / "containers/mutated_programs/tests.c"
MATRIX = """
axes.tier = ["CHIP"]

[defaults]
over = ["tier"]
inputs = ["*.c", "*.S"]
build = '''
$CC -O2 -march=MARCH -shared -fPIC $MATRIX_ARCH.c -o libkernels.so
$CC -O1 tests.c ./libkernels.so -o tests
$CC -O1 generated.c $MATRIX_ARCH.S ./libkernels.so -o generated
'''
witness = []
must_run = []

[suite]
good.run = "env -i ./tests good"
benchmark.run = "./tests benchmark"
stale.run = "./tests stale"
nan.run = "./tests nan"
constant.run = "./tests constant"
generated.run = "./generated"
twins.run = "./generated twins"
"""
MARCHES = {"neoverse-v2": "armv9-a", "rva23+vlen256": "rv64gcv"}
EVERY_MUTANT = {
    "matmul": ["value", "drop", "nan"],
    "scale": ["value", "drop", "nan"],
    "dot": ["value", "nan"],
    "is_ascii": ["value"],
}


@pytest.fixture(scope="module", params=MARCHES)
def kernels(request, shared_docker_project):
    project, chip = shared_docker_project, request.param
    for source in (*PROGRAMS.iterdir(), TESTS):
        project.write(source.name, source.read_text())
    project.matrix(MATRIX.replace("CHIP", chip).replace("MARCH", MARCHES[chip]))
    project.run("constant")
    project.run("--mutate", "good", "benchmark", "stale", "nan", "generated", "twins")
    found = {}
    for row in json.loads(project.call("coverage", "--json", expect=0)):
        found.setdefault(row["suite"], {})[row["function"]] = row
    return found


def fates(rows):
    return {name: row["mutants"] for name, row in rows.items() if row["mutants"]}


@pytest.mark.parametrize(("suite", "fate"), [("good", "caught"), ("benchmark", "missed")])
def test_every_way_out_of_a_kernel_has_its_mutants(kernels, suite, fate):
    assert fates(kernels[suite]) == {name: dict.fromkeys(kinds, fate) for name, kinds in EVERY_MUTANT.items()}


@pytest.mark.parametrize(("suite", "kind"), [("stale", "drop"), ("nan", "nan")])
def test_a_subtler_weakness_misses_only_its_own_mutant(kernels, suite, kind):
    expected = dict.fromkeys(EVERY_MUTANT["matmul"], "caught") | {kind: "missed"}
    assert fates(kernels[suite]) == {"matmul": expected}


def test_only_constant_inputs_are_uniform(kernels):
    uniform = [(suite, name) for suite in kernels for name, row in kernels[suite].items() if row["uniform"]]
    assert sorted(uniform) == [("constant", "matmul"), ("constant", "scale")]


def test_generated_kernels_and_moves_to_a_general_register_are_spoiled(kernels):
    found = {name: mutants["value"] for name, mutants in fates(kernels["generated"]).items()}
    assert found == {"checked": "caught", "unchecked": "missed", "checksum": "caught"}


def test_a_checked_kernel_does_not_hide_another_of_its_name_and_size(kernels):
    assert kernels["twins"]["twins"]["mutants"]["value"] == "missed"
