"""QEMU's fast paths, against the code that they replace."""

import os

import pytest

from orchestrator.axes.tier import isa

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
    "armhf": {"cortex-a15": ("n", 3000)},
}
#: The chips that use fast/singles.h: the option for their fused products, and one of those.
FUSING_CHIPS = {
    "power9": ("-mcpu=power9", "XVMADD"),
    "z14": ("-march=z14", "VFMASB"),
    "la364": ("-mlsx", "VFMADD.S"),
}
SEED = int(os.environ.get("PROOFMATRIX_TEST_SEED", "1"))
BOTH_WAYS = """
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
    chip = next(iter(TRIALS[request.param]))
    lines = [BOTH_WAYS, "$CC -O1 -static random_instructions.c random_instructions.S -o random"]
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


@pytest.mark.parametrize("chip", FUSING_CHIPS)
def test_fused_singles_leave_the_same_results_and_flags(machine_of, chip):
    option, mnemonic = FUSING_CHIPS[chip]
    script = f"{BOTH_WAYS}$CC -O2 {option} -static fused_singles.c -lm -o fused; both fused {chip} ./fused"
    sections = machine_of(isa.find_chip(chip).architecture).sections(script)
    assert mnemonic in sections["fast fused counts"]
    assert sections["plain fused"].endswith("status 0")
    assert sections["fast fused"] == sections["plain fused"]


@pytest.mark.parametrize("architecture", [*TRIALS, "ppc64el", "s390x", "loong64"])
def test_branches_see_changes_to_their_targets(machine_of, architecture):
    chip = isa.architectures()[architecture].build_chip
    script = f"{BOTH_WAYS}$CC -O1 -static branches.c -o branches; both branches {chip} ./branches"
    sections = machine_of(architecture).sections(script)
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
