"""Chips with a set taken away, and AMD's chips, as far as no emulator is needed."""

import pytest

from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.isa import find_chip
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix
from orchestrator.support.tools import read_table


@pytest.mark.parametrize(
    ("written", "flag"),
    [
        ("SKX + NO-AVX512BW", "skx+no-avx512bw"),
        ("icx+no-avx512vnni", "icx+no-avx512_vnni"),
        ("hsw+no-sse4.2", "hsw+no-sse42"),
        ("spr+os-no-amx+no-gfni+no-gfni", "spr+no-gfni+os-no-amx"),
    ],
)
def test_a_modified_chip_has_one_spelling(written, flag):
    assert find_chip(written).flag == flag
    assert find_chip(flag) == find_chip(written)


@pytest.mark.parametrize(
    ("value", "lost"),
    [
        ("skx+os-no-avx512", "AVX512F AVX512BW AVX512CD AVX512DQ"),
        ("hsw+os-no-avx", "AVX AVXAES AVX2 AVX2GATHER F16C FMA"),
        ("spr+os-no-amx", "AMX_TILE AMX_INT8 AMX_BF16"),
        ("icx+no-avx512bw", "AVX512BW AVX512_BITALG AVX512_VBMI AVX512_VBMI2"),
        ("zen4+no-aes", "AES AVXAES VAES AVX512_VAES"),
        ("hsw+no-bmi2", "BMI2"),
    ],
)
def test_a_set_takes_those_that_need_it_with_it(value, lost):
    chip = find_chip(value)
    assert find_chip(chip.base).sets - chip.sets == set(lost.split())


def test_what_sets_it_apart_is_the_best_that_is_left():
    assert find_chip("skx+os-no-avx512").own_sets == find_chip("hsw").own_sets


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("hsw+no-avx512f", "has no AVX512F to take away"),
        ("skx+os-no-amx", "has no AMX_TILE to take away"),
        ("skx+no-avx512", "did you mean no-avx512f"),
        ("skx+no-sse2", "does not take +no-sse2"),
        ("skx+", "write +no-SET"),
        ("znver4", "did you mean zen4"),
    ],
)
def test_a_wrong_modifier_is_refused_with_the_fix(value, words):
    with pytest.raises(UsageError) as refusal:
        find_chip(value)
    assert words in str(refusal.value)


def test_a_witness_that_was_taken_away_is_refused_at_load(tmp_path):
    text = 'axes.tier = ["skx+os-no-avx512"]\nsuite.s = { over = "tier", run = "true", witness = "AVX512F" }'
    with pytest.raises(UsageError, match=r"matrix.toml:2.*cannot execute AVX512F"):
        load_matrix(tmp_path / "matrix.toml", text)


@pytest.mark.parametrize("value", ["zen2", "zen5", "skx+no-avx512bw", "hsw+os-no-avx"])
def test_only_the_translator_offers_to_be_such_a_chip(value):
    assert [name for name, engine in emulators.by_name().items() if engine.serves(find_chip(value))] == [
        "translator"
    ]


def test_every_chip_has_all_that_its_sets_need():
    needs = {
        row["set"]: set(row["needs"].split()) - {"-"} for row in read_table("translator/chip/features.tsv")
    }
    del needs["-"]
    assert needs.keys() <= chips.isa_sets()
    for chip in chips.by_flag().values():
        assert {name for name in chip.sets & needs.keys() if not needs[name] <= chip.sets} == set(), chip.flag
