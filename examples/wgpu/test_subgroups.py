"""Compare two WGSL shaders that use subgroups with numpy. Nothing here knows the subgroup size."""

import numpy as np
import pytest
from gpu import Gpu

# These are shorter than any subgroup, one longer than a subgroup of 64, and several workgroups and a part.
LENGTHS = [3, 65, 1000]


@pytest.fixture(scope="module")
def gpu():
    return Gpu()


@pytest.fixture(scope="module")
def prefix_sum(gpu):
    return gpu.pipeline("prefix_sum")


@pytest.fixture(scope="module")
def histogram(gpu):
    return gpu.pipeline("histogram")


def random_words(length):
    return np.random.default_rng(length).integers(2**32, size=length, dtype=np.uint32)


@pytest.mark.parametrize("length", LENGTHS)
def test_prefix_sum(gpu, prefix_sum, length):
    values = random_words(length)
    (sums,) = gpu.run(prefix_sum, 1, values)
    np.testing.assert_array_equal(sums, values.cumsum(dtype=np.uint32))


@pytest.mark.parametrize("length", LENGTHS)
def test_histogram(gpu, histogram, length):
    values = random_words(length)
    _, counts = gpu.run(histogram, -(-length // 128), values, np.zeros(16, np.uint32))
    np.testing.assert_array_equal(counts, np.bincount(values % 16, minlength=16))
