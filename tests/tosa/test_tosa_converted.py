"""Networks with a dynamic batch. Those in converted/ are as tosa-converter-for-tflite 2026.2.0 wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.tosa.samples import BF16, DYNAMIC
from tests.tosa.test_tosa_execution import write_vectors

CONVERTED = Path(__file__).with_name("converted")
X = np.arange(-6, 6, dtype="f4").reshape(3, 4)
FLATTEN = """func.func @main(%x: tensor<?x4xf32>) -> tensor<?x2xf32> {
    %s = tosa.const_shape {values = dense<[-1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %r = tosa.reshape %x, %s : (tensor<?x4xf32>, !tosa.shape<2>) -> tensor<?x2xf32>
    %a = tosa.abs %r : (tensor<?x2xf32>) -> tensor<?x2xf32>
    return %a : tensor<?x2xf32>
}"""
BATCHED = DYNAMIC.replace("<?x", "<?x4x")
PIN = "pin_batch = true"
# The target, the model, its input and output, more keys, the verdict and words of the record.
SUITES = {
    "folded": ("1.0+FP", FLATTEN, X, abs(X).reshape(6, 2), PIN, "passed", "1 matched"),
    "wrong": ("1.0+FP", FLATTEN, X, X.reshape(6, 2), PIN, "failed", "6 of 12 elements differ"),
    "unpinned": ("1.0+FP+nolevel", FLATTEN, X, X, "", "failed", PIN),
    "no-level": ("1.0+FP+nolevel", DYNAMIC, X[0], abs(X[0]), "", "passed", "1 matched"),
    "of-three": ("1.0+FP+nolevel", BATCHED, X, abs(X), "", "passed", "1 matched"),
    "refused": ("1.0+FP", BF16.replace("<4x", "<?x"), X, X, PIN, "failed", "refused/m.mlir:2"),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    text = "axes.tosa = ['1.0+FP', '1.0+FP+nolevel']\ndefaults.over = 'tosa'\n"
    for name, (target, model, given, output, keys, *_) in SUITES.items():
        project.write(f"{name}/m.mlir", model)
        write_vectors(project, f"{name}/m", [given], [output])
        text += (
            f"[suite.{name}]\nonly = 'tosa={target}'\nmodels = '{name}/*.mlir'\nvectors = '{name}'\n{keys}\n"
        )
    project.matrix(text)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", SUITES)
def test_verdict(ran, name):
    target, *_, verdict, words = SUITES[name]
    record = ran.record(f"{name}-{target}")
    assert record["verdict"] == verdict, record
    assert words in str(record)


def test_converted_networks_go_from_init_to_a_green_gate(docker_project):
    shutil.copytree(CONVERTED, docker_project.root / "models")
    docker_project.call("init", expect=0)
    assert "2 executed" in docker_project.run()
    docker_project.call("gate", expect=0)
    found = docker_project.call("scan", *(docker_project.root / "models").glob("*.mlir"), expect=0)
    assert "nolevel" not in found
    assert PIN in found
