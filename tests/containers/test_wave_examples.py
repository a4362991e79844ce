"""The wave suites of this project's own matrix, as they are and with bugs planted in a copy."""

import shutil
from fnmatch import fnmatchcase

import pytest

from tests.support import REPOSITORY

# A selection of cases must still meet the suite's `subgroup_ops` witness.
REDUCTION = "reduce.sum_of_65"


@pytest.fixture
def project(docker_project):
    shutil.copytree(REPOSITORY / "examples", docker_project.root / "examples")
    shutil.copy(REPOSITORY / "matrix.toml", docker_project.root)
    return docker_project


def edit(project, name, old, new):
    path = project.root / name
    text = path.read_text()
    assert text.count(old) == 1, f"{name} no longer has the text that this test changes"
    path.write_text(text.replace(old, new))


def plant(project, name, old, new):
    edit(project, f"examples/wave-linalg/{name}", old, new)


def run_some(project, cells, globs, expect=0):
    """A partial run, which is quicker, and has a results folder of its own."""
    project.run(*cells, "--", REDUCTION, *globs, expect=expect)
    project.results = project.root / "matrix-results" / "partial"


def cases(project, slug, status):
    """Name -> message."""
    found = project.record(slug)["cases"]
    return {f"{c['classname']}.{c['name']}": c.get("message", "") for c in found if c["status"] == status}


def assert_proven(project, *sizes):
    measured = {cell: (found["verdict"], found["lanes"]) for cell, found in project.junit().items()}
    cells = [("wave-linalg", size) for size in sizes] + [("ggml", size) for size in sizes]
    cells += [("wgpu", size) for size in sizes if size in (8, 32, 64)]
    assert measured == {f"{suite}({size})": ("passed", str(size)) for suite, size in cells}


def test_the_wide_sizes_pass_and_the_report_shows_their_measured_lanes(project):
    project.nox("-s", "wave(32)", "wave(64)", "wave(128)")
    assert_proven(project, 32, 64, 128)


def test_on_a_range_each_case_runs_at_each_size(project):
    project.nox("-s", "wave(8..32)", "--", f"{REDUCTION}_*", "multiply.s8_*")
    project.results = project.root / "matrix-results" / "partial"
    assert project.verdict("wave-linalg-8..32") == ("passed", "")
    assert {f"{REDUCTION}_at_{size}" for size in (8, 16, 32)} < cases(
        project, "wave-linalg-8..32", "passed"
    ).keys()


def test_a_ballot_cut_to_32_bits_passes_at_32_and_is_caught_at_64(project):
    edit(project, "examples/wgpu/histogram.wgsl", " + votes.y + votes.z + votes.w", "")
    project.run("wgpu(32)", "wgpu(64)", expect=1)
    assert project.verdict("wgpu-32") == ("passed", "")
    assert {name.partition("[")[0].rpartition(".")[2] for name in cases(project, "wgpu-64", "failed")} == {
        "test_histogram"
    }


def test_the_narrow_sizes_pass_and_matrix_cases_skip_with_a_reason_at_4(project):
    project.run("wave=4", "wave=8", "wave=16")
    assert_proven(project, 4, 8, 16)
    skipped = cases(project, "wave-linalg-4", "skipped")
    assert len(skipped) == 5
    assert all("no cooperative matrix at 4 lanes" in reason for reason in skipped.values())
    assert not cases(project, "wave-linalg-8", "skipped")


def test_ggml_without_its_variable_exits_0_and_is_unproven(project):
    edit(project, "matrix.toml", 'env = { GGML_VK_VISIBLE_DEVICES = "0" }\n', "")
    project.run("ggml(32)", expect=1)
    verdict, reason = project.verdict("ggml-32")
    assert verdict == "unproven"
    assert "0 cases passed, and min_cases is 50" in reason

    # With no report to count, the exit status is the one case, and only the layer can tell.
    edit(project, "matrix.toml", "min_cases = 50\n", "junit = []\n")
    project.run("ggml(32)", expect=1)
    assert [case["status"] for case in project.record("ggml-32")["cases"]] == ["passed"]
    verdict, reason = project.verdict("ggml-32")
    assert verdict == "unproven"
    assert reason.startswith("the command exited with 0, but no compute dispatch was submitted")


def test_ggml_failures_become_failing_cases(project):
    project.write(
        "printed.txt",
        """
          MEAN(type=f32,ne=[33,1,1,1]): \x1b[1;32mOK\x1b[0m
          MEAN(type=f16,ne=[1,1,1,1]): not supported [Vulkan0]
        [CUMSUM] ERR = 7.3 > 0.1   CUMSUM(type=f32,ne=[127,5,4,3]): \x1b[1;31mFAIL\x1b[0m
          Backend Vulkan0: \x1b[1;31mFAIL\x1b[0m
        Failing tests:
          CUMSUM(type=f32,ne=[127,5,4,3])
        """,
    )
    project.matrix("""
        [suite.parse]
        run = "awk -f examples/ggml/junit.awk printed.txt > report.xml"
        junit = "report.xml"
    """)
    project.run(expect=1)
    assert [(case["status"], case.get("message", "")) for case in project.record("parse")["cases"]] == [
        ("passed", ""),
        ("skipped", "not supported [Vulkan0]"),
        ("failed", "[CUMSUM] ERR = 7.3 > 0.1 FAIL"),
    ]


def test_a_lane_mapping_that_is_wrong_only_above_16_lanes_is_caught_there(project):
    plant(project, "shaders/matrices.glsl", "+ gl_SubgroupInvocationID", "+ gl_SubgroupInvocationID % 16")
    cells = ["wave-linalg(16)", "wave-linalg(32)", "wave-linalg(64)"]
    run_some(project, cells, ["elements.*_f32_*", "drain.*_f32_*"], expect=1)
    assert project.verdict("wave-linalg-16") == ("passed", "")
    mapped = {f"elements.Accumulator_f32_{n}x{n}" for n in (8, 16)}
    mapped |= {f"drain.f16_f16_f32_f32_{n}x{n}x{n}" for n in (8, 16)}
    assert cases(project, "wave-linalg-16", "passed").keys() == mapped | {REDUCTION}
    for slug in ("wave-linalg-32", "wave-linalg-64"):
        assert project.verdict(slug)[0] == "failed"
        assert cases(project, slug, "failed") == dict.fromkeys(
            mapped, "m[0] of lane 16 is no cell of the tile"
        )


def test_a_column_major_load_read_as_row_major_is_caught(project):
    load = "FROM_STRIDE, gl_CooperativeMatrixLayout"
    plant(project, "shaders/copy.comp", f"{load}ColumnMajor", f"{load}RowMajor")
    run_some(project, ["wave-linalg(32)"], ["round_trip.A_s8_16x16_*"], expect=1)
    assert project.verdict("wave-linalg-32")[0] == "failed"
    failed = cases(project, "wave-linalg-32", "failed")
    assert failed.keys() == {f"round_trip.A_s8_16x16_columns_to_{to}" for to in ("rows", "columns")}
    assert all(fnmatchcase(message, "target[[]*] is *, not *") for message in failed.values())


def test_a_transposed_operand_is_caught_and_uniform_inputs_that_miss_it_prove_nothing(project):
    load = "b_values, 0, N, gl_CooperativeMatrixLayout"
    plant(project, "shaders/multiply.comp", f"{load}RowMajor", f"{load}ColumnMajor")
    run_some(project, ["wave-linalg(32)"], ["multiply*"], expect=1)
    assert project.verdict("wave-linalg-32")[0] == "failed"
    caught = cases(project, "wave-linalg-32", "failed")
    assert len(caught) == 16
    assert all(fnmatchcase(message, "D[[]*] is *, not *") for message in caught.values())

    plant(project, "oracle.hpp", "int(random() % (2 * limit + 1))", "1")
    run_some(project, ["wave-linalg(32)"], ["multiply*"], expect=1)
    verdict, reason = project.verdict("wave-linalg-32")
    assert (verdict, "the same value in the matrix operation" in reason) == ("unproven", True), reason
    assert cases(project, "wave-linalg-32", "passed").keys() == caught.keys() | {REDUCTION}
