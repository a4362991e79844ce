"""The grammar of a witness, and the axis that it belongs to."""

import pytest

from orchestrator.axes import BUILT_IN
from orchestrator.matrix import witnesses
from orchestrator.model import Witness
from orchestrator.support.values import ItemError


@pytest.mark.parametrize(
    ("text", "witness"),
    [
        ("avx2 in hash_*", Witness("AVX2", 1, "hash_*")),
        (
            " AVX512F_512  in  Gemm<8, float>::run>=1_000 ",
            Witness("AVX512F_512", 1000, "Gemm<8, float>::run"),
        ),
        ("AVX2 in gemm<16> == 0", Witness("AVX2", 0, "gemm<16>")),
        ("AVX2 in k.(*Hash).Sum", Witness("AVX2", 1, "k.(*Hash).Sum")),
        ("AVX2 in Vec::operator== >= 2", Witness("AVX2", 2, "Vec::operator==")),
        ("AVX2 in libfoo.so+0x1a40", Witness("AVX2", 1, "libfoo.so+0x1a40")),
    ],
)
def test_a_witness_may_name_functions(text, witness):
    (written,) = witnesses.parse(text)
    assert written.readings == {"tier": witness}
    assert witnesses.parse(str(witness))[0].readings == written.readings


@pytest.mark.parametrize(
    "rest", ["in", "in f > 1", "in f == 1", "in f >= -1", "in f >= 1e3", "in >= 5", "in f >="]
)
def test_a_mistyped_bound_is_not_taken_for_part_of_a_glob(rest):
    with pytest.raises(ItemError, match="cannot read"):
        witnesses.parse(f"AVX2 {rest}")


def test_one_name_may_stand_once_for_each_glob():
    assert len(witnesses.parse(["AVX2", "AVX2 in a", "AVX2 in b == 0"])) == 3
    with pytest.raises(ItemError, match="AVX2 in a is named twice"):
        witnesses.parse(["AVX2 in a", "avx2 in a >= 2"])


@pytest.mark.parametrize(
    ("text", "over", "chips_have_it", "owner"),
    [
        ("bf16", ["tier"], True, "tier"),
        ("BF16", ["tosa"], True, "tosa"),
        ("BF16", ["tier", "tosa"], True, "tier"),
        ("bf16", ["tier", "tosa"], True, "tosa"),
        # This is what the name meant before any chip had a set of that name.
        ("BF16", ["tier", "tosa"], False, "tosa"),
        ("bf16", ["tier"], False, "tosa"),
    ],
)
def test_a_name_that_two_axes_know_goes_to_the_suites_own(monkeypatch, text, over, chips_have_it, owner):
    monkeypatch.setattr(BUILT_IN["tier"], "witness_names", lambda: {"BF16"})
    monkeypatch.setattr(BUILT_IN["tier"], "applies_to", lambda name, values: chips_have_it)
    found = witnesses.by_axis(witnesses.parse(text), over, {"tier": ["any"], "tosa": ["any"]})
    assert found == {owner: (Witness("BF16" if owner == "tier" else "bf16"),)}
