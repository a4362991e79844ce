"""The translator writes other code on other hosts, and each kind is tested on whatever host this is."""

import json

import pytest

from tests.emulator.test_emulator_chips import forms
from tests.emulator.test_emulator_linux import CASES

#: The oldest host. With no SSE4A it is taken for Intel's, where indirect jumps have another lookup.
HASWELL = (
    "-avx2_host -host_lacks "
    "sse4a,adx,rdseed,rdpid,clflushopt,clwb,clzero,pku,waitpkg,movdiri,movdir64b,serialize,cmpccxadd"
)
STAND_INS = "sums seeds processor-id keys cache-lines fields"


def assert_held(run, cases):
    assert (run.stdout.decode().split(), run.stderr, run.status) == (cases.split(), b"", 0)


@pytest.mark.parametrize("host", ["", HASWELL], ids=["own", "haswell"])
def test_an_instruction_that_the_host_lacks_has_its_effect(translator, host):
    assert_held(translator(f"launch -zen3 {host} -- stand_ins {STAND_INS}"), STAND_INS)


@pytest.mark.parametrize("program", CASES)
def test_a_program_finds_the_same_on_haswell(translator, program):
    chip, cases = CASES[program]
    assert_held(translator(f"launch -{chip} {HASWELL} -checks registers,state -- {program} {cases}"), cases)


@pytest.mark.parametrize("chip", ["gnr", "arl"])
def test_the_same_instructions_are_legal_on_haswell(translator, chip):
    files = {"forms": "".join(f"{code.hex()}\n" for code, _, _ in forms())}
    own, haswell = (translator(f"launch -{chip} {host} -- probe <forms", files) for host in ("", HASWELL))
    assert (haswell.status, haswell.stderr) == (0, b"")
    assert json.loads(haswell.stdout)["illegal"] == json.loads(own.stdout)["illegal"]


def test_an_instruction_that_the_host_is_said_to_lack_is_emulated(translator):
    run = translator(f"launch -zen3 {HASWELL} -slow_instructions slow -- stand_ins fields")
    assert "EXTRQ" in run.file("slow")


def test_an_unknown_flag_of_the_host_runs_nothing(translator):
    run = translator("launch -hsw -host_lacks adx,sse5 -- echo ran")
    assert (run.status, run.stdout) == (125, b"")
    assert b"'sse5'" in run.stderr
