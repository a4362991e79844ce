import pytest

from orchestrator.errors import UsageError
from orchestrator.model import Witness

GEMM = """
[axes]
tier = ["hsw", "SPR", "-srf"]
compiler = ["gcc", "clang"]
flags = ["-Wl,-z", "a=b", 3]

[suite.gemm]
over = ["tier", "compiler"]
exclude = "tier=hsw,compiler=clang"
run = "true"

[suite.link]
over = ["flags", "compiler"]
only = ["compiler=gcc"]
run = "true"

[suite.lint]
run = "true"
"""


def ids(cells):
    return [cell.id for cell in cells]


def test_cells_are_the_narrowed_product_in_file_order(load):
    assert ids(load(GEMM).cells) == [
        *("gemm(hsw, gcc)", "gemm(spr, gcc)", "gemm(spr, clang)", "gemm(srf, gcc)", "gemm(srf, clang)"),
        *("link(-Wl,-z, gcc)", "link(a=b, gcc)", "link(3, gcc)", "lint"),
    ]


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        (["lint"], ["lint"]),
        (["gemm(spr,gcc)"], ["gemm(spr, gcc)"]),
        (["gemm( -SPR , * )"], ["gemm(spr, gcc)", "gemm(spr, clang)"]),
        (["tier(HSW)"], ["gemm(hsw, gcc)"]),
        (["suite=gemm,tier=S*, compiler=clang"], ["gemm(spr, clang)", "gemm(srf, clang)"]),
        (["lint", "tier(hsw)", "tier=hsw"], ["gemm(hsw, gcc)", "lint"]),
        (["flags=-Wl,-z,compiler=gcc"], ["link(-Wl,-z, gcc)"]),
        (["flags=a=b"], ["link(a=b, gcc)"]),
    ],
)
def test_selectors(load, selectors, expected):
    assert ids(load(GEMM).select(selectors)) == expected


def test_every_id_selects_its_own_cell(load):
    matrix = load(GEMM)
    for cell in matrix.cells:
        assert matrix.select([cell.id]) == [cell]


@pytest.mark.parametrize(
    ("selector", "hint"),
    [
        ("gem", "did you mean gemm?"),
        ("spr", "did you mean tier=spr?"),
        ("teir=spr", "did you mean tier?"),
        ("tier(skx)", "tier = hsw, spr, srf"),
        ("gemm(spr)", "write gemm(TIER, COMPILER)"),
        ("gemm(hsw, clang)", "proofmatrix list"),
        ("", "a selector is"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error_even_beside_a_good_one(load, selector, hint):
    with pytest.raises(UsageError) as caught:
        load(GEMM).select(["lint", selector])
    assert hint in caught.value.hint


def test_tables_merge_and_other_values_replace_from_defaults_to_when(load):
    matrix = load("""
        [axes]
        tier = ["hsw", "spr"]
        [defaults]
        over = "tier"
        apt = "gcc"
        env = { A = "default", B = "default" }
        witness = "AVX2"
        when."tier=spr" = { timeout = "1h30m", min_cases = 7 }
        [suite.s]
        run = "true"
        apt = ["clang"]
        min_cases = 2
        env = { B = "suite", C = 3 }
        when."tier=s*" = { env = { C = "first" }, witness = ["tdpbusd>=1_000", "VPMADDUBSW == 0"] }
        when."tier(spr)".env.C = "second"
        [suite.plain]
        over = []
        run = "true"
    """)
    hsw, spr, plain = (cell.settings for cell in matrix.cells)
    assert (hsw.apt, hsw.timeout, hsw.env) == (("clang",), 3600, {"A": "default", "B": "suite", "C": "3"})
    assert (spr.timeout, spr.min_cases, spr.env["C"]) == (5400, 2, "second")
    assert hsw.witness == {"tier": (Witness("AVX2"),)}
    assert spr.witness == {"tier": (Witness("TDPBUSD", 1000), Witness("VPMADDUBSW", 0))}
    assert (plain.witness, plain.apt) == ({}, ("gcc",))


def test_an_empty_witness_list_differs_from_none(load):
    hsw, spr = load("""
        axes.tier = ["hsw", "spr"]
        suite.s = { over = "tier", run = "true", when."tier=spr".witness = [] }
    """).cells
    assert (hsw.settings.witness, spr.settings.witness) == ({}, {"tier": ()})


def test_a_build_depends_on_the_users_own_axes_by_default(load):
    assert load(GEMM).cells[0].settings.build_per == ("compiler",)


def test_long_values_get_distinct_folders_that_file_systems_take(load):
    first, second = load(
        f"axes.x = ['{'é' * 300}a', '{'é' * 300}b']\nsuite.s = {{over = 'x', run = ':'}}"
    ).cells
    assert first.slug != second.slug
    assert len(first.slug.encode()) < 200
