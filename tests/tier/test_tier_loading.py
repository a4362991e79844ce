"""What the axis says before anything runs."""

import pytest

from orchestrator.errors import SettingError, UsageError
from orchestrator.model import Witness


@pytest.mark.parametrize("value", ["spr", "SPR", "-spr", "-Spr"])
def test_a_chip_has_one_spelling(axis, value):
    assert axis.parse(value) == "spr"


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        ("sprr", "did you mean spr (Sapphire Rapids)?"),
        ("sapphirerapids", "did you mean spr (Sapphire Rapids)?"),
        ("Sierra Forest", "did you mean srf (Sierra Forest)?"),
        ("icelake-server", "did you mean icx (Ice Lake Server)?"),
        ("skylake-avx512", "did you mean skx (Skylake Server)?"),
        ("avx2", "AVX2 is a witness; hsw is a chip that has it"),
        ("", "choose from quark, p4,"),
        ("cell broadband", "choose from quark, p4,"),
    ],
)
def test_an_unknown_chip_gets_the_nearest(axis, value, hint):
    with pytest.raises(UsageError) as raised:
        axis.parse(value)
    assert raised.value.cause == f"unknown chip {value!r}"
    assert hint in raised.value.hint


def test_witness_names_are_mnemonics_and_sets_with_and_without_widths(axis):
    names = axis.witness_names()
    assert {"TDPBUSD", "AMX_INT8", "AVX512_VNNI", "AVX512_VNNI_512", "POPCNT", "JZ"} <= set(names)
    assert {"AVX2_256", "JNGE"}.isdisjoint(names)
    assert all(name == name.upper() for name in names)


def refusal(axis, cell):
    try:
        axis.check(cell)
    except SettingError as error:
        return error
    return None


@pytest.mark.parametrize(
    ("flag", "name", "able", "instead"),
    [
        (
            "spr",
            "AVX_VNNI_INT8",
            "srf, cwf, arl, lnl and ptl",
            "; on spr, int8 kernels use AMX_INT8 or AVX512_VNNI",
        ),
        ("srf", "TDPBUSD", "spr", "; on srf, int8 kernels use AVX_VNNI_INT8 or AVX_VNNI"),
        ("hsw", "VPDPBUSD", "clx", "; on hsw, int8 kernels use AVX2"),
        ("hsw", "VPTERNLOGD", "skx", "; on hsw, vector code uses AVX2 or AVX"),
        ("spr", "TDPFP16PS", "gnr", "; on spr, fp16 kernels use AVX512_FP16 or F16C"),
        ("spr", "CMPCCXADD", "srf, cwf, arl, lnl and ptl", ""),
    ],
)
def test_a_witness_that_the_chip_cannot_execute_is_refused(axis, make_cell, flag, name, able, instead):
    error = refusal(axis, make_cell(flag, [Witness(name)]))
    assert (error.key, error.item, error.cause) == ("witness", name, f"{flag} cannot execute {name}")
    can, _, rest = error.hint.partition(" can")
    assert able in can
    assert rest == instead


@pytest.mark.parametrize(
    ("flag", "witnesses"),
    [
        ("spr", None),
        ("spr", []),
        ("hsw", [Witness("AVX2"), Witness("AMX_INT8", 0)]),
        ("hsw", [Witness("VPCLMULQDQ")]),
        ("srf", [Witness("VPDPBUSD", 1000)]),
        ("spr", [Witness("VPDPBUSD"), Witness("AVX512_VNNI", 0)]),
        ("spr", [Witness("XGETBV"), Witness("XSAVE", 0)]),
    ],
)
def test_witnesses_that_can_hold_are_accepted(axis, make_cell, flag, witnesses):
    assert refusal(axis, make_cell(flag, witnesses)) is None


@pytest.mark.parametrize("forbidden", ["TDPBUSD", "AMX_INT8"])
def test_witnesses_that_exclude_each_other_are_refused(axis, make_cell, forbidden):
    error = refusal(axis, make_cell("spr", [Witness("TDPBUSD", 5), Witness(forbidden, 0)]))
    assert error.cause == f"on spr, TDPBUSD >= 5 cannot hold together with {forbidden} == 0"


@pytest.mark.parametrize("run", [None, " "])
def test_a_tier_cell_needs_a_command(axis, make_cell, run):
    error = refusal(axis, make_cell("spr", [], run=run))
    assert (error.key, error.cause) == ("run", "gemm(spr) has no command to run on its chip")
