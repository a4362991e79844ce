"""Time warm kernels of MLAS, OpenBLAS and numpy.

The arguments are the matrices' side, and the seconds for which each kernel is repeated.
The one-dimensional arrays have twice as many elements as a matrix. It needs examples/onnxruntime on its path.
"""

import sys
import time

import numpy as np
import one_node
import onnxruntime

SIDE, LEAST_SECONDS = int(sys.argv[1]), float(sys.argv[2])


def measure(name, work, is_right):
    assert is_right(work()), f"{name} computed a wrong result"
    start, rounds = time.process_time(), 0
    while (seconds := time.process_time() - start) < LEAST_SECONDS:
        work()
        rounds += 1
    print(name, seconds / rounds)


def in_onnxruntime(operator, a, b, result_type):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = one_node.model(operator, {"a": a, "b": b}, result_type, ("b",), {})
    session = onnxruntime.InferenceSession(model, options)
    return lambda: session.run(None, {"a": a})[0]


def is_square_of_small(product):
    return (product[-1] == small[-1].astype(np.int32) @ small.astype(np.int32)).all()


small = np.resize(np.arange(7, dtype=np.uint8), (SIDE, SIDE))
floats = small.astype(np.float32)
measure("mlas-f32", in_onnxruntime("MatMul", floats, floats, np.float32), is_square_of_small)
measure(
    "mlas-int8", in_onnxruntime("MatMulInteger", small, small.astype(np.int8), np.int32), is_square_of_small
)
other = floats.copy()  # With one array as both operands, numpy may call another routine.
measure("openblas-f32", lambda: floats @ other, is_square_of_small)

values = np.random.default_rng(1).standard_normal(2 * SIDE * SIDE, dtype=np.float32)
is_positive = values > 0
measure("sort", lambda: np.sort(values), lambda result: (np.diff(result) >= 0).all())
measure(
    "exp", lambda: np.exp(values), lambda result: np.allclose(result[:99], np.e ** values[:99].astype(float))
)
measure("where", lambda: np.where(is_positive, values, -values), lambda result: (result == abs(values)).all())
