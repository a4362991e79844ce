"""A cell that is slow, or that times out, names the instructions that took its time."""

import pytest

# It runs one instruction for the seconds of CPU time that it is given.
# The translator leaves an infinity to Bochs's handler.
SPIN = r"""
#include <stdlib.h>
#include <time.h>

#ifdef __x86_64__
#define PREPARE "vpternlogd $255, %zmm16, %zmm16, %zmm16; vpslld $23, %zmm16, %zmm16\n"
#define SLOW "vgetexpps %zmm16, %zmm17"
#define QUICK "vpaddd %zmm16, %zmm16, %zmm17"
#else
#define PREPARE ".arch_extension sve2-bitperm\n mov z16.b, #-1\n"
#define SLOW "bdep z17.b, z16.b, z16.b"
#define QUICK "eor z17.d, z16.d, z18.d"
#endif

int main(int count, char **words)
{
    while (clock() < atof(words[2]) * CLOCKS_PER_SEC)
        for (int round = 0; round < 2000; round++)
            if (words[1][0] == 's')
                __asm__ volatile(PREPARE ".rept 50\n" SLOW "\n.endr");
            else
                __asm__ volatile(PREPARE ".rept 50\n" QUICK "\n.endr");
    return count != 3;
}
"""
MATRIX = """
[axes]
tier = ["spr", "neoverse-v2"]

[defaults]
over = "tier"
inputs = ["spin.c"]
build = "${CC:-gcc} -O1 spin.c -o spin"
witness = []
timeout = 120
when."tier=spr".apt = ["gcc", "libc6-dev"]

[suite.slow]
run = "./spin slow 3"

[suite.quick]
run = "./spin quick 2"

[suite.slow-forever]
run = "./spin slow 100"
timeout = 4

[suite.quick-forever]
run = "./spin quick 100"
timeout = 4

[suite.waiting]
only = "tier=spr"
run = "sleep 100"
timeout = 4
"""
CHIPS = pytest.mark.parametrize(
    ("chip", "slow", "quick"), [("spr", "VGETEXPPS", "VPADDD"), ("neoverse-v2", "BDEP", "EOR")]
)


@pytest.fixture(scope="module")
def project(shared_docker_project):
    shared_docker_project.write("spin.c", SPIN)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def notes(project, slug):
    assert project.verdict(slug)[0] == "passed"
    (evidence,) = project.record(slug)["evidence"]
    return " ".join(evidence.get("notes", ()))


@CHIPS
def test_a_note_names_the_slow_instruction_that_took_most_of_the_time(project, chip, slow, quick):
    assert f"went into {slow}, which" in notes(project, f"slow-{chip}")
    assert quick not in notes(project, f"quick-{chip}")


@CHIPS
def test_a_timeout_names_the_instruction_although_the_launcher_was_killed(project, chip, slow, quick):
    for suite, words in {"slow": f"went into {slow} (", "quick": f"vector ones were {quick} ("}.items():
        verdict, reason = project.verdict(f"{suite}-forever-{chip}")
        assert verdict == "failed"
        assert words in reason
        assert "timed out after 4 s" in reason


def test_a_cell_that_only_waited_blames_no_instruction(project):
    assert project.verdict("waiting-spr")[1].startswith("run timed out")
