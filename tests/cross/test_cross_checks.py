"""Each check fails an Arm or RISC-V cell whose tests pass, and leaves a correct twin green."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("checked_programs")
NEON, SME, RISCV = CHIPS = ("neoverse-v2", "sme2", "rva23+vlen256")
MATRIX = """
axes.tier = ["neoverse-v2", "sme2", "rva23+vlen256"]

[defaults]
over = ["tier"]
inputs = ["*.cc", "*.S", "*.inc"]
build = '''
case $MATRIX_ARCH in
  arm64) variants="neoverse-v2: sme2:-DSME" flags=-mbranch-protection=standard ;;
  riscv64) variants="rva23+vlen256:" flags="-march=rv64gcv -msave-restore" ;;
esac
for variant in $variants; do
  chip=${variant%:*} options="-O2 -g $flags ${variant#*:} $MATRIX_ARCH.S"
  $CXX $options calls.cc -o calls-$chip
  $CXX $options accesses.cc -o accesses-$chip
done
$CXX $options accesses.cc -static -o static
'''
witness = []
must_cover = []
checks = ["*"]

[suite]
calls.run = "./calls-$MATRIX_TIER bad"
accesses.run = "./accesses-$MATRIX_TIER bad"
twins.run = "./calls-$MATRIX_TIER good && ./accesses-$MATRIX_TIER good"
static = { run = "./static bad", only = "tier=sme2", checks = ["bounds"] }
defaults = { run = "./calls-sme2 bad && ./accesses-sme2 bad", only = "tier=sme2", checks = [] }
"""

#: For each function, the check, and for Arm and RISC-V what it breaks and with which instruction.
BREACHES = {
    "bad_register": ("registers", "x27 MOV", "s11 MV"),
    "bad_float_register": ("registers", "d9 MOVI", "fs1 FMV.D.X"),
    "bad_order_of_restores": ("registers", "x20 RET", "s2 RET"),
    "bad_on_a_late_path": ("registers", "x21 MVN", "s3 NOT"),
    "bad_stack_pointer": ("registers", "stack RET", "stack RET"),
    "bad_before_a_tail_call": ("registers", "x22 MOV", "s4 MV"),
    "bad_caller_of_a_helper": ("registers", "x19 RET", "s1 RET"),
    "bad_generated": ("registers", "x19 MVN", "s1 NOT"),
    "bad_rounding": ("state", "rounding MSR", "rounding FSRMI"),
    "bad_rounding_through_the_c_library": ("state", "rounding MSR", "rounding FSRM"),
    "bad_flushing": ("state", "denormals MSR", None),
    "bad_streaming": ("state", "streaming SMSTART", None),
}
OVERRUNS = {
    "load": "loaded 16 bytes at offset 3 of a heap block of 18 bytes, which goes 1 byte past",
    "load_before": "block of 200 bytes, which starts 1 byte before",
    "load_many": "loaded 64 bytes at offset 1048513 of a heap block of 1,048,576 bytes",
    "store": "stored 16 bytes at offset 0 of a heap block of 15 bytes",
    "store_many": "block of 63 bytes, which goes 1 byte past",
    "masked_load": "loaded 11 bytes at offset 1 of a heap block of 11 bytes",
    "masked_store": "block of 200 bytes, which goes 1 byte past",
    "masked_tile_store": "stored 11 bytes at offset 0",
    "gather": "loaded 4 bytes at offset 98",
    "scatter": "stored 4 bytes at offset 98",
    "scatter_nearby": "stored 4 bytes at offset 198",
}
ABSENT = {
    NEON: {"bad_streaming", "masked_tile_store"},
    SME: {"gather", "scatter", "scatter_nearby"},
    RISCV: {"bad_flushing", "bad_streaming", "masked_tile_store"},
}


@pytest.fixture(scope="module")
def records(shared_docker_project):
    for source in PROGRAMS.iterdir():
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project.results / "cells"


def evidence_of(records, suite, chip):
    (path,) = records.glob(f"{suite}-{chip.partition('+')[0]}*/result.json")
    record = json.loads(path.read_text())
    assert [case["status"] for case in record["cases"]] == ["passed"], record["reason"]
    (evidence,) = record["evidence"]
    assert record["verdict"] == ("failed" if evidence["trips"] else "passed"), record["reason"]
    return evidence


def trips_of(records, suite, chip):
    return {trip["function"]: trip for trip in evidence_of(records, suite, chip)["trips"]}


@pytest.mark.parametrize("chip", CHIPS)
def test_each_broken_convention_names_its_cause_and_no_caller(records, chip):
    trips = trips_of(records, "calls", chip)
    assert trips.keys() == BREACHES.keys() - ABSENT[chip]
    for function, trip in trips.items():
        check, on_arm, on_riscv = BREACHES[function]
        broken, mnemonic = (on_riscv if chip == RISCV else on_arm).split()
        assert (function, trip["check"], trip["instruction"].split()[0]) == (function, check, mnemonic)
        assert broken in trip["problem"]


@pytest.mark.parametrize(("chip", "text"), [(NEON, "mov x27, x0"), (RISCV, "mv s11, a0")])
def test_a_finding_has_its_source_line_and_its_first_test(records, chip, text):
    trip = trips_of(records, "calls", chip)["bad_register"]
    name, line = trip["source"].split(":")
    assert text in (PROGRAMS / name).read_text().split("\n")[int(line) - 1]
    assert trip["test"] == "Dispatch.Register"


@pytest.mark.parametrize("chip", CHIPS)
def test_only_the_accesses_that_leave_a_block_unsafely_trip(records, chip):
    trips = trips_of(records, "accesses", chip)
    assert trips.keys() == OVERRUNS.keys() - ABSENT[chip]
    for function, trip in trips.items():
        assert OVERRUNS[function] in trip["problem"]


@pytest.mark.parametrize("chip", CHIPS)
def test_the_twins_are_green_and_say_what_was_checked(records, chip):
    evidence = evidence_of(records, "twins", chip)
    assert evidence["trips"] == []
    assert evidence["facts"]["checks"] == "registers, state, bounds"
    assert "upper-halves" not in evidence["facts"].get("unchecked", "")


def test_only_registers_and_state_are_on_by_default(records):
    assert trips_of(records, "defaults", SME).keys() == BREACHES.keys()


def test_bounds_is_not_claimed_for_a_static_program(records):
    facts = evidence_of(records, "static", SME)["facts"]
    assert facts["checks"] == "registers, state"
    assert facts["unchecked"].startswith("bounds in static, ")
