"""Each check of the tier axis fails a cell whose tests pass, and leaves a correct twin green."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("checked_programs")
MATRIX = """
axes.tier = ["spr"]

[defaults]
over = ["tier"]
apt = ["g++", "make"]
build = '''
g++ -O2 -g -pthread calls.cc kernels.S -o calls
g++ -O2 -s -pthread calls.cc kernels.S -o stripped
g++ -O2 -g -march=sapphirerapids -c accesses.cc
g++ accesses.o -o accesses
g++ -static accesses.o -o static
'''
witness = []
must_cover = []
checks = ["*"]

[suite]
calls.run = "./calls bad"
twins.run = "./calls good && ./stripped good && ./accesses good"
stripped.run = "./stripped bad"
accesses.run = "./accesses bad"
static = { run = "./static bad", checks = ["bounds"] }
defaults = { run = "./calls bad && ./accesses bad", checks = [] }
excused = { run = "./calls bad", checks = ["!registers in bad_*", "!state"] }
bochs = { run = "./calls bad", engine = "bochs", checks = ["bounds"] }
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for source in PROGRAMS.iterdir():
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def evidence_of(project, suite):
    record = json.loads((project.results / f"cells/{suite}-spr/result.json").read_text())
    assert [case["status"] for case in record["cases"]] == ["passed"], record["reason"]
    (evidence,) = record["evidence"]
    assert record["verdict"] == ("failed" if evidence["trips"] else "passed"), record["reason"]
    return evidence


def trips_of(project, suite):
    trips = evidence_of(project, suite)["trips"]
    by_function = {trip["function"]: trip for trip in trips}
    assert len(by_function) == len(trips)
    return by_function


BREACHES = {
    "bad_register": ("registers", "r15", "MOV"),
    "bad_order_of_pops": ("registers", "r12", "RET"),
    "bad_on_a_late_path": ("registers", "r13", "NOT"),
    "bad_stack_pointer": ("registers", "stack pointer", "RET"),
    "bad_before_a_tail_call": ("registers", "r14", "MOV"),
    "bad_caller_of_a_helper": ("registers", "r12", "RET"),
    "bad_inline_assembly": ("registers", "r14", "NOT"),
    "bad_after_jumps": ("registers", "r13", "NOT"),
    "bad_generated": ("registers", "rbx", "NOT"),
    "bad_direction": ("state", "direction flag", "STD"),
    "bad_comparison": ("state", "direction flag", "STD"),
    "bad_mmx": ("state", "EMMS", "PXOR"),
    "bad_x87_control": ("state", "x87", "FLDCW"),
    "bad_rounding": ("state", "rounding mode", "LDMXCSR"),
    "bad_rounding_through_the_c_library": ("state", "rounding mode", "FLDCW"),
    "bad_flushing": ("state", "denormals", "LDMXCSR"),
    "bad_upper_halves": ("upper-halves", "VZEROUPPER", "VPCMPEQB"),
}
OVERRUNS = {
    "load": "loaded 32 bytes at offset 3 of a heap block of 34 bytes, which goes 1 byte past",
    "load_aligned_by_luck": "block of 27 bytes, which goes 5 bytes past",
    "load_before": "block of 200 bytes, which starts 1 byte before",
    "load_a_vector_too_many": "block of 32 bytes, which goes 32 bytes past",
    "load_after_realloc": "block of 36 bytes",
    "store": "stored 16 bytes at offset 4 of a heap block of 16 bytes, which goes 4 bytes past",
    "store_aligned": "block of 63 bytes",
    "store_in_a_large_block": "block of 1,048,576 bytes",
    "masked_load": "loaded 12 bytes",
    "masked_store": "stored 11 bytes",
    "compress": "stored 12 bytes",
    "sign_masked_store": "stored 16 bytes",
    "gather": "loaded 4 bytes at offset 98",
    "scatter": "stored 4 bytes at offset 98",
    "load_tile": "loaded 12 bytes at offset 41",
}


@pytest.mark.parametrize("function", BREACHES)
def test_a_broken_convention_names_its_cause(project, function):
    check, broken, mnemonic = BREACHES[function]
    trip = trips_of(project, "calls")[function]
    assert trip["check"] == check
    assert broken in trip["problem"]
    assert trip["instruction"].startswith(mnemonic)


def test_the_callers_of_a_broken_function_are_not_blamed(project):
    assert trips_of(project, "calls").keys() == BREACHES.keys()


def test_a_finding_has_its_source_line_and_its_first_test(project):
    trip = trips_of(project, "calls")["bad_register"]
    name, line = trip["source"].split(":")
    assert "mov %rdi, %r15" in (PROGRAMS / name).read_text().split("\n")[int(line) - 1]
    assert trip["test"] == "Dispatch.Register"


def test_a_stripped_program_is_checked_too(project):
    problems = " ".join(trip["problem"] for trip in evidence_of(project, "stripped")["trips"])
    assert [word for word in ("r15", "direction flag", "EMMS", "VZEROUPPER") if word not in problems] == []


@pytest.mark.parametrize("function", OVERRUNS)
def test_an_access_outside_its_block_is_measured(project, function):
    assert OVERRUNS[function] in trips_of(project, "accesses")[function]["problem"]


def test_loads_that_cannot_cross_a_page_pass(project):
    assert trips_of(project, "accesses").keys() == OVERRUNS.keys()


def test_the_twins_are_green_and_say_what_was_checked(project):
    evidence = evidence_of(project, "twins")
    assert evidence["trips"] == []
    assert evidence["facts"]["checks"] == "registers, state, bounds, upper-halves"


def test_only_registers_and_state_are_on_by_default(project):
    assert trips_of(project, "defaults").keys() == BREACHES.keys() - {"bad_upper_halves"}


def test_an_excused_function_does_not_pass_the_blame_to_its_callers(project):
    evidence = evidence_of(project, "excused")
    assert (evidence["trips"], evidence["facts"]["checks"]) == ([], "registers")


def test_bounds_is_not_claimed_for_a_static_program(project):
    evidence = evidence_of(project, "static")
    assert evidence["facts"]["checks"] == "registers, state"
    assert evidence["facts"]["unchecked"].startswith("bounds in static, ")
    assert any("bounds in static" in note for note in evidence["notes"])


def test_bochs_claims_no_check(project):
    facts = evidence_of(project, "bochs")["facts"]
    assert "checks" not in facts
    assert [name for name in ("registers", "state", "bounds") if name not in facts["unchecked"]] == []
