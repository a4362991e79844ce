"""What names say about kernels: which are excluded, which are copies, and which are plainly no kernels."""

import pytest

from orchestrator.axes.tier.scan import incidental
from orchestrator.axes.tier.scan.copies import originals
from orchestrator.axes.tier.scan.functions import Function, function_named
from orchestrator.axes.tier.scan.incidental import DEPENDENCY, FALLBACK, ORDINARY, TEST
from orchestrator.axes.tier.scan.kernels import Author, Kernel

MUL = "_Z8mul_avx2PiiPK13scalar_params"


@pytest.mark.parametrize(
    ("symbols", "exclusion", "stays"),
    [
        (MUL, "*scalar*", True),
        (MUL, "mul_*", False),
        (MUL, "mul_avx2(*scalar_params*)", False),
        (MUL, MUL, False),
        ("add_avx2 add_scalar", "*scalar*", True),
        ("add_c add_neon", "*_c", True),
        ("add_c add_neon", "add_*", False),
        ("hash _hash", "hash", False),
        ("add.constprop.0", "add", False),
    ],
)
def test_an_exclusion_matches_the_name_alone(symbols, exclusion, stays):
    function = Function(start=0, symbols=tuple(symbols.split()))
    assert function.is_selected_by(["*", f"!{exclusion}"]) == stays


@pytest.mark.parametrize(
    "symbol", ["scale.avx512f", "scale.default", "scale.arch_haswell.1", "_Z5scalePi.avx2.0", "scale._Msve2"]
)
def test_a_name_takes_its_target_clones(symbol):
    assert function_named(symbol).matches("scale")
    assert function_named(symbol).original_name != "scale"


@pytest.mark.parametrize(
    ("symbols", "firsts"),
    [
        ([("find.part.0", 1), ("find", None)], [0, 0]),
        ([("find.part.0", 1), ("find.constprop.0.isra.0", 1), ("other", 1)], [0, 0, 2]),
        ([("dot", 1), ("dot.isra.0", 2)], [0, 1]),
        ([("dot", 1), ("dot.part.0", 1), ("dot", None)], [0, 0, 2]),
        ([("dot.isra.0", 1), ("dot.isra.0", 2), ("dot", None)], [0, 1, 2]),
        ([("dot", None), ("dot", None)], [0, 1]),
        ([("scale.avx2", 1), ("scale.avx512f", 1)], [0, 1]),
    ],
)
def test_copies_come_from_one_source(symbols, firsts):
    functions = [function_named(symbol, start) for start, (symbol, _) in enumerate(symbols)]
    sources = {(start, symbol): source for start, (symbol, source) in enumerate(symbols) if source}
    assert originals(functions, sources) == firsts


def kernel(symbols, isa_set, author=Author.UNKNOWN):
    function = Function(start=0, symbols=tuple(symbols.split()))
    return Kernel(
        name=function.name, function=function, sets=(isa_set,), offsets=(0,), members={}, author=author
    )


def what_is(subject, beside, *, is_program=True):
    data = b"/a/memchr-2.7.4/src/lib.rs /a/ours-1.0.0/src/lib.rs /go/pkg/mod/golang.org/x/crypto@v0.1/a.go"
    kernels = [subject, *(kernel(name, "NEON") for name in beside.split())]
    return next(incidental.marked(kernels, data, "ours-0123456789abcdef", is_program=is_program)).incidental


@pytest.mark.parametrize(
    ("symbols", "beside", "author", "what"),
    [
        ("hasher_reset", "hash_many_neon", Author.COMPILER, ORDINARY),
        ("hasher_reset", "hash_many_neon", Author.UNKNOWN, ""),
        ("hasher_reset", "hash_many_neon", Author.PERSON, ""),
        ("hasher_reset", "", Author.COMPILER, ""),
        ("slide_hash_c", "", Author.COMPILER, FALLBACK),
        ("mul_scalar", "", Author.COMPILER, FALLBACK),
        ("mul_scalar", "", Author.UNKNOWN, ""),
        ("mul_scalar", "mul_neon", Author.PERSON, ""),
        ("hit_test", "", Author.PERSON, ""),
        ("vec_add_c", "", Author.UNKNOWN, ""),
        ("add_c add_neon", "", Author.COMPILER, ""),
        ("gemm_4x8__neonfma", "hash_many_neon", Author.COMPILER, ""),
        ("exp_advsimd", "hash_many_neon", Author.COMPILER, ""),
        ("sgemm_kernel_NEOVERSEN1", "hash_many_neon", Author.COMPILER, ""),
        ("hash_arm", "hash_many_neon", Author.COMPILER, ""),
        ("dot_pwr8", "hash_many_neon", Author.COMPILER, ""),
    ],
)
def test_a_name_alone_does_not_make_neon_the_compilers(symbols, beside, author, what):
    assert what_is(kernel(symbols, "NEON", author), beside) == what


def test_a_library_holds_no_tests():
    assert what_is(kernel("test_bits", "NEON"), "") == TEST
    assert what_is(kernel("test_bits", "NEON"), "", is_program=False) == ""


@pytest.mark.parametrize(
    ("symbols", "isa_set", "beside", "what"),
    [
        ("slide_hash_c", "NEON", "slide_hash_neon", FALLBACK),
        ("hash_many_portable", "NEON", "hash_many_neon", FALLBACK),
        ("sum_scalar", "AVX2", "sumAVX512", FALLBACK),
        ("scalar_mul", "AVX2", "sumAVX512", ""),
        ("scalar_mul", "NEON", "", ""),
        ("sum_neon_fallback", "NEON", "sum_sve", ""),
        ("add_c add_neon", "NEON", "", ""),
        ("hash_wide", "DOTPROD", "hash_many_neon", ""),
        ("main", "NEON", "", TEST),
        ("main", "AVX2", "", ""),
        ("test_bits_neon", "NEON", "", ""),
        ("_ZN12Dot_Big_Test8TestBodyEv", "NEON", "", TEST),
        ("example.com/k.TestSum.func1", "NEON", "", TEST),
        ("_ZN7testing8internal5ParseEv", "NEON", "", DEPENDENCY),
        ("_ZNSt6vectorIiE4growEv", "NEON", "", DEPENDENCY),
        ("_ZNSt6vectorIiE4growEv", "AVX2", "", ""),
        ("_ZN4core3dotEv", "NEON", "", ""),
        ("_RNvCs123_6memchr4find", "AVX2", "", DEPENDENCY),
        ("_RNvCs123_4ours4find", "AVX2", "", ""),
        ("golang.org/x/crypto/sha3.keccak", "AVX2", "", DEPENDENCY),
        ("golang.org/x/cryptox.keccak", "AVX2", "", ""),
    ],
)
def test_only_what_is_plainly_no_kernel_is_incidental(symbols, isa_set, beside, what):
    assert what_is(kernel(symbols, isa_set), beside) == what
