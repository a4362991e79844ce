"""What `pass_env` does to the stored kernels of a real program on the translator."""

import json

import pytest

from tests.running.test_secrets import holders

PROGRAM = """
#include <stdlib.h>
__attribute__((noipa)) void add_avx2(int n) { while (n--) asm volatile("vpaddd %ymm0, %ymm0, %ymm0"); }
int main(int argc, char **argv) { add_avx2(atoi(argv[1])); }
"""
MATRIX = """
axes.tier = ["hsw"]
[suite.s]
over = "tier"
apt = ["gcc", "libc6-dev"]
pass_env = ["ITERATIONS", "PROFILE", "PASSWORD", "TOKEN"]
build = "mkdir -p release && gcc -O1 t.c -o release/t"
run = '''
export PYTEST_CURRENT_TEST="t.py::test_login[$PASSWORD] (call)"
$PROFILE/t $ITERATIONS "--password=$PASSWORD" "--token=$TOKEN"
'''
must_cover = "release/t"
witness = "AVX2"
"""
PASSED = {
    "ITERATIONS": "100000",
    "PROFILE": "release",
    "PASSWORD": "corr3ct'horse-battery",
    "TOKEN": "x".join(map(str, range(1000, 1150))),
}


@pytest.fixture(scope="module")
def project(shared_docker_project):
    shared_docker_project.write("t.c", PROGRAM)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(env=PASSED)
    return shared_docker_project


def test_a_value_that_would_be_quoted_or_cut_is_masked_first(project):
    assert not holders(project.results, "horse") + holders(project.results, PASSED["TOKEN"][:20])
    assert "--token=***" in project.call("coverage", "--json", expect=0)


def test_the_name_of_a_test_that_reached_a_kernel_is_masked(project):
    (unit,) = project.record("s-hsw")["evidence"][0]["coverage"]["units"]
    assert unit["tests"] == ["t.py::test_login[***]"]


def test_a_passed_number_or_word_changes_no_count_and_no_name(project):
    (unit,) = json.loads((project.results / "cells/s-hsw/evidence/kernels.json").read_text())["units"]
    assert (unit["file"], unit["hits"]) == ("release/t", [100000])
    project.call("learn", "--replace", env=PASSED, expect=0)
    learned = (project.root / "matrix.toml").read_text()
    assert "in add_avx2" in learned and "[*]" not in learned
