"""Neither our own shortcuts nor chance catch a mutant, and no check of the tests' is overlooked."""

import json
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("mutated_programs")
# `given OPTION` says whether the launcher has that option. It stands in for a clock or a coin.
GIVEN = """#!/bin/sh
for process in /proc/[0-9]*; do
  case $(tr '\\0' ' ' <$process/cmdline) in */launch\\ *" $1"*) exit 0;; esac
done 2>/dev/null
exit 1
"""
MATRIX = """
axes = { tier = ["hsw", "snb"], operation = ["add", "sub"] }

[defaults]
over = ["tier"]
only = ["tier=hsw"]
inputs = ["*.c", "given"]
apt = ["g++", "make"]
build = "gcc -O2 -mavx2 -mfma -shared -fPIC kernels.c -o libk.so && gcc -O1 traps.c ./libk.so -o traps"
witness = []
must_run = []
must_catch = ["is_ascii"]

[suite]
option.run = ["./traps print", 'echo "100% tests passed"; test $# = 0']
option-twin.run = ["./traps check", 'echo "100% tests passed"; test $# = 0']
slow.run = "./traps often; ! ./given '-mutant '"
slow-twin.run = "./traps often; ./traps check"
death = { run = "./traps death || true; ./traps crash || exit 1", may_crash = ["traps"] }
death-twin = { run = "./traps death || true; ./traps check", may_crash = ["traps"] }
skip = { run = "./traps skip >out.tap", junit = "out.tap" }
step = { run = ["./traps xfail >out.tap", "./traps check"], junit = "out.tap", xfail."*known" = "it is" }
same-alone = { run = "./traps print >out", same = "out" }
same = { run = "./traps print >out", same = "out", only = ["tier=*"] }
never = { run = "./traps check", must_catch = ["is_ascii", "matmul"] }
failing.run = "./traps print; ! ./given '-test_lines'"
rebuilt.run = '''
gcc -O2 -mavx2 -mfma -shared -fPIC -Wl,--build-id=uuid kernels.c -o libk.so
./traps check'''

[suite.namesakes]
build = '''
for op in add sub; do
  gcc -O1 -mavx2 -shared -fPIC -DOPERATION=_mm256_${op}_epi32 step.c -o lib$op.so
  gcc -O1 steps.c ./lib$op.so -o $op
done'''
run = "./sub || true; ./add"
must_catch = ["step"]

[suite.inlined]
build = "gcc -g -O2 -mavx2 -shared -fPIC inlined.c -o libi.so && gcc -O1 steps.c ./libi.so -o steps"
run = "./steps"
must_catch = ["*"]

[suite.builds]
over = ["tier", "operation"]
build = '''
gcc -O1 -mavx2 -shared -fPIC -DOPERATION=_mm256_${MATRIX_OPERATION}_epi32 step.c -o libstep.so
gcc -O1 steps.c ./libstep.so -o steps'''
run = "./steps || test $MATRIX_OPERATION = sub"
must_catch = ["step"]
"""
STEP = "#include <immintrin.h>\nvoid step(__m256i_u *a) { a[0] = OPERATION(a[0], a[1]); }"
INLINED = """
#include <immintrin.h>
volatile int rounds = 1;
__m256i_u ignored[2];
static inline void add_avx2(__m256i_u *a) {
  for (int i = 0; i < rounds; i++) a[i] = _mm256_abs_epi32(_mm256_add_epi32(a[i], a[i + 1]));
}
static inline void mul_avx2(__m256i_u *a) {
  for (int i = 0; i < rounds; i++) a[i] = _mm256_abs_epi32(_mm256_mullo_epi32(a[i], a[i + 1]));
}
void step(__m256i_u *a) { add_avx2(a); mul_avx2(ignored); }
"""
STEPS = "void step(int *); int main(void) { int a[16] = {[0] = 2, [8] = 1}; step(a); return a[0] != 3; }"


@pytest.fixture(scope="module")
def project(shared_docker_project):
    project = shared_docker_project
    for name in ("kernels.c", "traps.c"):
        project.write(name, (PROGRAMS / name).read_text())
    project.write("given", GIVEN, mode=0o755)
    project.write("step.c", STEP)
    project.write("inlined.c", INLINED)
    project.write("steps.c", STEPS)
    project.matrix(MATRIX)
    project.said = project.run(expect=3)
    return project


@pytest.fixture(scope="module")
def fates(project):
    rows = json.loads(project.call("coverage", "--json", expect=0))
    return {row["suite"]: row["mutants"]["value"] for row in rows if row["mutants"]}


def blockers(project):
    found = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    reasons = dict.fromkeys((each["subject"] for each in found), "")
    for each in found:
        reasons[each["subject"]] += each["reason"]
    return reasons


@pytest.mark.parametrize(
    ("suite", "fate"),
    [
        ("option", "missed"),
        ("option-twin", "caught"),
        ("slow", "timeout"),
        ("slow-twin", "caught"),
        ("death", "crashed"),
        ("death-twin", "caught"),
        ("skip", "missed"),
        ("step", "caught"),
        ("same-alone", "missed"),
        ("same", "caught"),
        ("rebuilt", "unchanged"),
        ("builds", "missed"),
        ("failing", None),
    ],
)
def test_fate(fates, suite, fate):
    assert fates.get(suite) == fate


def test_the_gate_blocks_on_what_no_mutant_has_shown(project):
    found = blockers(project)
    assert found.keys() == {
        "option",
        "skip",
        "same-alone",
        "never",
        "failing",
        "rebuilt",
        "builds",
        "namesakes",
        "inlined",
    }
    assert "step gave wrong results" in found["namesakes"]
    assert "mul_avx2 gave wrong results" in found["inlined"]
    assert "matmul, which no passing cell ran" in found["never"]
    assert "have not been tried" in found["failing"]
    assert "even with no mutant" in project.said
    assert "did not find its code again" in found["rebuilt"]


def test_a_caught_build_does_not_answer_for_an_untried_one(project):
    (path,) = project.results.glob("cells/builds-*sub*/result.json")
    before = path.read_text()
    record = json.loads(before)
    for unit in record["evidence"][0]["coverage"]["units"]:
        unit.pop("mutants", None)
    path.write_text(json.dumps(record))
    try:
        assert "have not been tried" in blockers(project)["builds"]
    finally:
        path.write_text(before)


def test_one_flaky_failure_catches_nothing(docker_project, tmp_path):
    count = tmp_path / "runs"
    for name in ("kernels.c", "traps.c"):
        docker_project.write(name, (PROGRAMS / name).read_text())
    # The ordinary run is the first, and the mutant's first try is the second.
    docker_project.matrix(f"""
        axes.tier = ["hsw"]
        [suite.s]
        over = ["tier"]
        inputs = ["*.c"]
        build = "gcc -O2 -mavx2 -mfma -c kernels.c && gcc -O1 traps.c kernels.o -o traps"
        run = './traps print; echo >>"{count}"; test $(wc -l <"{count}") != 2'
        witness = []
        must_catch = ["is_ascii"]
    """)
    assert "the value mutant of is_ascii: missed" in docker_project.run("--runtime", "host")

    count.unlink()
    matrix = docker_project.root / "matrix.toml"
    asking = matrix.read_text()
    matrix.write_text(asking.replace('must_catch = ["is_ascii"]', ""))
    assert "is_ascii: caught" in docker_project.run("--runtime", "host", "--mutate")
    matrix.write_text(asking)
    assert "is_ascii: missed" in docker_project.run("--runtime", "host", "--resume")


PYTEST = """
import ctypes, time

def is_ascii():
    return ctypes.CDLL("./libk.so").is_ascii(bytes(32), 32)

def test_text():
    is_ascii()

def test_text_closely():
    assert is_ascii()

def test_long_enough_for_a_shortcut():
    time.sleep(2)
"""


@pytest.mark.parametrize(
    ("left_out", "junit", "fate"),
    [
        ("closely", '"report.xml"', "missed"),
        ("closely", "[]", "missed"),
        ("nothing", '"report.xml"', "caught by test_k.test_text_closely"),
    ],
)
def test_a_test_that_the_suite_leaves_out_catches_nothing(docker_project, left_out, junit, fate):
    docker_project.write("kernels.c", (PROGRAMS / "kernels.c").read_text())
    docker_project.write("test_k.py", PYTEST)
    docker_project.matrix(f"""
        axes.tier = ["hsw"]
        [suite.s]
        over = ["tier"]
        build = "gcc -O2 -mavx2 -mfma -shared -fPIC kernels.c -o libk.so"
        run = '"{sys.executable}" -m pytest --junitxml=report.xml'
        junit = {junit}
        env = {{ PYTEST_ADDOPTS = "-k 'not {left_out}'", PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}
        witness = []
    """)
    assert f"the value mutant of is_ascii: {fate}" in docker_project.run("--runtime", "host", "--mutate")
