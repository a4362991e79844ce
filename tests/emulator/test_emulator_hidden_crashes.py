"""An illegal instruction is reported even if a handler turns it into another failure that is then ignored."""

REPORTS_AND_EXITS = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
void give_up(int number) { fprintf(stderr, "signal %d", number); exit(2); }
int main() { signal(SIGILL, give_up); asm volatile("vpdpbssd %xmm2, %xmm1, %xmm0"); }
"""
PROBES = ["handler-succeeds", "forked-probe", "jumps-back fail", "jumps-back abort", "steps-over abort"]


def test_a_handler_that_aborts_or_reports_and_exits_has_crashed(shell):
    run = shell(
        "gcc -o made made.c && on spr sh -c 'crashes handler-aborts; ./made; true'",
        {"made.c": REPORTS_AND_EXITS},
    )
    assert (run.status, run.file("sde-error.txt").count(" vpdpbssd\n")) == (0, 2)


def test_a_probe_that_recovers_has_not_crashed_even_if_the_process_fails_later(bochs):
    commands = "; ".join(f"crashes {cases} >/dev/null; echo $?" for cases in PROBES)
    run = bochs(f"on spr sh -c '{commands}'")
    assert (run.stdout.decode().split(), run.file("sde-error.txt")) == (["0", "0", "1", "134", "134"], None)
