"""Each check of the tier axis fails a cell whose tests pass, and leaves a correct twin green."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("checked_programs")
X86, NEON, SME, RISCV = CHIPS = ("spr", "neoverse-v2", "sme2", "rva23+vlen256")
MATRIX = """
axes.tier = ["spr", "neoverse-v2", "sme2", "rva23+vlen256"]

[defaults]
over = ["tier"]
inputs = ["*.cc", "*.h", "*.S", "*.inc"]
build = '''
accesses=accesses.cc
case $MATRIX_ARCH in
  amd64) variants=spr: flags= accesses="-march=sapphirerapids amd64_accesses.cc" ;;
  arm64) variants="neoverse-v2: sme2:-DSME" flags=-mbranch-protection=standard ;;
  riscv64) variants="rva23+vlen256:" flags="-march=rv64gcv -msave-restore" ;;
esac
for variant in $variants; do
  chip=${variant%:*} options="-O2 -g $flags ${variant#*:}"
  $CXX $options $MATRIX_ARCH.S calls.cc -o calls-$chip
  $CXX $options -c $accesses -o accesses.o
  $CXX $options $MATRIX_ARCH.S accesses.o -o accesses-$chip
done
$CXX $options $MATRIX_ARCH.S accesses.o -static -o static
${STRIP:-strip} calls-$chip -o stripped
'''
witness = []
must_cover = []
checks = ["*"]

[suite]
calls.run = "./calls-$MATRIX_TIER bad"
accesses.run = "./accesses-$MATRIX_TIER bad"
twins.run = "./calls-$MATRIX_TIER good && ./accesses-$MATRIX_TIER good"
stripped = { run = "./stripped bad", only = "tier=spr" }
stripped-twin = { run = "./stripped good", only = "tier=spr" }
excused = { run = "./calls-spr bad", only = "tier=spr", checks = ["!registers in bad_*", "!state"] }
bochs = { run = "./calls-spr bad", only = "tier=spr", engine = "bochs", checks = ["bounds"] }
static = { run = "./static bad", only = ["tier=spr", "tier=sme2"], checks = ["bounds"] }

[suite.defaults]
run = "./calls-$MATRIX_TIER bad && ./accesses-$MATRIX_TIER bad"
only = ["tier=spr", "tier=sme2"]
checks = []
"""

#: For each function, the check, and for x86, Arm and RISC-V what it breaks and with which instruction.
BREACHES = {
    "bad_register": ("registers", "r15 MOV", "x27 MOV", "s11 MV"),
    "bad_float_register": ("registers", None, "d9 MOVI", "fs1 FMV.D.X"),
    "bad_order_of_restores": ("registers", "r12 RET_NEAR", "x20 RET", "s2 RET"),
    "bad_on_a_late_path": ("registers", "r13 NOT", "x21 MVN", "s3 NOT"),
    "bad_stack_pointer": ("registers", "stack pointer RET_NEAR", "stack pointer RET", "stack pointer RET"),
    "bad_before_a_tail_call": ("registers", "r14 MOV", "x22 MOV", "s4 MV"),
    "bad_caller_of_a_helper": ("registers", "r12 RET_NEAR", "x19 RET", "s1 RET"),
    "bad_generated": ("registers", "rbx NOT", "x19 MVN", "s1 NOT"),
    "bad_inline_assembly": ("registers", "r14 NOT", None, None),
    "bad_after_jumps": ("registers", "r13 NOT", None, None),
    "bad_rounding": ("state", "rounding mode LDMXCSR", "rounding MSR", "rounding FSRMI"),
    "bad_rounding_through_the_c_library": ("state", "rounding mode FLDCW", "rounding MSR", "rounding FSRM"),
    "bad_flushing": ("state", "denormals LDMXCSR", "denormals MSR", None),
    "bad_streaming": ("state", None, "streaming SMSTART", None),
    "bad_direction": ("state", "direction flag STD", None, None),
    "bad_comparison": ("state", "direction flag STD", None, None),
    "bad_mmx": ("state", "EMMS PXOR", None, None),
    "bad_x87_control": ("state", "x87 FLDCW", None, None),
    "bad_upper_halves": ("upper-halves", "VZEROUPPER VPCMPEQB", None, None),
}
COLUMNS = {X86: 1, NEON: 2, SME: 2, RISCV: 3}
X86_OVERRUNS = {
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
CROSS_OVERRUNS = {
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
#: The functions of those tables that a chip's programs leave out.
ABSENT = {
    X86: set(),
    NEON: {"bad_streaming", "masked_tile_store"},
    SME: {"gather", "scatter", "scatter_nearby"},
    RISCV: {"masked_tile_store"},
}
for_each = pytest.mark.parametrize("chip", CHIPS)
for_each_emulator = pytest.mark.parametrize("chip", [X86, SME])


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for source in PROGRAMS.iterdir():
        shared_docker_project.write(source.name, source.read_text())
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def evidence_of(project, suite, chip=X86):
    record = project.record(f"{suite}-{chip}")
    assert [case["status"] for case in record["cases"]] == ["passed"], record["reason"]
    (evidence,) = record["evidence"]
    assert record["verdict"] == ("failed" if evidence["trips"] else "passed"), record["reason"]
    return evidence


def trips_of(project, suite, chip):
    trips = evidence_of(project, suite, chip)["trips"]
    by_function = {trip["function"]: trip for trip in trips}
    assert len(by_function) == len(trips)
    return by_function


def breaching(chip):
    return {function for function, row in BREACHES.items() if row[COLUMNS[chip]]} - ABSENT[chip]


@for_each
def test_each_broken_convention_names_its_cause_and_no_caller(project, chip):
    trips = trips_of(project, "calls", chip)
    assert trips.keys() == breaching(chip)
    for function, trip in trips.items():
        check = BREACHES[function][0]
        broken, mnemonic = BREACHES[function][COLUMNS[chip]].rsplit(" ", 1)
        assert (function, trip["check"], trip["instruction"].split()[0]) == (function, check, mnemonic)
        assert broken in trip["problem"]


@pytest.mark.parametrize(
    ("chip", "text"), [(X86, "mov %rdi, %r15"), (NEON, "mov x27, x0"), (RISCV, "mv s11, a0")]
)
def test_a_finding_has_its_source_line_and_its_first_test(project, chip, text):
    trip = trips_of(project, "calls", chip)["bad_register"]
    name, line = trip["source"].split(":")
    assert text in (PROGRAMS / name).read_text().split("\n")[int(line) - 1]
    assert trip["test"] == "Dispatch.Register"


def test_a_stripped_program_is_checked_too(project):
    problems = " ".join(trip["problem"] for trip in evidence_of(project, "stripped")["trips"])
    assert [word for word in ("r15", "direction flag", "EMMS", "VZEROUPPER") if word not in problems] == []
    assert evidence_of(project, "stripped-twin")["trips"] == []


@for_each
def test_only_the_accesses_that_leave_a_block_unsafely_trip(project, chip):
    overruns = X86_OVERRUNS if chip == X86 else CROSS_OVERRUNS
    trips = trips_of(project, "accesses", chip)
    assert trips.keys() == overruns.keys() - ABSENT[chip]
    for function, trip in trips.items():
        assert overruns[function] in trip["problem"]


@for_each
def test_the_twins_are_green_and_say_what_was_checked(project, chip):
    evidence = evidence_of(project, "twins", chip)
    only_on_x86 = ", upper-halves" if chip == X86 else ""
    assert evidence["trips"] == []
    assert evidence["facts"]["checks"] == f"registers, state, bounds{only_on_x86}"
    assert "upper-halves" not in evidence["facts"].get("unchecked", "")


@for_each_emulator
def test_only_registers_and_state_are_on_by_default(project, chip):
    assert trips_of(project, "defaults", chip).keys() == breaching(chip) - {"bad_upper_halves"}


def test_an_excused_function_does_not_pass_the_blame_to_its_callers(project):
    evidence = evidence_of(project, "excused")
    assert (evidence["trips"], evidence["facts"]["checks"]) == ([], "registers")


@for_each_emulator
def test_bounds_is_not_claimed_for_a_static_program(project, chip):
    evidence = evidence_of(project, "static", chip)
    assert evidence["facts"]["checks"] == "registers, state"
    assert evidence["facts"]["unchecked"].startswith("bounds in static, ")
    assert any("bounds in static" in note for note in evidence["notes"])


def test_bochs_claims_no_check(project):
    facts = evidence_of(project, "bochs")["facts"]
    assert "checks" not in facts
    assert [name for name in ("registers", "state", "bounds") if name not in facts["unchecked"]] == []
