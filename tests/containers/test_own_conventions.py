"""Correct code whose compiler or library has a convention of its own does not trip `registers`."""

import pytest

COUNTER = """
register long counter asm("r15");
#ifdef COUNTS
__attribute__((noinline)) void count(void) { counter++; SLIP; }
#else
void count(void);
int main(void) { counter = 1; count(); return counter != 2; }
#endif
"""
UNAWARE = "void count(void); int main(void) { count(); __builtin_exit(0); }"
CONVENTION = """
#include <stdlib.h>
__attribute__((noinline)) long CONVENTION spread(long a, long b) {
    __asm__ volatile("not %%rbx; not %%r12; not %%r13" : : : "rbx", "r12", "r13");
    return a + b;
}
__attribute__((noinline)) void slip(void) { SLIP; }
int main(int count, char **words) { slip(); exit(spread(count, 2) != 3); }
"""
GREENLETS = """
import random

import greenlet

def take_turns():
    for _ in range(10):
        if len(ring) < 40:
            ring.append(greenlet.greenlet(take_turns))
        # The C frames of `map` make the stacks differ in depth.
        switch = random.choice([one for one in ring if not one.dead]).switch
        list(map(lambda _: switch(), [0])) if random.randrange(2) else switch()

random.seed(1)
ring = [greenlet.greenlet(take_turns)]
while alive := [one for one in ring if not one.dead]:
    alive[0].switch()
"""
MATRIX = """
axes.tier = ["hsw"]

[defaults]
over = ["tier"]
apt = ["gcc", "clang-19", "libc6-dev"]
inputs = ["*.c", "*.py"]
build = '''
slip='-DSLIP=__asm__ volatile("not %r14")'
gcc -O2 -g -DCOUNTS -DSLIP= -c counter.c -o count.o
gcc -O2 -g -DCOUNTS "$slip" -c counter.c -o slip.o
gcc -O2 -g counter.c count.o -o global
gcc -O2 -g counter.c slip.o -o global-slip
gcc -O2 -g -ffixed-r15 unaware.c count.o -o fixed
gcc -O2 -g unaware.c count.o -o unaware
none='-DCONVENTION=__attribute__((preserve_none))'
clang-19 -O2 -g "$none" -DSLIP= convention.c -o none
clang-19 -O2 -g "$none" "$slip" convention.c -o none-slip
clang-19 -O2 -g '-DCONVENTION=__attribute__((swiftasynccall))' -DSLIP= convention.c -o swift
'''
run = "./$MATRIX_SUITE"
witness = []
must_cover = []

[suite]
global = {}
global-slip = {}
fixed = {}
unaware = {}
none = {}
none-slip = {}
swift = {}

[suite.greenlet]
apt = ["python3-pip"]
setup = "pip install --quiet --break-system-packages greenlet==3.5.6"
build = ":"
code = ["*greenlet*"]
run = "python3 greenlets.py"
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    files = {
        "counter.c": COUNTER,
        "unaware.c": UNAWARE,
        "convention.c": CONVENTION,
        "greenlets.py": GREENLETS,
    }
    for name, text in files.items():
        shared_docker_project.write(name, text)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


@pytest.mark.parametrize("suite", ["global", "fixed", "none", "swift", "greenlet"])
def test_a_register_that_both_sides_know_to_change_is_no_breach(project, suite):
    assert project.verdict(f"{suite}-hsw") == ("passed", "")
    (rows,) = project.results.glob(f"cells/{suite}-hsw/evidence/tier/*/code.tsv")
    assert "\nbreach\t" in rows.read_text()


@pytest.mark.parametrize(
    ("suite", "function", "register"),
    [("global-slip", "count", "r14"), ("unaware", "count", "r15"), ("none-slip", "slip", "r14")],
)
def test_any_other_change_still_is_one(project, suite, function, register):
    record = project.record(f"{suite}-hsw")
    assert [case["status"] for case in record["cases"]] == ["passed"]
    (trip,) = record["evidence"][0]["trips"]
    assert (record["verdict"], trip["function"]) == ("failed", function)
    assert trip["problem"] == f"returned with the callee-saved register {register} changed"
