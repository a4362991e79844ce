"""A model of one operator is judged by the specification's accuracy rule, and a network by our tolerances."""

import math

import ml_dtypes
import numpy as np
import pytest

from tests.tosa.samples import ABS, function
from tests.tosa.test_tosa_execution import constant, model, rescale, write_vectors

TARGET = "1.0+INT+FP+bf16+fp8e4m3+inexactround"
X = np.array([0.3, 1.7, 2.9, 0.011])
TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
RANDOM = np.random.RandomState(0)


def row(text, inputs, exact, dtype=np.float32):
    """A model, its inputs, its correctly rounded output, and an output that is a little too far off."""
    inputs = [each.astype(dtype) for each in inputs]
    right = exact(*(each.astype(np.float64) for each in inputs))
    # The specification asks for only half of the bits of a sine or cosine.
    error = 5e-3 if exact in (np.sin, np.cos) else 5e-5
    if dtype is not np.float32:
        error = 0.3
    return text, inputs, right.astype(dtype), (right * (1 + error)).astype(dtype)


def one_op(op, arguments, result, attributes="", zeros=0, element="f32"):
    """A model of one op, whose last operands are zero points."""
    types = [f"tensor<{shape}x{element}>" for shape in arguments]
    names = [f"%a{number}" for number in range(len(types))]
    zero, output = f"tensor<1x{element}>", f"tensor<{result}x{element}>"
    call = f"tosa.{op} {', '.join(names + ['%z'] * zeros)} {attributes}"
    body = f"%r = {call} : ({', '.join(types + [zero] * zeros)}) -> {output}\nreturn %r : {output}"
    signature = ", ".join(map(": ".join, zip(names, types, strict=True)))
    return model(signature, constant("%z", 0.0, zero) + body, output)


def positive(*shape):
    return RANDOM.uniform(0.5, 1, shape)


UNARY = {
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "ceil": np.ceil,
    "erf": np.vectorize(math.erf),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": np.reciprocal,
}
ROWS = {
    f"{op}-{element}": row(function(f"tosa.{op} %x : (T) -> T", element=element), [X], exact, dtype)
    for op, exact in UNARY.items()
    for element, dtype in TYPES.items()
}
WINDOW = "acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
CONVOLVING = f"{{{WINDOW}, dilation = array<i64: 1, 1>}}"
ROWS |= {
    "add": row(one_op("add", [4, 4], 4), [X, X[::-1]], np.add),
    "pow": row(one_op("pow", [4, 4], 4), [X, X[::-1]], np.power),
    "sum": row(one_op("reduce_sum", [4], 1, "{axis = 0 : i32}"), [X], lambda x: x.sum(keepdims=True)),
    "product": row(
        one_op("reduce_product", [4], 1, "{axis = 0 : i32}"), [X], lambda x: x.prod(keepdims=True)
    ),
    "matmul": row(
        one_op("matmul", ["1x2x8", "1x8x3"], "1x2x3", zeros=2),
        [positive(1, 2, 8), positive(1, 8, 3)],
        np.matmul,
    ),
    "conv2d": row(
        one_op("conv2d", ["1x2x2x3", "5x2x2x3", 5], "1x1x1x5", CONVOLVING, zeros=2),
        [positive(1, 2, 2, 3), positive(5, 2, 2, 3), positive(5)],
        lambda x, weights, bias: ((x * weights).sum((1, 2, 3)) + bias).reshape(1, 1, 1, 5),
    ),
    "pool": row(
        one_op("avg_pool2d", ["1x2x2x3"], "1x1x1x3", f"{{{WINDOW}, kernel = array<i64: 2, 2>}}", zeros=2),
        [positive(1, 2, 2, 3)],
        lambda x: x.mean((1, 2), keepdims=True),
    ),
    "equal-terms": (
        one_op("reduce_sum", [1000], 1, "{axis = 0 : i32}"),
        [np.full(1000, 0.1, "f4")],
        np.full(1000, 0.1, "f4").cumsum()[-1:],
        np.array([100.02], "f4"),
    ),
    "cast": (
        model(
            "%a: tensor<4xf32>",
            "%r = tosa.cast %a : (tensor<4xf32>) -> tensor<4xf8E4M3FN>\nreturn %r : tensor<4xf8E4M3FN>",
            "tensor<4xf8E4M3FN>",
        ),
        [np.array([1, 2, 3.1, 4], "f4")],
        np.array([1, 2, 3, 4], ml_dtypes.float8_e4m3fn),
        np.array([1.125, 2, 3, 4], ml_dtypes.float8_e4m3fn),
    ),
    # A half may be rounded either way.
    "inexact-rescale": (
        rescale(31).replace("SINGLE_ROUND", "INEXACT_ROUND"),
        [np.array([1, 2, 4, 6], "i4")],
        np.array([0, 1, 2, 3], "i1"),
        np.array([0, 2, 2, 3], "i1"),
    ),
    "flushed": (
        function(ABS),
        [np.array([1e-40, 1e-30, 1, 1], "f4")],
        np.array([0, 1e-30, 1, 1], "f4"),
        np.array([0, 0, 1, 1], "f4"),
    ),
    "exact-network": row(function(ABS, "tosa.abs %0 : (T) -> T", result="%1"), [X], np.abs),
    "beside-dead-code": row(function("tosa.exp %x : (T) -> T", ABS), [X], np.exp),
    "network": (
        function(ABS, "tosa.exp %0 : (T) -> T", result="%1"),
        [X.astype("f4")],
        (np.exp(X) * 1.00005).astype("f4"),
        (np.exp(X) * 1.001).astype("f4"),
    ),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    for name, (text, inputs, right, wrong) in ROWS.items():
        project.write(f"{name}.mlir", text)
        write_vectors(project, f"right/{name}", inputs, [right])
        write_vectors(project, f"wrong/{name}", inputs, [wrong])
    project.matrix(f"""
        axes.tosa = "{TARGET}"
        defaults = {{ over = "tosa", models = "*.mlir", witness = [] }}
        suite.right.vectors = "right"
        suite.wrong.vectors = "wrong"
        suite.tolerant = {{ models = "*-f32.mlir", vectors = "wrong", tolerance.rtol = 1e-2 }}
    """)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize(("suite", "status"), [("right", "passed"), ("wrong", "failed")])
def test_each_output_is_judged_by_its_models_rule(ran, suite, status, name):
    (evidence,) = ran.record(f"{suite}-{TARGET}")["evidence"]
    (case,) = (case for case in evidence["cases"] if case["name"] == f"{name}.mlir")
    assert case["status"] == status, case
    assert status == "passed" or f"wrong/{name}/output-0.npy" in case["message"]


def test_a_stated_tolerance_replaces_the_rules(ran):
    verdicts = [ran.verdict(f"{suite}-{TARGET}")[0] for suite in ("right", "wrong", "tolerant")]
    assert verdicts == ["passed", "failed", "passed"]
