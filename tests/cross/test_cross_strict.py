"""Mistakes that a real Arm or RISC-V chip punishes fail the cell and are named. Their mended twins pass."""

import json

import pytest

from tests.cross.conftest import PROGRAMS

STRICT = "rva23+vlen128+strict-align"
AUTHENTICATION = "failed pointer authentication at"
STALE = "the code was written and not flushed"
#: The name of a mistake in strict.c, a chip, and the words of its failure. With none, the chip forgives it.
MISTAKES = [
    ("stack", "neoverse-v2", f"{AUTHENTICATION} AUTIASP in wrong_stack"),
    ("stack", "neoverse-v1", f"{AUTHENTICATION} RET in wrong_stack"),
    ("stack", "neoverse-n1", ""),
    ("key", "neoverse-v2", f"{AUTHENTICATION} RETAA in wrong_key"),
    ("unsigned", "neoverse-v2", f"{AUTHENTICATION} AUTIASP in never_signed"),
    ("pad", "neoverse-v2", "missing BTI landing pad at MOV in without_pad"),
    ("once", "neoverse-v2", ""),
    *((name, chip, STALE) for name in ("once", "again", "protected") for chip in ("neoverse-n1", "rv64gc")),
    ("running", "neoverse-n1", STALE),
    ("shared", "neoverse-n1", STALE),
    ("pages", "neoverse-v2", ""),
    ("pages", "neoverse-v2+page16k", "status 1"),
    ("pages", "neoverse-v2+page64k", "status 1"),
    ("cycles", "rv64gc", "use RDTIME"),
    ("words", "rva23+vlen128", ""),
    *((name, STRICT, "aligned to 4 bytes") for name in ("words", "masked", "whole", "strided", "indexed")),
]
DEFAULTS = """
[defaults]
over = "tier"
inputs = ["strict.*"]
build = "$CC -O1 strict.c strict.S -o strict"
witness = []

[suite.sanitizers]
only = ["tier=neoverse-n1", "tier=neoverse-v2"]
when."tier=neoverse-n1".apt = ["zlib1g:{arch}"]
build = "$CC -fsanitize=address,undefined strict.c strict.S -o strict"
run = "./strict nothing"
env.ASAN_OPTIONS = "detect_leaks=0"
"""


@pytest.fixture(scope="module")
def records(shared_docker_project):
    project = shared_docker_project
    for name in ("strict.c", "strict.S"):
        project.write(name, (PROGRAMS / name).read_text())
    lines = [f"axes.tier = {json.dumps(sorted({chip for _, chip, _ in MISTAKES}))}", DEFAULTS]
    for number, (name, chip, words) in enumerate(MISTAKES):
        only = f"only = 'tier={chip}'"
        lines.append(f"[suite.bug{number}]\n{only}\nrun = './strict {name}'")
        if words:
            lines.append(f"[suite.good{number}]\n{only}\nrun = './strict {name} mended'")
    project.matrix("\n".join(lines))
    project.run(expect=1)
    return lambda suite, chip: project.record(f"{suite}-{chip}")


@pytest.mark.parametrize(("name", "chip", "words"), MISTAKES)
def test_a_mistake_fails_where_the_real_chip_punishes_it(records, name, chip, words):
    number = MISTAKES.index((name, chip, words))
    bug = records(f"bug{number}", chip)
    assert bug["verdict"] == ("failed" if words else "passed"), bug.get("reason")
    if words:
        assert words in bug["reason"]
        twin = records(f"good{number}", chip)
        assert twin["verdict"] == "passed", twin.get("reason")


@pytest.mark.parametrize("chip", ["neoverse-n1", "neoverse-v2"])
def test_the_sanitizers_start_with_and_without_packages_of_the_architecture(records, chip):
    record = records("sanitizers", chip)
    assert record["verdict"] == "passed", record.get("reason")
