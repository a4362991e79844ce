"""Signals, processes and generated code.

Bochs runs a real kernel, so it shows that the cases expect what Linux does.
"""

import os

import pytest

CASES = {
    "signals": (
        "spr",
        "probe overflow not-executable misaligned division resume lazy-binding interrupted-calls cancel "
        "suspend bad-pointers no-room-for-frame",
    ),
    "generated": (
        "spr",
        "in-place reprotected mapped-twice moved across-pages read-by-kernel rewrites-itself "
        "rewrites-busy-page rewrites-through-alias",
    ),
    "processes": ("spr", "spawn by-descriptor scripts from-thread no-descriptors own-surroundings"),
    "instructions": ("srf", "compare-and-add direct-stores short-wait"),
}
STRESS_RUNS = int(os.environ.get("STRESS_RUNS", "20"))


@pytest.mark.parametrize("program", CASES)
def test_a_program_finds_what_it_would_on_the_chip(shell, program):
    chip, cases = CASES[program]
    run = shell(f"on {chip} {program} {cases}")
    assert (run.stdout.decode().split(), run.stderr, run.status) == (cases.split(), b"", 0)
    assert run.file("sde-error.txt") is None


def test_a_chip_without_lzcnt_runs_it_as_a_bit_scan(shell):
    run = shell("on nhm instructions bit-scan")
    assert run.stdout == b"bit-scan\n"
    # Bochs counts the instruction as it is written, and the translator as it is run.
    assert ("LZCNT" in run.counts()) == (shell.emulator == "bochs")


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-no-pie -z execstack"])
def test_every_kind_of_executable_runs(shell, linking):
    run = shell(f"gcc -pthread {linking} -o made /usr/local/bin/generated.c && on spr ./made in-place moved")
    assert (run.stdout, run.status) == (b"in-place\nmoved\n", 0)


def test_code_on_an_executable_stack(shell):
    source = """static int apply(int (*function)(void)) { return function(); }
    int main(int count) { int nested(void) { return count + 6; } return apply(nested); }"""
    assert (
        shell("gcc -w -z execstack -o nested nested.c && on hsw ./nested", {"nested.c": source}).status == 7
    )


def test_counts_survive_fork_exec_and_sigkill(shell):
    assert shell("on spr processes abrupt-ends").counts()["VPABSQ"] == 5000


def test_counts_are_exact_over_more_processes_than_there_are_slots(translator):
    assert translator("on spr processes many").counts()["VPABSQ"] == 2500


def test_counts_are_exact_under_stress(translator):
    run = translator(
        f"""for run in $(seq {STRESS_RUNS}); do
            on spr stress >expected || exit
            grep -wE '^(VPAVG[BW]|VPSUBD|VPTERNLOGQ)' mix.txt | tr -s ' ' | diff expected - || exit
            grep -c VPSUBD.180000 expected
        done"""
    )
    assert (run.stdout, run.stderr, run.status) == (b"1\n" * STRESS_RUNS, b"", 0)
