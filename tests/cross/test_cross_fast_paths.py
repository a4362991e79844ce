"""QEMU's fast paths, against the code that they replace."""

import os

import pytest

#: For each chip, the kinds of instructions in random_instructions.c, and how many to try.
TRIALS = {
    "arm64": {
        "neoverse-n1": ("n", 1000),
        "neoverse-v2": ("nz", 3000),
        "neoverse-v1": ("z", 1000),
        "a64fx": ("nz", 1000),
        "sme2": ("zm", 300),
    },
    "riscv64": {"rva23+vlen128": ("vf", 3000), "rva23+vlen256": ("v", 1000), "rva23+vlen1024": ("v", 400)},
}
BRANCHING_CHIPS = {"arm64": "neoverse-v2", "riscv64": "rva23+vlen128"}
SEED = int(os.environ.get("PROOFMATRIX_TEST_SEED", "1"))
SCRIPT = """
$CC -O1 -static random_instructions.c random_instructions.S -o random
$CC -O1 -static branches.c -o branches
both() {
    name=$1 chip=$2; shift 2
    for way in fast plain; do
        # The same size of environment, so that the C library does the same work.
        switch=PROOFMATRIX_PLAIN_NONE=1; [ $way = fast ] || switch=PROOFMATRIX_PLAIN_QEMU=1
        rm -rf out; mkdir out
        echo "== $way $name"; env $switch $launch -$chip -mix -omix out/mix.txt -- "$@"; echo "status $?"
        echo "== $way $name counts"; cat out/mix.txt
    done
}
"""


@pytest.fixture(scope="module", params=TRIALS)
def runs(request, machine_of):
    chip = BRANCHING_CHIPS[request.param]
    lines = [SCRIPT, f"both branches {chip} ./branches"]
    lines.append(f"both operations {chip} env QEMU_LOG=op QEMU_LOG_FILENAME=/dev/stdout ./random")
    for chip, (kinds, cases) in TRIALS[request.param].items():
        lines.append(f"both {chip} {chip} ./random {kinds} {cases} {SEED}")
    return request.param, machine_of(request.param).sections("\n".join(lines))


def test_the_two_ways_are_different_code(runs):
    _, sections = runs
    assert " fast_value " in sections["fast operations"]
    assert " goto_ptr " in sections["plain operations"]
    assert " fast" not in sections["plain operations"]


def test_random_instructions_leave_the_same_registers_flags_memory_and_signals(runs):
    architecture, sections = runs
    for chip, (_, cases) in TRIALS[architecture].items():
        fast, plain = sections[f"fast {chip}"].splitlines(), sections[f"plain {chip}"].splitlines()
        assert plain[cases] == "status 0"
        assert sum(" ran " in line for line in plain) > cases / 4
        assert [ours for ours, theirs in zip(fast, plain, strict=True) if ours != theirs] == [], chip


def test_random_instructions_are_counted_alike(runs):
    architecture, sections = runs
    for chip in TRIALS[architecture]:
        assert "*total" in sections[f"fast {chip} counts"]
        assert sections[f"fast {chip} counts"].strip() == sections[f"plain {chip} counts"].strip()


def test_branches_see_changes_to_their_targets(runs):
    architecture, sections = runs
    expected = [
        "first: value 1 value 1",
        "rewritten: value 2 value 2",
        "not executable: signal 11 signal 11",
        "executable again: value 2 value 2",
        "unmapped: signal 11 signal 11",
        "mapped again: value 3 value 3",
    ]
    if architecture == "arm64":
        expected += [
            "before BTI: value 3 value 3",
            "with BTI: value 3 signal 4",
            "after BTI: value 3 value 3",
        ]
    expected += ["thread: 0.50"] * 3 + ["status 0"]
    assert sections["fast branches"].splitlines() == expected
    assert sections["plain branches"].splitlines() == expected
