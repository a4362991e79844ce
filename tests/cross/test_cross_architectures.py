"""POWER, IBM Z, 32-bit Arm and LoongArch cells from end to end. One run serves all."""

import json
import tomllib
from typing import NamedTuple

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.isa.regions import Region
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
$CC -O0 -g other_calls.c other_calls.S -o linked
$STRIP linked -o linked-stripped
case $MATRIX_ARCH in
  s390x) options=-march=z14 ;;
  armhf) options="-mfpu=neon -funsafe-math-optimizations" ;;
esac
$CC -O1 $options other_floats.c -o floats
'''

[suite.both]
over = "tier"
only = {NEW}
run = "./kernels add && ./kernels newest && ./stripped add"
artifacts = "kernels"
{WITNESSES}

[suite.learned]
over = "tier"
only = {NEW}
run = "./kernels add && ./kernels newest"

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

[suite.linked]
over = "tier"
only = {NEW}
run = "./linked bad"
checks = ["*"]
witness = []

[suite.nameless]
over = "tier"
only = {NEW}
run = "./linked-stripped bad"
witness = []

[suite.good]
over = "tier"
only = {NEW}
run = "./calls good && ./linked good && ./linked-stripped good"
checks = ["*"]
witness = []

[suite.mutated]
over = "tier"
only = {NEW}
run = "./kernels add && ./kernels unchecked && ./floats"
witness = []
must_run = []

[suite.mutated-nameless]
over = "tier"
only = "tier=cortex-a15"
run = "./stripped add && ./stripped unchecked"
witness = []
must_run = []
"""
for_each = pytest.mark.parametrize("chips", CHIPS.values(), ids=CHIPS)


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for source in PROGRAMS.glob("other_*"):
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    suites = ("both", "half", "illegal", "null", "bad", "linked", "nameless", "good")
    shared_docker_project.start("run", *suites).communicate()
    shared_docker_project.start("run", "--mutate", "mutated", "mutated-nameless").communicate()
    return shared_docker_project


@pytest.fixture(scope="module")
def learned(project):
    """Return the suite as `learn` left it, after its cells have passed with those witnesses."""
    project.run("learned", expect=1)
    project.call("learn", "learned", expect=0)
    project.run("learned")
    suite = tomllib.loads((project.root / "matrix.toml").read_text())["suite"]["learned"]
    project.matrix(MATRIX)
    (project.root / "matrix.lock").unlink()
    return suite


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
def test_learn_names_the_newest_kernel(learned, chips):
    witnesses = learned["when"][f"tier={chips.new}"]["witness"]
    assert witnesses[0] in [f"{isa_set} in newest" for isa_set in isa.find_chip(chips.new).own_sets]


@for_each
def test_scan_advises_the_chip_of_the_newest_kernel(project, chips):
    said = project.call("scan", project.results / f"cells/both-{chips.new}/files/kernels", expect=0)
    assert [word for word in (chips.common_set, chips.newest_set, chips.new) if word not in said] == []


@for_each
def test_each_check_fails_the_function_that_breaks_it_and_not_its_twin(project, chips):
    expected = {"bad_register": "registers", "bad_float_register": "registers", "bad_rounding": "state"}
    expected |= {"load": "bounds", "store": "bounds"}
    for suite in ("bad", "linked"):
        (evidence,) = project.record(f"{suite}-{chips.new}")["evidence"]
        trips = {trip["function"]: trip for trip in evidence["trips"]}
        assert {function: trip["check"] for function, trip in trips.items()} == expected
        assert trips["bad_float_register"]["instruction"].startswith("V")
    (evidence,) = project.record(f"nameless-{chips.new}")["evidence"]
    assert "registers" in [trip["check"] for trip in evidence["trips"]]
    assert project.verdict(f"good-{chips.new}") == ("passed", "")


@for_each
def test_a_mutant_survives_only_where_no_test_looks(project, chips):
    listed = json.loads(project.call("coverage", "--json", f"mutated({chips.new})", expect=0))
    mutants = {kernel["function"]: kernel["mutants"] for kernel in listed if kernel["mutants"]}
    fates = {function: kinds["value"] for function, kinds in mutants.items()}
    assert fates == {"add_one": "caught", "add_unchecked": "missed", "square": "caught", "dot": "caught"}
    assert (mutants["square"]["nan"], mutants["dot"]["nan"]) == ("missed", "caught")


def test_a_mutant_leaves_the_nameless_kernel_beside_it_alone(project):
    listed = json.loads(project.call("coverage", "--json", "mutated-nameless", expect=0))
    fates = [kernel["mutants"]["value"] for kernel in listed if kernel["mutants"]]
    assert sorted(fates) == ["caught", "missed"]


@pytest.mark.parametrize(
    ("name", "one", "other", "are_alike"),
    [
        # VAF and VSF, and then XXSPLTIW with two values, and PLXV with two distances from itself.
        ("s390x", "e700100020f3", "e700100020f7", False),
        ("ppc64el", "0000000501000680", "0000000502000680", False),
        ("ppc64el", "00001004100000c8", "01001004200000c8", True),
    ],
)
def test_copies_of_a_kernel_differ_only_in_addresses(name, one, other, are_alike):
    regions = [Region(data=bytes.fromhex(code), address=0, bitness=64, linked=True) for code in (one, other)]
    first, second = (isa.architectures()[name].instruction_at(region, 0) for region in regions)
    assert (first == second) == are_alike


def test_only_its_own_chips_pay_for_an_architecture():
    tools = {name: isa.architectures()[name].tool for name in ("arm64", "riscv64", *CHIPS)}
    assert tools["arm64"] == tools["riscv64"] == FOREIGN_TOOL
    assert len(set(tools.values())) == 1 + len(CHIPS)
