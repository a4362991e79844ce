"""A function that is taken for a runtime's is no kernel, so the gate would never ask for it."""

import pytest

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.scan.names import Mark, Names

GO, STATIC = ["runtime.main"], ["main", "__libc_start_main"]


def is_runtime(signs, symbol):
    names = Names("t", [Mark(16 * number, 16, name) for number, name in enumerate([symbol, *signs])])
    return runtimes.linked_in(names)(names.at(0))


@pytest.mark.parametrize(
    ("signs", "symbol", "expected"),
    [
        (GO, "go/token.(*File).Line", True),
        (GO, "crypto/sha256.block", True),
        (GO, "vendor/golang.org/x/crypto/chacha20.xorKeyStreamVX", True),
        (GO, "slices.Index[go.shape.[]example.com/k.T]", True),
        (GO, "p256MulInternal", True),
        (GO, "go.example.com/blake.hashBlocks", False),
        (GO, "p256k1.example.com/field.mul", False),
        (STATIC, "__memmove_avx_unaligned_erms", True),
        (STATIC, "__kernels_MOD_axpy", False),
    ],
)
def test_a_name_that_only_looks_like_a_runtimes_is_the_projects(signs, symbol, expected):
    assert is_runtime(signs, symbol) is expected
