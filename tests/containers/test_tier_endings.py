"""Crashes and killed processes, on the real translator and the real QEMU. One run serves them all."""

import json
from pathlib import Path

import pytest

PASSED, FAILED, UNPROVEN = "passed", "failed", "unproven"
#: Chip -> its vector set, and the instruction that only `multiply` runs.
CHIPS = {"hsw": ("AVX2", "VPMULLD"), "neoverse-v2": ("SVE", "SDOT")}
HINT = 'may_crash = ["t"]'
SERVER = "./t serve & ./t await"
#: `timeout` passes the signal on to its whole process group.
STOPPED = "timeout 600 ./t {} & ./t await; kill $!; wait"
MULTIPLIES = {"witness": "{multiply}"}
LAUNCH = '"$MATRIX_LAUNCHER"'
#: Suite -> its command, its other keys, its verdict, and words of its evidence. Every command exits with 0.
CELLS = {
    "script": ("./outer.sh", {}, FAILED, "in fault (t+0x"),
    "script-named": ("./outer.sh", {"may_crash": "t"}, PASSED, "segmentation fault"),
    "named-by-path": ("cd bin; ! ./u fault", {"may_crash": "bin/*"}, PASSED, ""),
    "another-named": ("./outer.sh", {"may_crash": ["*", "!t"]}, FAILED, HINT),
    "make": ("make -i crash", {}, FAILED, "started by make"),
    "substitution": ('echo "$(./t fault)"', {}, FAILED, HINT),
    "abort": ("./t abort || true", {}, FAILED, "abort in t"),
    "raised": ("./t raise || true", {}, FAILED, "arithmetic fault in t"),
    "raised-illegal": ("./t raise-illegal || true", {}, FAILED, HINT),
    "raised-illegal-driven": ("./t drive ./t raise-illegal", {}, PASSED, "SIGILL in t"),
    "raised-named": ("./t raise || true", {"may_crash": "t"}, PASSED, ""),
    "null": ("./t null || true", {}, FAILED, "it jumped to the address 0x0,"),
    "helper": ("./t; perl -e 'unpack q(p), pack q(Q), 8' || true", {}, FAILED, "reach the address 0x8"),
    "helper-named": ("./t; perl -e 'kill ABRT, $$' || true", {"may_crash": "perl*"}, PASSED, "abort in perl"),
    "trap": ("./t trap || true", {}, FAILED, HINT),
    "wrapper": ("timeout 60 ./t abort || true", {}, FAILED, "started by timeout"),
    "wrapper-named": ("timeout 60 ./t abort || true", {"may_crash": "t"}, PASSED, ""),
    "shell-replaced": ("sh -c './t fault & exec ./t' | cat", {}, FAILED, HINT),
    "orphan": ("./t orphan | cat", {}, FAILED, "its parent had ended"),
    "death-test": ("./t death-test | cat", {}, PASSED, "abort in t"),
    "driver": ("./t drive bin/u fault", {}, PASSED, "segmentation fault"),
    "driver-and-shell": ("./t drive ./t fault; ./outer.sh", {}, FAILED, HINT),
    "probe": ("./t probe | cat", {}, PASSED, ""),
    "launch": (f"{LAUNCH} ./t fault || true", {"wrap": False}, FAILED, HINT),
    "native-driver": (f"perl -e 'exit !system @ARGV' {LAUNCH} ./t fault", {"wrap": False}, PASSED, ""),
    "killed": (SERVER, {"witness": "{multiply}"}, UNPROVEN, "killed `./t serve`"),
    "killed-by-script": (f"{SERVER}; kill $!; wait", MULTIPLIES, UNPROVEN, "killed `./t serve`"),
    "killed-by-wrapper": (STOPPED.format("serve"), MULTIPLIES, UNPROVEN, "`./t serve`"),
    "killed-with-driver": (STOPPED.format("drive ./t serve"), MULTIPLIES, UNPROVEN, "`./t serve`"),
    "server-stopped-by-script": (f"{SERVER}; kill $!; wait", {}, PASSED, "`./t serve`"),
    "server-stopped-by-test": ("./t stop-server", MULTIPLIES, PASSED, ""),
    "server-exits": ("./t serve politely & ./t await; kill $!; wait", MULTIPLIES, PASSED, ""),
    "awaited": ("./t multiply & wait $!", {"witness": "{multiply}"}, PASSED, ""),
    "server": (SERVER, {}, PASSED, "`./t serve`"),
    "server-forbidden": (SERVER, {"witness": ["{set}", "{multiply} == 0"]}, UNPROVEN, "a witness forbids"),
}
DEFAULTS = """
[defaults]
over = "tier"
apt = ["gcc", "g++", "libc6-dev", "make"]
build = "${CC:-gcc} -O1 endings.c -o t && mkdir -p bin && cp t bin/u && chmod +x outer.sh"
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    project.write("endings.c", (Path(__file__).with_name("tier_programs") / "endings.c").read_text())
    project.write("outer.sh", "#!/bin/sh\nsh inner.sh\n")
    project.write("inner.sh", 'for how in fault ""; do ./t $how; done\n')
    project.write("Makefile", "crash:\n\t./t fault\n")
    lines = [f"axes.tier = {json.dumps(list(CHIPS))}", DEFAULTS]
    for name, (run, keys, _, _) in CELLS.items():
        others = {"run": run, **keys}
        witness = json.dumps(others.pop("witness", "{set}"))
        lines.append(f"[suite.{name}]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in others.items()]
        for chip, (isa_set, multiply) in CHIPS.items():
            lines.append(f'when."tier={chip}".witness = {witness.format(set=isa_set, multiply=multiply)}')
    project.matrix("\n".join(lines))
    project.run(expect=1)
    return project


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", CELLS)
def test_the_verdict_and_its_words(ran, name, chip):
    *_, verdict, words = CELLS[name]
    record = ran.record(f"{name}-{chip}")
    (evidence,) = record["evidence"]
    said = " ".join([evidence.get("reason", ""), *evidence["facts"].values()])
    assert (record["verdict"], evidence["verdict"]) == (verdict, verdict), said
    assert words in said
