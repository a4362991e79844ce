"""Seeded and special inputs reach a back end through its input files."""

import numpy as np
import pytest

from tests.tosa.samples import F32, function, npy
from tests.tosa.test_tosa_execution import INT_ABS, cast, model

CLAMP = function("tosa.clamp %x {min_val = -3.40282347E+38 : f32, max_val = 3.40282347E+38 : f32} : (T) -> T")
CEIL = function("tosa.ceil %x : (T) -> T").replace("<4x", "<16x")
ADD = model("%a: T, %b: T", "%r = tosa.add %a, %b : (T, T) -> T\nreturn %r : T", "T")
NETWORK = function("tosa.tanh %x : (T) -> T", "tosa.add %0, %x : (T, T) -> T", result="%1")
X, N = np.array([-0.5, 0, 0.25, 1], "f4"), np.arange(4, dtype="i4")
CLAMPING = "np.clip(x[0], -3.40282347e38, 3.40282347e38)"
BACK_END = """import glob, numpy as np
x = [np.load(file) for file in sorted(glob.glob("{name}/m/input-*.npy"))]
np.save("{name}/m/output-0.npy", {output})
"""
BOTH, GIVE = "1 also ran on special inputs", "give_inputs = true"
# The model, its committed inputs, the back end's output, more keys, the verdict and words of the record.
SUITES = {
    "clamps": (CLAMP, [X], f"{CLAMPING}.astype('f4')", "", "passed", BOTH),
    "drops-the-clamp": (CLAMP, [X], "x[0]", "", "failed", "on special inputs, drops-the-clamp/m/output-0"),
    "excused": (CLAMP, [X], "x[0]", "special_inputs = false", "passed", "1 matched"),
    "loses-nan": (F32, [X], "np.where(x[0] == x[0], abs(x[0]), 0)", "", "failed", "model's is nan"),
    "flushes": (CEIL, [np.tile(X, 4)], "np.ceil(x[0] * (abs(x[0]) >= 2**-126))", "", "passed", BOTH),
    "keeps-subnormals": (CEIL, [np.tile(X, 4)], "np.ceil(x[0])", "", "passed", BOTH),
    "network": (NETWORK, [X], "np.tanh(x[0]) + x[0]", "", "passed", BOTH),
    "adds": (ADD, [N, N], "x[0] + x[1]", "", "passed", BOTH),
    "adds-as-floats": (ADD, [N, N], "(x[0].astype('f4') + x[1].astype('f4')).astype('i4')", "", "failed", ""),
    "saturates": (cast("f32", "i8"), [X], "np.rint(x[0]).clip(-128, 127).astype('i1')", "", "passed", BOTH),
    "wraps": (cast("f32", "i8"), [X], "np.rint(x[0]).astype('i1')", "", "failed", "on special inputs"),
    "own-inputs": (F32, [X], "np.array([0.5, 0, 0.25, 1], 'f4')", "", "passed", "were not tested"),
    "given": (INT_ABS, [], "abs(x[0])", GIVE, "passed", BOTH),
    "negative-end": (INT_ABS, [N], "np.where(x[0] < -999, 0, abs(x[0]))", "", "failed", "is 2147483647"),
    "given-wrong": (F32, [], "x[0]", GIVE, "failed", "elements differ"),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    text = "axes.tosa = '1.0+INT+FP'\n[defaults]\nover = 'tosa'\nwitness = []\n"
    # This gives numpy, in an image that other tests build too.
    text += "apt = ['python3-onnxruntime', 'python3-pytest']\n"
    for name, (mlir, inputs, output, keys, *_) in SUITES.items():
        project.write(f"models/{name}/m.mlir", mlir)
        project.write(f"{name}.py", BACK_END.format(name=name, output=output))
        for number, array in enumerate(inputs):
            project.write(f"{name}/m/input-{number}.npy", "").write_bytes(npy(array))
        text += f"[suite.{name}]\nmodels = 'models/{name}/m.mlir'\nvectors = '{name}'\n"
        text += f"run = 'python3 {name}.py'\n{keys}\n"
    project.matrix(text)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", SUITES)
def test_verdict(ran, name):
    *_, verdict, words = SUITES[name]
    record = ran.record(f"{name}-1.0+INT+FP")
    assert record["verdict"] == verdict, record
    assert words in str(record).replace("\\'", "'")


def test_inputs_that_nothing_would_read_are_refused(host_project):
    host_project.matrix(f"axes.tosa = '1.0+FP'\n[suite.s]\nover = 'tosa'\nmodels = 'm'\n{GIVE}")
    assert "nothing would read the inputs" in host_project.call("list", expect=2)
