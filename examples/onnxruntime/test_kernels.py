"""Compare onnxruntime's int8 matrix products and f16 casts with numpy's."""

import random

import numpy as np
import one_node
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

SIGNEDNESS = {"u8s8": (np.uint8, np.int8), "u8u8": (np.uint8, np.uint8), "s8s8": (np.int8, np.int8)}
# M, N and K: whole AMX tiles, a tail in each dimension, less than a tile, and one row.
SIZES = {
    "tiles": (64, 64, 256),
    "tails": (35, 51, 133),
    "small": (7, 9, 31),
    "row": (1, 70, 131),
}

each_signedness = pytest.mark.parametrize("signedness", SIGNEDNESS)
each_range = pytest.mark.parametrize("span", ["7bit", "full"])


def seeded(seed, shape, dtype, span="full"):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    values = np.frombuffer(random.Random(seed).randbytes(size), dtype).reshape(shape)
    return values >> 1 if span == "7bit" else values


def operands(signedness, span, size, batch=()):
    (a_type, b_type), (m, n, k) = SIGNEDNESS[signedness], SIZES[size]
    return {"a": seeded(1, (*batch, m, k), a_type, span), "b": seeded(2, (k, n), b_type, span)}


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wrong = np.argwhere(actual != expected)
    if len(wrong):
        at = tuple(wrong[0].tolist())
        summary = f"{len(wrong)} wrong of {actual.size}; {at} is {actual[at]}, not {expected[at]}"
        pytest.fail(summary, pytrace=False)


def check_product(inputs, constants=()):
    a = inputs["a"].astype(np.int32) - inputs.get("a_zero", 0)
    b = inputs["b"].astype(np.int32) - inputs.get("b_zero", 0)
    # einsum has no kernel chosen by CPUID, so it adds nothing to a tier's evidence.
    expected = np.einsum("...mk,kn->...mn", a, b)
    assert_same(one_node.run("MatMulInteger", inputs, np.int32, constants=constants), expected)


@pytest.mark.parametrize("size", SIZES)
@each_range
@each_signedness
def test_matmul(signedness, span, size):
    check_product(operands(signedness, span, size))


@each_range
@each_signedness
def test_matmul_of_a_batch_with_prepacked_weights(signedness, span):
    check_product(operands(signedness, span, "tails", batch=(2,)), constants=["b"])


@pytest.mark.parametrize("per", ["tensor", "column"])
@each_range
@each_signedness
def test_matmul_with_zero_points(signedness, span, per):
    inputs = operands(signedness, span, "tails")
    a, b = inputs.values()
    inputs["a_zero"] = seeded(3, (), a.dtype)
    inputs["b_zero"] = seeded(4, b.shape[1:] if per == "column" else (), b.dtype)
    check_product(inputs)


def test_matmul_has_no_s8u8_kernel():
    """If this fails, onnxruntime has gained that kernel, and VPDPBSUD can be added to srf's witnesses."""
    inputs = {"a": seeded(1, (2, 4), np.int8), "b": seeded(2, (4, 3), np.uint8)}
    with pytest.raises(NoKernel, match="MatMulInteger"):
        one_node.run("MatMulInteger", inputs, np.int32)


def check_cast(values, dtype):
    """Compare bits, so that the sign of zero counts. A NaN need only stay a NaN."""
    actual = one_node.run("Cast", {"x": values}, dtype, to=one_node.element_type(dtype))
    with np.errstate(over="ignore", invalid="ignore"):
        expected = values.astype(dtype)
    is_nan = np.isnan(expected)
    assert_same(np.isnan(actual), is_nan)
    bits = f"u{expected.itemsize}"
    assert_same(np.where(is_nan, 0, actual.view(bits)), np.where(is_nan, 0, expected.view(bits)))


def test_cast_of_every_f16():
    check_cast(np.arange(1 << 16, dtype=np.uint16).view(np.float16), np.float32)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 15, 16, 17, 47])
def test_cast_from_f16_with_a_tail(count):
    check_cast(seeded(count, (count,), np.float16), np.float32)


def test_cast_to_f16_rounds_ties_to_even():
    finite = np.arange(0, 0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    midpoints = (finite[:-1] + finite[1:]) / 2
    past_the_largest = np.array([65519, 65520, 1e9], np.float32)
    check_cast(np.concatenate([midpoints, -midpoints, past_the_largest]), np.float16)
