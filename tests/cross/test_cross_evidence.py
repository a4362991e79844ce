"""What QEMU's launcher records of a program that is replaced, or that hides its crash."""

import pytest

PROGRAM = """
#include <signal.h>
#include <stdlib.h>
void NAME(void) { asm volatile(".arch_extension dotprod; sdot v0.4s, v1.16b, v2.16b"); }
void give_up(int number) { abort(); }
int main() { signal(SIGILL, give_up); NAME(); }
"""
SCRIPT = """
for name in kernel_one kernel_two; do $CC -DNAME=$name -o $name made.c; done
touch -r kernel_one kernel_two; mkdir replaced aborted
echo '== replaced'
$launch -neoverse-n1 -omix replaced/mix.txt -- sh -c 'for k in kernel_*; do cp -p $k program; ./program; done'
(cd replaced; grep -aoh 'kernel_...' $(grep '^file.*/program' code.tsv | cut -f4))
echo '== aborted'
$launch -cortex-a53 -omix aborted/mix.txt -- sh -c './kernel_one; true' 2>/dev/null
grep ^crash aborted/code.tsv | cut -f3,7
"""


@pytest.fixture(scope="module")
def printed(machine_of):
    return machine_of("arm64").sections(SCRIPT, {"made.c": PROGRAM})


def test_a_program_that_is_overwritten_in_place_keeps_its_own_function_names(printed):
    assert printed["replaced"].split() == ["kernel_one", "kernel_two"]


def test_an_illegal_instruction_is_a_crash_if_its_handler_aborts(printed):
    assert printed["aborted"].split() == ["4", "SDOT"]
