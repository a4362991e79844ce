"""Each run of a wave range counts for `same` and for the cell's other axis, and not only the last."""

import shutil

import numpy as np
import pytest

from tests.containers.three_axes import _DISPATCH, _SHADER
from tests.support import REPOSITORY
from tests.tosa.samples import F32, npy

# `sum` exits with 0 only in the first run, at 32 lanes.
MATRIX = """
axes = { wave = ["16..32"], tosa = ["1.0+FP"] }

[defaults]
over = "wave"
inputs = ["sum.*", "*.hpp", "*.mlir", "**/*.npy"]
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = "g++ -std=c++20 sum.cpp -o sum -lvulkan && glslang --target-env vulkan1.3 sum.comp -o sum.spv"

[defaults.when."suite=model-*"]
models = "m.mlir"
vectors = "v"
special_inputs = false

[suite]
same-right = { same = "out", run = "./sum || true; echo 1 >out" }
same-wrong = { same = "out", run = "if ./sum; then echo 2; else echo 1; fi >out" }

[suite.model-right]
over = ["wave", "tosa"]
run = "./sum || true; cp right.npy v/m/output-0.npy"

[suite.model-wrong]
over = ["wave", "tosa"]
run = "if ./sum; then cp v/m/input-0.npy v/m/output-0.npy; else cp right.npy v/m/output-0.npy; fi"
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project, values = shared_docker_project, np.array([-0.5, 0, 0.25, 1], "f4")
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    project.write("sum.comp", _SHADER)
    project.write("sum.cpp", _DISPATCH)
    project.write("m.mlir", F32)
    project.write("v/m/input-0.npy", "").write_bytes(npy(values))
    project.write("right.npy", "").write_bytes(npy(abs(values)))
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.mark.parametrize(
    ("suite", "verdict", "words"),
    [
        ("same-right", "passed", ""),
        ("same-wrong", "failed", "at 16, the files of `same` differ from those of the first run: out"),
        ("model-right", "passed", ""),
        ("model-wrong", "failed", "cases failed: m.mlir"),
    ],
)
def test_a_wrong_output_at_the_first_size_is_not_hidden_by_the_last(ran, suite, verdict, words):
    (folder,) = ran.results.glob(f"cells/{suite}-*")
    found, reason = ran.verdict(folder.name)
    assert (found, words in reason) == (verdict, True), reason
