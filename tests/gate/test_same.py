"""`same` blocks the gate when chips that all pass their tests write different bits."""

import json
import shutil

import pytest

# It sums in as many lanes as the chip has, unless it is told to use four everywhere.
SUM = r"""
    #include <stdio.h>
    int main(int count, char **arguments) {
        int lanes = count > 1 ? 4 : __builtin_cpu_supports("avx512f") ? 16 : 8;
        float partial[16] = {0}, total = 0;
        for (int n = 0; n < 100000; n++) partial[n % lanes] += 1.0f / (n + 1);
        for (int n = 0; n < lanes; n++) total += partial[n];
        printf("sum\n%a\n", total);
        return total < 12 || total > 12.2;
    }
"""
MATRIX = """
    [axes]
    tier = ["hsw", "zen3", "skx"]
    seed = ["1", "2"]

    [defaults]
    over = ["tier"]
    apt = ["gcc", "libc6-dev"]
    inputs = ["sum.c", "old.txt"]
    build = "gcc -O1 sum.c -o sum"
    must_cover = []
    witness = []
    same = ["*.txt"]

    [suite.bug]
    run = "./sum > out.txt"

    [suite.good]
    over = ["tier", "seed"]
    run = "./sum fixed > out.txt; echo $MATRIX_SEED > seed.txt"

    [suite.extra]
    run = "echo > out.txt; [ $MATRIX_TIER != skx ] || echo > extra.txt"

    [suite.narrowed]
    run = "echo > out.txt; echo $MATRIX_TIER | grep -c skx > own.txt || true"
    when."tier=skx".same = ["out.txt"]

    [suite.silent]
    only = "tier=hsw"
    run = "./sum"

    [suite.alone]
    only = "tier=hsw"
    run = "./sum > out.txt"
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    shared_docker_project.write("sum.c", SUM)
    shared_docker_project.write("old.txt", "An input is no output.")
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def gate(project, *folders):
    return json.loads(project.call("gate", "--json", *folders, expect=1))


def differences(project, *folders):
    blockers = gate(project, *folders)["blockers"]
    return {blocker["subject"]: blocker["reason"] for blocker in blockers if blocker["kind"] == "differs"}


def test_only_the_suites_whose_chips_disagree_block(project):
    assert project.verdict("bug-skx")[0] == "passed"
    assert differences(project).keys() == {"bug", "extra"}


def test_the_reason_gives_the_sides_and_the_first_difference(project):
    one, other = (project.results.joinpath(f"cells/bug-{chip}/files/out.txt") for chip in ("hsw", "skx"))
    pairs = enumerate(zip(one.read_bytes(), other.read_bytes(), strict=False), 1)
    byte = next(number for number, (a, b) in pairs if a != b)
    reason = differences(project)["bug"]
    assert "out.txt differs between bug(hsw) = bug(zen3) and bug(skx)" in reason
    assert f"at byte {byte}, in line 2" in reason
    assert one.read_text().split()[1] in reason and other.read_text().split()[1] in reason


def test_a_file_that_only_one_chip_writes_is_a_difference(project):
    assert "extra(hsw) did not write it" in differences(project)["extra"]


def test_a_cell_that_writes_no_such_file_is_unproven(project):
    verdict, reason = project.verdict("silent-hsw")
    assert verdict == "unproven"
    assert "'*.txt'" in reason


def test_a_cell_without_a_peer_is_noted(project):
    (note,) = (note for note in gate(project)["notes"] if "`same`" in note)
    assert "alone(hsw)" in note


def test_records_alone_are_compared_across_folders(project, tmp_path):
    for chip in ("hsw", "skx"):
        folder = tmp_path / "shards" / chip / "cells" / f"bug-{chip}"
        folder.mkdir(parents=True)
        shutil.copy(project.results / "cells" / f"bug-{chip}" / "result.json", folder)
    assert differences(project, tmp_path / "shards") == {
        "bug": "out.txt differs between bug(hsw) and bug(skx)"
    }


@pytest.mark.parametrize(("cell", "blocks"), [("bug(skx)", False), ("bug(hsw)", True)])
def test_a_waiver_leaves_only_its_cells_out(project, cell, blocks):
    waiver = f'[[gate.waiver]]\ncells = "{cell}"\nverdicts = ["differs"]\nreason = "r"\nuntil = 2999-01-01\n'
    matrix = project.root / "matrix.toml"
    before = matrix.read_text()
    matrix.write_text(before + waiver)
    try:
        assert ("bug" in differences(project)) == blocks
    finally:
        matrix.write_text(before)


def test_a_suite_without_a_built_in_axis_is_refused(host_project):
    host_project.matrix("[suite.s]\nrun = 'true'\nsame = 'out.txt'")
    assert "matrix.toml:3" in host_project.call("list", expect=2)
