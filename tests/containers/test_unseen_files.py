"""Bochs cannot say in which file an instruction ran, so its totals cover no file."""

import json

import pytest

KERNEL = 'void add(void) { for (int i = 0; i < 500; i++) __asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0"); }'
MATRIX = """
axes.tier = "hsw"
[suite.s]
over = "tier"
apt = ["gcc", "libc6-dev"]
build = "gcc -O1 -shared k.c -o libk.so && gcc -O1 t.c k.c -o copy && gcc t.c ./libk.so -o user"
must_cover = "libk.so"
"""


@pytest.fixture
def run(tier_project):
    tier_project.write("k.c", KERNEL)
    tier_project.write("t.c", "void add(void); int main(void) { add(); }")

    def run_with(keys, expect=0):
        tier_project.matrix(MATRIX + keys)
        tier_project.run(expect=expect)

    return run_with


def test_a_library_is_covered_only_where_it_was_seen_to_run(tier_project, run):
    run("run = './copy'\nwitness = 'AVX2'\nengine = 'bochs'")
    decision = json.loads(tier_project.call("gate", "--json", expect=1))
    assert "AVX2" in decision["uncovered"]["s"]
    assert any("remove `engine`" in note for note in decision["notes"])
    run("run = './user'\nwitness = 'AVX2'")
    tier_project.call("gate", expect=0)


def test_a_witness_is_still_learned_from_the_totals(tier_project, run):
    run("run = './user'\nengine = 'bochs'", expect=1)
    assert '["AVX2 >= ' in tier_project.call("learn", expect=0)
