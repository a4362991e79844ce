"""POWER, IBM Z, 32-bit Arm and LoongArch cells from end to end. One run serves all."""

import json
from typing import NamedTuple

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from tests.cross.conftest import PROGRAMS


class Chips(NamedTuple):
    new: str
    old: str
    #: The set of `add_one`, and then the set of `newest`, which only the new chip has.
    common_set: str
    newest_set: str


CHIPS = {
    "ppc64el": Chips("power10", "power10+no-mma", "ALTIVEC", "MMA"),
    "s390x": Chips("z15", "z14", "VX", "VXE2"),
    "armhf": Chips("cortex-a15", "cortex-a9", "NEON", "VFPV4"),
    "loong64": Chips("la464", "la364", "LSX", "LASX"),
}
NEW = json.dumps([f"tier={chips.new}" for chips in CHIPS.values()])
OLD = json.dumps([f"tier={chips.old}" for chips in CHIPS.values()])
WITNESSES = "\n".join(
    f'when."tier={chips.new}".witness = ["{chips.common_set} in add_one", "{chips.newest_set} in newest"]'
    for chips in CHIPS.values()
)
MATRIX = f"""
axes.tier = {json.dumps([flag for chips in CHIPS.values() for flag in chips[:2]])}

[defaults]
inputs = ["other_*"]
build = '''
$CC -O1 -g other_kernels.c -o kernels
$CC -O2 -s other_kernels.c -o stripped
$CC -shared -g other_calls.S -o libcalls.so
$CC -O0 other_calls.c ./libcalls.so -o calls
'''

[suite.both]
over = "tier"
only = {NEW}
run = "./kernels add && ./kernels newest && ./stripped add"
{WITNESSES}

[suite.half]
over = "tier"
only = {NEW}
run = "./kernels add"
{WITNESSES}

[suite.illegal]
over = "tier"
only = {OLD}
run = "./kernels newest | cat"
witness = []

[suite.null]
over = "tier"
only = {OLD}
run = "./kernels null"
witness = []

[suite.bad]
over = "tier"
only = {NEW}
run = "./calls bad"
checks = ["*"]
witness = []

[suite.good]
over = "tier"
only = {NEW}
run = "./calls good"
checks = ["*"]
witness = []

[suite.mutated]
over = "tier"
only = {NEW}
run = "./kernels add && ./kernels unchecked"
witness = []
must_run = []
"""
for_each = pytest.mark.parametrize("chips", CHIPS.values(), ids=CHIPS)


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for source in PROGRAMS.glob("other_*"):
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.start("run", "both", "half", "illegal", "null", "bad", "good").communicate()
    shared_docker_project.start("run", "--mutate", "mutated").communicate()
    return shared_docker_project


@for_each
def test_a_cell_passes_only_if_its_witnesses_ran(project, chips):
    assert project.verdict(f"both-{chips.new}") == ("passed", "")
    verdict, reason = project.verdict(f"half-{chips.new}")
    assert verdict == "unproven"
    assert f"no {chips.newest_set} instruction ran in newest" in reason


@for_each
def test_a_set_that_the_chip_lacks_is_named_with_its_place(project, chips):
    verdict, reason = project.verdict(f"illegal-{chips.old}")
    assert verdict == "failed"
    assert f"it needs {chips.newest_set}, which {chips.old} " in reason
    assert "in newest (kernels+" in reason
    assert "other_kernels.c:" in reason


@for_each
def test_a_bad_address_is_named_with_its_place(project, chips):
    verdict, reason = project.verdict(f"null-{chips.old}")
    assert verdict == "failed"
    assert "segmentation fault at " in reason
    assert "in add_one (kernels+" in reason


@for_each
def test_coverage_finds_the_same_kernels_with_and_without_symbols(project, chips):
    listed = json.loads(project.call("coverage", "--json", f"both({chips.new})", expect=0))
    ran = {kernel["function"]: bool(kernel["ran_in"]) for kernel in listed if kernel["file"] == "kernels"}
    assert ran == {"add_one": True, "newest": True, "never_called": False, "add_unchecked": False}
    nameless = [bool(kernel["ran_in"]) for kernel in listed if kernel["file"] == "stripped"]
    assert sorted(nameless) == [False, False, False, True]


@for_each
def test_each_check_fails_the_function_that_breaks_it_and_not_its_twin(project, chips):
    expected = {"bad_register": "registers", "bad_float_register": "registers", "bad_rounding": "state"}
    expected |= {"load": "bounds", "store": "bounds"}
    (evidence,) = project.record(f"bad-{chips.new}")["evidence"]
    assert {trip["function"]: trip["check"] for trip in evidence["trips"]} == expected
    assert project.verdict(f"good-{chips.new}") == ("passed", "")


@for_each
def test_a_mutant_survives_only_where_no_test_looks(project, chips):
    listed = json.loads(project.call("coverage", "--json", f"mutated({chips.new})", expect=0))
    fates = {kernel["function"]: kernel["mutants"]["value"] for kernel in listed if kernel["mutants"]}
    assert fates == {"add_one": "caught", "add_unchecked": "missed"}


def test_only_its_own_chips_pay_for_an_architecture():
    tools = {name: isa.architectures()[name].tool for name in ("arm64", "riscv64", *CHIPS)}
    assert tools["arm64"] == tools["riscv64"] == FOREIGN_TOOL
    assert len(set(tools.values())) == 1 + len(CHIPS)
