"""Reading `.npy` files, and comparing their values."""

import gc
import io
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from orchestrator.axes.tosa import seeds
from orchestrator.axes.tosa.comparing import difference
from orchestrator.axes.tosa.keys import Tolerance
from orchestrator.axes.tosa.tensors import ELEMENTS, TensorType, WrongArray
from tests.tosa.samples import npy

VALUES = np.array([[1, -2, 3], [4, 0.5, -6]])


@pytest.mark.parametrize(
    ("element", "saved"),
    [
        ("f32", VALUES.astype(">f4")),
        ("f32", np.asfortranarray(VALUES.astype("f4"))),
        ("bf16", VALUES.astype(ml_dtypes.bfloat16)),
        ("bf16", VALUES.astype(ml_dtypes.bfloat16).view("u2")),
        ("f8E4M3FN", VALUES.astype(ml_dtypes.float8_e4m3fn)),
        ("f8E5M2", VALUES.astype(ml_dtypes.float8_e5m2)),
    ],
)
def test_each_way_to_save_an_array_gives_its_values(element, saved):
    tensor = TensorType.parse(f"tensor<2x3x{element}>")
    array = tensor.from_user(npy(saved))
    assert array.astype(float).tolist() == VALUES.tolist()
    assert tensor.from_user(tensor.file_of(array)).tobytes() == array.tobytes()


def zipped():
    stream = io.BytesIO()
    np.savez(stream, VALUES)
    return stream.getvalue()


GOOD = npy(VALUES.astype("f4"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy(VALUES), "holds float64, but tensor<2x3xf32> needs float32"),
        (npy(VALUES.astype("f4").T), r"has the shape \(3, 2\)"),
        (npy(VALUES.astype(object)), "pickled"),
        (zipped(), "not an .npy file"),
        (b"", "not an .npy file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (GOOD[:-1], "damaged"),
        (GOOD.replace(b"(2, 3)", b"(2, 3("), "damaged"),
        (GOOD + GOOD, "more data after its array"),
    ],
    ids=range(9),
)
def test_a_wrong_file_is_refused_with_its_cause(content, words):
    with pytest.raises(WrongArray, match=words):
        TensorType.parse("tensor<2x3xf32>").from_user(content)


@pytest.mark.parametrize(
    ("element", "theirs", "reference", "tolerance", "words"),
    [
        ("i8", [[1, 9], [3, 5]], [[1, 2], [3, 4]], None, "2 of 4 elements differ; the worst is at [0, 1]"),
        ("i8", [127], [-128], Tolerance(atol=1), "yours is 127 and the reference model's is -128"),
        ("i8", [2], [1], Tolerance(atol=1), None),
        ("i64", [2**62 + 1], [2**62], None, "1 of 1"),
        ("i64", [2**63 - 1], [-(2**63)], Tolerance(atol=1), "1 of 1"),
        ("i1", [True], [False], Tolerance(atol=1), "1 of 1"),
        ("i32", 1, 2, None, "at []"),
        ("f32", [1.00005, 1e-6, 1], [1, 0, 1], None, None),
        ("f32", [1.001], [1], None, "beyond rtol = 0.0001"),
        ("f32", [0, 0], [1e-7, 2e-7], None, "2 of 2"),
        ("f32", [-1e30, -1e30, 2], [-1e30, -1e30, 1], None, "at [2]"),
        ("f32", [1.00005], [1], Tolerance(rtol=0), "1 of 1"),
        ("f32", [np.nan, np.inf], [np.nan, np.inf], None, None),
        ("f32", [9, np.nan], [1, 1], Tolerance(rtol=1), "yours is nan"),
        ("f32", [1, -np.inf, 1], [np.inf, np.inf, np.nan], Tolerance(rtol=1), "3 of 3"),
        ("bf16", [1.0078125], [1], None, None),
        ("bf16", [1.0625], [1], None, "yours is 1.0625"),
        ("f8E5M2", [1.25, 1.5], [1, 1], None, "1 of 2"),
    ],
)
def test_differences(element, theirs, reference, tolerance, words):
    kind = ELEMENTS[element]
    found = difference(np.array(theirs, kind.dtype), np.array(reference, kind.dtype), kind, tolerance)
    assert found is None if words is None else words in found


def test_seeded_inputs_never_change():
    """Users commit outputs that were computed from them."""
    tensors = [TensorType.parse(name) for name in ("tensor<4xi8>", "tensor<f32>")]
    first = seeds.kinds_for(tensors)[0]
    assert first.make(tensors[0], 0).tolist() == [44, -81, -11, 64]
    assert first.make(tensors[1], 1).tolist() == pytest.approx(-0.165956)


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("shape", ["", "2x300x"])
def test_every_kind_of_seeded_input_fits_its_type(element, shape):
    tensor = TensorType.parse(f"tensor<{shape}{element}>")
    for kind in seeds.kinds_for([tensor, tensor]):
        array = tensor.from_user(tensor.file_of(kind.make(tensor, 0)))
        least, greatest = (-1, 128) if tensor.element.rtol else tensor.element.limits
        assert least <= array.astype(float).min() <= array.astype(float).max() <= greatest


def test_cells_can_read_arrays_at_the_same_time():
    tensor, saved = TensorType.parse("tensor<2x3xf32>"), npy(VALUES.astype("f4"))

    def read(depth):
        return read(depth - 1) if depth else tensor.from_user(saved)

    # A collection lets another thread run in the middle of parsing a header.
    def pause(phase, info):
        time.sleep(1e-5)

    threshold = gc.get_threshold()
    gc.callbacks.append(pause)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            arrays = list(pool.map(read, range(40)))
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.remove(pause)
    assert all((array == VALUES).all() for array in arrays)
