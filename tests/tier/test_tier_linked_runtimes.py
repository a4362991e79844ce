"""A function that is taken for a runtime's is no kernel, so the gate would never ask for it."""

import pytest

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.scan.names import Mark, Names

GO, STATIC = ["runtime.main"], ["main", "__libc_start_main"]
RUST = ["rust_eh_personality"]


def rust(*path):
    return "_ZN" + "".join(f"{len(part)}{part}" for part in path) + "17h0123456789abcdefE"


def is_runtime(signs, symbol, sets=("NEON",)):
    names = Names("t", [Mark(16 * number, 16, name) for number, name in enumerate([symbol, *signs])])
    return runtimes.linked_in(names)(names.at(0), sets)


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
        (RUST, rust("core", "slice", "memchr", "memrchr"), True),
        (RUST, rust("_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$", "drop"), True),
        (RUST, rust("_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$ours..Dot$GT$", "dot"), False),
        (RUST, rust("core", "core_arch", "aarch64", "neon", "vaddvq_u32"), False),
        (RUST, rust("core", "ops", "function", "FnOnce", "call_once"), False),
        (RUST, "_ZN4core4gemmEv", False),
    ],
)
def test_a_name_that_only_looks_like_a_runtimes_is_the_projects(signs, symbol, expected):
    assert is_runtime(signs, symbol) is expected


def test_a_set_above_the_baseline_in_rusts_library_was_inlined_from_the_project():
    fold = rust("core", "iter", "Iterator", "fold")
    assert is_runtime(RUST, fold, ["NEON"])
    assert not is_runtime(RUST, fold, ["NEON", "DOTPROD"])
